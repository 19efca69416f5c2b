"""A change as the network's input. Training and scoring both come through here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import FileChange, Hunk
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.measures import hunk_counts, window_measures
from ccbert_hook.model.units import EQUAL, Units, align, windows
from ccbert_hook.model.vocabulary import NULL, PAD, Vocabulary
from ccbert_hook.syntax.code_lines import CodeLines, code_lines
from ccbert_hook.syntax.reformatting import substance_of

Array = Any  # a NumPy array or a torch tensor


class Window(NamedTuple):
    units: Units
    measures: NDArray[np.float16]


class EncodedHunk(NamedTuple):
    path: str
    hunk: Hunk
    code: CodeLines
    windows: list[Window]


class Batch(NamedTuple):
    """Windows by units, but for the measures."""

    old: Array
    new: Array
    action: Array
    present: Array  # False on padding
    measures: Array


def encode_files(files: Sequence[FileChange], vocabulary: Vocabulary, architecture: Architecture) -> list[EncodedHunk]:
    if not files:
        return []
    located = [(file, hunk) for file in files for hunk in file.hunks]
    code = [code_lines(hunk, file.language) for file, hunk in located]
    substance = substance_of([hunk for _, hunk in located], code)
    encoded = []
    for (file, hunk), lines, counts in zip(located, code, hunk_counts(files, code, substance), strict=True):
        pieces = windows(align(hunk, vocabulary, architecture.alignment), architecture)
        measured = [Window(piece, window_measures(piece, lines, counts)) for piece in pieces]
        encoded.append(EncodedHunk(file.path, hunk, lines, measured))
    return encoded


def all_windows(hunks: Sequence[EncodedHunk]) -> list[Window]:
    return [window for hunk in hunks for window in hunk.windows]


def pad(windows: Sequence[Window], units: int) -> Batch:
    present = np.arange(units) < np.array([[len(window.units)] for window in windows])
    old, new, action = (np.full(present.shape, filler, dtype=np.int32) for filler in (PAD, PAD, 0))
    old[present] = np.concatenate([window.units.old for window in windows])
    new[present] = np.concatenate([window.units.new for window in windows])
    action[present] = np.concatenate([window.units.action for window in windows])
    return Batch(old, new, action, present, np.array([window.measures for window in windows], dtype=np.float32))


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
    return Batch(blank, tokens, np.full_like(blank, EQUAL), present, batch.measures)
