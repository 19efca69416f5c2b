"""Encodes the examples of one repository, or of one part of a folder of diffs, into a token shard."""

import random
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, cast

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
from ccbert_hook.model.vocabulary import NULL, Vocabulary
from ccbert_hook.storage import write_atomically
from ccbert_hook.syntax.alignment import shared_start
from model_training.corpus.examples import Example, Repair, read_examples
from model_training.corpus.layout import NO_SLIP, UNLABELLED, Columns, Corpus, language_key

MAX_WINDOWS_PER_COMMIT = 20  # in training shards, so that no commit dominates

_Slips = dict[int, tuple[int, int]]  # by window: the unit that is wrong, and the right token
_TYPES: dict[str, type] = {
    "window.hunk": np.int32,
    "window.blamed": np.bool_,
    "window.rewritten": np.bool_,
    "window.lines": np.uint8,
    "window.slip": np.int16,
    "window.repair": np.uint16,
    "line.characters": np.uint16,
    "line.blamed": np.bool_,
    "line.rewritten": np.bool_,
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
    for example in read_examples(mined):
        is_of_use = example.blamed is not None or example.is_small or example.repair
        if has_history and not is_training and not is_of_use:
            continue
        hunks = encode_files(example.files, vocabulary, corpus.architecture, example.surroundings)
        windows = all_windows(hunks)
        slips = _slips(example, hunks[0], vocabulary) if example.repair else {}
        kept: Sequence[int] = list(slips) if example.repair else range(len(windows))
        if is_training:
            kept = [number for number in kept if _is_new(windows[number], seen)]
            kept = chooser.sample(kept, min(len(kept), MAX_WINDOWS_PER_COMMIT))
        if kept:
            # Small changes teach `unfix` what is not a fix, and a bare diff may well be one.
            _add(columns, example, example.is_small and has_history and not slips, hunks, set(kept), slips)
    if has_history and not columns.count("change.id"):
        raise CcbertError(f"{source} has no commits that change source files; take it off the list.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, safetensors.numpy.save(columns.arrays()))


def encoded_whole(examples: Sequence[Example], bundle: Bundle) -> dict[str, NDArray[Any]]:
    """A shard's arrays, with nothing left out."""
    columns = Columns(_TYPES)
    for example in examples:
        hunks = encode_files(example.files, bundle.vocabulary, bundle.architecture, example.surroundings)
        _add(columns, example, example.is_small, hunks, set(range(len(all_windows(hunks)))), {})
    return columns.arrays()


def _slips(example: Example, encoded: EncodedHunk, vocabulary: Vocabulary) -> _Slips:
    """The first wrong token, if one window holds the whole of its line. Past the line's end, the right one is NULL."""
    line, text = cast(Repair, example.repair)
    wrong, right = vocabulary.encode([encoded.hunk.lines[line].text, text])
    at = min(shared_start(wrong, right), len(wrong) - 1)
    for number, window in enumerate(encoded.windows):
        units = np.flatnonzero((window.units.line == line) & (window.units.new != NULL))
        if len(units) == len(wrong) and wrong != right:
            return {number: (int(units[at]), [*right, NULL][at])}
    return {}


def _is_new(window: Window, seen: set[int]) -> bool:
    key = hash(window.units.old.tobytes() + window.units.new.tobytes())
    is_new = key not in seen
    seen.add(key)
    return is_new


def _add(
    columns: Columns, example: Example, is_small: bool, hunks: list[EncodedHunk], kept: set[int], slips: _Slips
) -> None:
    """A window that is not `kept` is stored without its units, as the risk of a commit needs all its measures."""
    change, numbers = columns.count("change.id"), count()
    facts = as_input(example.facts or np.zeros((len(hunks), len(FACTS))))
    for position, encoded in enumerate(hunks):
        blamed, rewritten = (set(lines[position] if lines else ()) for lines in (example.blamed, example.rewritten))
        for window in encoded.windows:
            number, lines = next(numbers), set(window.units.line.tolist())
            stored = window if number in kept else Window(window.units[:0], window.measures, [])
            slip, repair = slips.get(number, (NO_SLIP, 0))
            columns.add_window(
                stored,
                hunk=columns.count("hunk.change"),
                blamed=not blamed.isdisjoint(lines),
                rewritten=not rewritten.isdisjoint(lines),
                lines=len(stored.written),
                slip=slip,
                repair=repair,
            )
            columns.add_rows(
                "line",
                characters=(len(encoded.code.code[line]) for line in stored.written),
                blamed=(line in blamed for line in stored.written),
                rewritten=(line in rewritten for line in stored.written),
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
