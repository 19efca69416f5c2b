"""A change as the network's input. Training and scoring both come through here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import FileChange, Hunk
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.measures import hunk_counts, window_measures
from ccbert_hook.model.surroundings import NOT_KNOWN, Surroundings, surroundings_of
from ccbert_hook.model.units import EQUAL, Units, align, windows
from ccbert_hook.model.vocabulary import NULL, PAD, Vocabulary
from ccbert_hook.syntax.code_lines import CodeLines, code_lines
from ccbert_hook.syntax.reformatting import substance_of

Array = Any  # a NumPy array or a torch tensor


class Window(NamedTuple):
    units: Units
    measures: NDArray[np.float16]
    written: list[int]  # the indexes of its lines of new code, in the hunk

    @property
    def line_numbers(self) -> NDArray[np.intp]:
        """For each unit: its line's place among those, from 1; or else 0."""
        places = np.zeros(self.units.line.max(initial=0) + 2, dtype=np.intp)
        places[self.written] = np.arange(1, len(self.written) + 1)
        return np.asarray(places[self.units.line])


class EncodedHunk(NamedTuple):
    path: str
    hunk: Hunk
    code: CodeLines
    windows: list[Window]


class Batch(NamedTuple):
    """The first six are windows by units."""

    old: Array
    new: Array
    action: Array
    usage: Array
    surprise: Array
    present: Array  # False on padding
    measures: Array
    written: Array  # the flat positions of the units on lines of new code
    line_of_unit: Array  # for each of those; the batch's lines are numbered in order
    window_of_line: Array

    @classmethod
    def of(cls, inputs: Sequence[Array], line_numbers: Array, measures: Array) -> "Batch":
        """`line_numbers` are each window's own."""
        lines, written = line_numbers.max(axis=1).astype(np.intp), np.flatnonzero(line_numbers)
        line_of_unit = (lines.cumsum() - lines - 1)[written // line_numbers.shape[1]] + line_numbers.ravel()[written]
        return cls._make([*inputs, measures, written, line_of_unit, np.arange(len(lines)).repeat(lines)])

    @property
    def inputs(self) -> tuple[Array, ...]:
        """The encoder's."""
        return self[:6]


def encode_files(
    files: Sequence[FileChange],
    vocabulary: Vocabulary,
    architecture: Architecture,
    surroundings: Sequence[Surroundings] = (),
) -> list[EncodedHunk]:
    """`surroundings` are for files that have lost their text."""
    if not files:
        return []
    located = [(file, hunk) for file in files for hunk in file.hunks]
    if not architecture.reads_surroundings:
        surroundings = [NOT_KNOWN] * len(located)
    surroundings = surroundings or [one for file in files for one in surroundings_of(file)]
    code = [code_lines(hunk, file.language) for file, hunk in located]
    counts = hunk_counts(files, code, substance_of([hunk for _, hunk in located], code))
    encoded = []
    for (file, hunk), lines, of_hunk, around in zip(located, code, counts, surroundings, strict=True):
        (signature,) = vocabulary.encode([around.signature]) if around.signature else [[]]
        measured = []
        for piece in windows(align(hunk, vocabulary, architecture.alignment, around), architecture, signature):
            written = sorted(set(piece.line.tolist()).intersection(lines.written))
            measured.append(Window(piece, window_measures(piece, len(written), of_hunk), written))
        encoded.append(EncodedHunk(file.path, hunk, lines, measured))
    return encoded


def all_windows(hunks: Sequence[EncodedHunk]) -> list[Window]:
    return [window for hunk in hunks for window in hunk.windows]


def pad(windows: Sequence[Window], units: int) -> Batch:
    present = np.arange(units) < np.array([[len(window.units)] for window in windows])
    rows = np.zeros((6, *present.shape), dtype=np.int32)
    rows[:2] = PAD
    rows[:, present] = np.hstack([window.units.rows for window in windows])
    old, new, action, line, usage, surprise = rows
    line[present] = np.concatenate([window.line_numbers for window in windows])
    measures = np.array([window.measures for window in windows], dtype=np.float32)
    return Batch.of((old, new, action, usage, surprise, present), line, measures)


def as_read_by(architecture: Architecture, batch: Batch) -> Batch:
    """CCMLM reads the old tokens, a separator and the new tokens. Its other two inputs are constant, so just a bias."""
    if not architecture.concatenated:
        return batch
    old, new = (batch.present & (side != NULL) for side in (batch.old, batch.new))
    room = architecture.max_units - 1
    old &= old.cumsum(axis=1) <= np.maximum(room // 2, room - new.sum(axis=1, keepdims=True))
    new &= new.cumsum(axis=1) <= room - old.sum(axis=1, keepdims=True)
    separator = np.full_like(batch.new[:, :1], NULL)
    kept = np.hstack([old, separator == NULL, new])
    lengths = kept.sum(axis=1, keepdims=True)
    present = np.arange(lengths.max()) < lengths
    blank = np.full(present.shape, PAD, dtype=batch.new.dtype)
    tokens = blank.copy()
    tokens[present] = np.hstack([batch.old, separator, batch.new])[kept]
    nothing = np.zeros_like(blank)
    return Batch.of((blank, tokens, np.full_like(blank, EQUAL), nothing, nothing, present), nothing, batch.measures)
