"""A change as the network's input. Training and scoring both come through here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.encoding.code_lines import CodeLines, code_lines
from ccbert_hook.encoding.measures import hunk_counts, window_measures
from ccbert_hook.encoding.substance import substance_of
from ccbert_hook.encoding.units import Units, align, windows
from ccbert_hook.encoding.vocabulary import Vocabulary
from ccbert_hook.git.change import FileChange, Hunk
from ccbert_hook.model.config import Architecture


class Window(NamedTuple):
    units: Units
    measures: NDArray[np.float16]


class EncodedHunk(NamedTuple):
    path: str
    hunk: Hunk
    code: CodeLines
    windows: list[Window]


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
