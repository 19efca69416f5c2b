"""Encodes one repository's mined examples into a token shard."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ccbert_hook.encoding.encoder import EncodedHunk, Window, encode_files
from ccbert_hook.encoding.units import EQUAL
from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import ADDED
from ccbert_hook.model.bundle import write_atomically
from model_training.corpus.examples import Example, read_examples
from model_training.corpus.layout import ID_DIGITS, ON_BLAMED_LINE, ON_WRITTEN_LINE, UNLABELLED, Corpus

# Training shards are thinned, so that no commit or repository dominates. Small changes are always kept.
MAX_WINDOWS_PER_COMMIT = 20
MAX_LARGER_COMMITS = 5000

_TYPES = {
    "unit.old": np.uint16,
    "unit.new": np.uint16,
    "unit.flags": np.uint8,
    "window.length": np.int16,
    "window.hunk": np.int32,
    "window.blamed": np.bool_,
    "window.measures": np.float16,
    "hunk.change": np.int32,
    "hunk.added": np.int32,
    "hunk.changed_lines": np.int32,
    "change.id": np.int64,
    "change.time": np.int64,
    "change.buggy": np.int8,
    "change.is_fix": np.bool_,
    "change.is_backwards": np.bool_,
    "change.is_small": np.bool_,
}


def write_shard(corpus: Corpus, repository: str, mined: Path) -> None:
    is_training = corpus.roles[repository] == "train"
    vocabulary = corpus.load_vocabulary()
    chooser = random.Random(repository)
    columns = _Columns()
    seen: set[int] = set()
    for example in _thinned(mined, chooser) if is_training else read_examples(mined):
        if not is_training and example.blamed is None and not example.is_small:
            continue
        hunks = encode_files(example.files, vocabulary, corpus.architecture)
        kept = [(number, window) for number, hunk in enumerate(hunks) for window in hunk.windows]
        if is_training:
            kept = [(number, window) for number, window in kept if _is_new(window, seen)]
            kept = [kept[i] for i in sorted(chooser.sample(range(len(kept)), min(len(kept), MAX_WINDOWS_PER_COMMIT)))]
        if kept:
            columns.add(example, hunks, kept)
    if not columns.values:
        raise CcbertError(f"{repository} has no commits that change source files; take it off the list.")
    path = corpus.shard_path(repository)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, safetensors.numpy.save(columns.arrays()))


def _thinned(mined: Path, chooser: random.Random) -> Iterator[Example]:
    larger = sum(not example.is_small for example in read_examples(mined))
    for example in read_examples(mined):
        if example.is_small or chooser.random() * larger < MAX_LARGER_COMMITS:
            yield example


def _is_new(window: Window, seen: set[int]) -> bool:
    key = hash(window.units.old.tobytes() + window.units.new.tobytes())
    is_new = key not in seen
    seen.add(key)
    return is_new


class _Columns:
    def __init__(self) -> None:
        self.values: dict[str, list[Any]] = defaultdict(list)

    def add(self, example: Example, hunks: list[EncodedHunk], windows: Iterable[tuple[int, Window]]) -> None:
        first_hunk = len(self.values["hunk.change"])
        for number, window in windows:
            units = window.units
            line_flags = np.zeros(len(hunks[number].hunk.lines), dtype=np.uint8)
            line_flags[hunks[number].code.written] |= ON_WRITTEN_LINE
            line_flags[example.blamed[number] if example.blamed else []] |= ON_BLAMED_LINE
            flags = (units.action | line_flags[units.line]).astype(np.uint8)
            # An equal unit's old token is its new one. Zeros there compress better.
            old = np.where(units.action == EQUAL, 0, units.old).astype(np.uint16)
            self._append("unit", old=old, new=units.new.astype(np.uint16), flags=flags)
            blamed = (flags & ON_BLAMED_LINE).any()
            self._append("window", length=len(units), hunk=first_hunk + number, blamed=blamed, measures=window.measures)
        change = len(self.values["change.id"])
        for encoded in hunks:
            self._append(
                "hunk", change=change, added=encoded.hunk.count(ADDED), changed_lines=encoded.hunk.changed_lines
            )
        self._append(
            "change",
            id=int(example.commit[:ID_DIGITS], 16),
            time=example.time,
            buggy=UNLABELLED if example.blamed is None else any(example.blamed),
            is_fix=example.is_fix,
            is_backwards=example.is_backwards,
            is_small=example.is_small,
        )

    def arrays(self) -> dict[str, Any]:
        return {
            name: np.asarray(np.concatenate(values) if name.startswith("unit.") else values, dtype=_TYPES[name])
            for name, values in self.values.items()
        }

    def _append(self, table: str, **row: Any) -> None:
        for column, value in row.items():
            self.values[f"{table}.{column}"].append(value)
