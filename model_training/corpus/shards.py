"""Encodes the examples of one repository, or of one part of a folder of diffs, into a token shard."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

from ccbert_hook.encoding.encoder import EncodedHunk, Window, encode_files
from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import ADDED
from ccbert_hook.model.bundle import write_atomically
from model_training.corpus.columns import Columns
from model_training.corpus.examples import Example, read_examples
from model_training.corpus.layout import ID_DIGITS, ON_BLAMED_LINE, ON_WRITTEN_LINE, UNLABELLED, Corpus

# Training shards are thinned, so that no commit or repository dominates. Small changes are always kept.
MAX_WINDOWS_PER_COMMIT = 20
MAX_LARGER_COMMITS = 5000

_TYPES: dict[str, type] = {
    "window.hunk": np.int32,
    "window.blamed": np.bool_,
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


def write_shard(corpus: Corpus, source: str, mined: Path, path: Path) -> None:
    is_training, has_history = corpus.roles[source] == "train", source not in corpus.parts
    vocabulary = corpus.load_vocabulary()
    chooser = random.Random(source)
    columns = Columns(_TYPES)
    seen: set[int] = set()
    for example in _thinned(mined, chooser) if is_training and has_history else read_examples(mined):
        if has_history and not is_training and example.blamed is None and not example.is_small:
            continue
        hunks = encode_files(example.files, vocabulary, corpus.architecture)
        kept = [(number, window) for number, hunk in enumerate(hunks) for window in hunk.windows]
        if is_training:
            kept = [(number, window) for number, window in kept if _is_new(window, seen)]
            kept = [kept[i] for i in sorted(chooser.sample(range(len(kept)), min(len(kept), MAX_WINDOWS_PER_COMMIT)))]
        if kept:
            # Small changes teach `unfix` what is not a fix, and a bare diff may well be one.
            _add(columns, example, example.is_small and has_history, hunks, kept)
    if has_history and not columns.count("change.id"):
        raise CcbertError(f"{source} has no commits that change source files; take it off the list.")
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


def _add(
    columns: Columns, example: Example, is_small: bool, hunks: list[EncodedHunk], windows: Iterable[tuple[int, Window]]
) -> None:
    first_hunk, change = columns.count("hunk.change"), columns.count("change.id")
    for number, window in windows:
        line_marks = np.zeros(len(hunks[number].hunk.lines), dtype=np.uint8)
        line_marks[hunks[number].code.written] |= ON_WRITTEN_LINE
        line_marks[example.blamed[number] if example.blamed else []] |= ON_BLAMED_LINE
        marks = line_marks[window.units.line]
        columns.add_window(window, marks, hunk=first_hunk + number, blamed=(marks & ON_BLAMED_LINE).any())
    for encoded in hunks:
        columns.add_row(
            "hunk", change=change, added=encoded.hunk.count(ADDED), changed_lines=encoded.hunk.changed_lines
        )
    columns.add_row(
        "change",
        id=int(example.commit[:ID_DIGITS], 16),
        time=example.time,
        buggy=UNLABELLED if example.blamed is None else any(example.blamed),
        is_fix=example.is_fix,
        is_backwards=example.is_backwards,
        is_small=is_small,
    )
