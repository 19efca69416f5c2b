"""Encodes the examples of one repository, or of one part of a folder of diffs, into a token shard."""

import random
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import ADDED
from ccbert_hook.history.facts import FACTS
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.encoding import EncodedHunk, Window, all_windows, encode_files
from ccbert_hook.model.lineage import SHORT_DIGITS
from ccbert_hook.model.measures import as_input
from ccbert_hook.storage import write_atomically
from model_training.corpus.examples import Example, read_examples
from model_training.corpus.layout import (
    ON_BLAMED_LINE,
    ON_REWRITTEN_LINE,
    ON_WRITTEN_LINE,
    UNLABELLED,
    Columns,
    Corpus,
    language_key,
)

# Training shards are thinned, so that no commit or repository dominates. Small changes are always kept.
MAX_WINDOWS_PER_COMMIT = 20
MAX_LARGER_COMMITS = 5000

_TYPES: dict[str, type] = {
    "window.hunk": np.int32,
    "window.blamed": np.bool_,
    "window.rewritten": np.bool_,
    "hunk.change": np.int32,
    "hunk.added": np.int32,
    "hunk.changed_lines": np.int32,
    "hunk.facts": np.float16,
    "change.id": np.int64,
    "change.time": np.int64,
    "change.language": np.uint32,
    "change.buggy": np.int8,
    "change.is_fix": np.bool_,
    "change.is_backwards": np.bool_,
    "change.is_small": np.bool_,
    "change.has_facts": np.bool_,
    "change.mutation": np.int8,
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
        windows = all_windows(hunks)
        kept: Sequence[int] = range(len(windows))
        if is_training:
            kept = [number for number in kept if _is_new(windows[number], seen)]
            kept = chooser.sample(kept, min(len(kept), MAX_WINDOWS_PER_COMMIT))
        if kept:
            # Small changes teach `unfix` what is not a fix, and a bare diff may well be one.
            _add(columns, example, example.is_small and has_history, hunks, set(kept))
    if has_history and not columns.count("change.id"):
        raise CcbertError(f"{source} has no commits that change source files; take it off the list.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, safetensors.numpy.save(columns.arrays()))


def encoded_whole(examples: Sequence[Example], bundle: Bundle) -> dict[str, NDArray[Any]]:
    """A shard's arrays, with nothing left out."""
    columns = Columns(_TYPES)
    for example in examples:
        hunks = encode_files(example.files, bundle.vocabulary, bundle.architecture)
        _add(columns, example, example.is_small, hunks, set(range(len(all_windows(hunks)))))
    return columns.arrays()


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


def _add(columns: Columns, example: Example, is_small: bool, hunks: list[EncodedHunk], kept: set[int]) -> None:
    """A window that is not `kept` is stored without its units, as the risk of a commit needs all its measures."""
    change, numbers = columns.count("change.id"), count()
    facts = as_input(example.facts or np.zeros((len(hunks), len(FACTS))))
    for position, encoded in enumerate(hunks):
        line_marks = np.zeros(len(encoded.hunk.lines), dtype=np.uint8)
        line_marks[encoded.code.written] |= ON_WRITTEN_LINE
        for mark, lines in ((ON_BLAMED_LINE, example.blamed), (ON_REWRITTEN_LINE, example.rewritten)):
            line_marks[lines[position] if lines else []] |= mark
        for window in encoded.windows:
            marks = line_marks[window.units.line]
            found, stored = int(np.bitwise_or.reduce(marks)), slice(None if next(numbers) in kept else 0)
            columns.add_window(
                Window(window.units[stored], window.measures),
                marks[stored],
                hunk=columns.count("hunk.change"),
                blamed=bool(found & ON_BLAMED_LINE),
                rewritten=bool(found & ON_REWRITTEN_LINE),
            )
        sizes = {"added": encoded.hunk.count(ADDED), "changed_lines": encoded.hunk.changed_lines}
        columns.add_row("hunk", change=change, facts=facts[position], **sizes)
    columns.add_row(
        "change",
        id=int(example.commit[:SHORT_DIGITS], 16),
        time=example.time,
        language=language_key(max(example.files, key=lambda file: len(file.hunks)).language),
        buggy=UNLABELLED if example.blamed is None else any(example.blamed),
        is_fix=example.is_fix,
        is_backwards=example.is_backwards,
        is_small=is_small,
        has_facts=example.facts is not None,
        mutation=example.mutation,
    )
