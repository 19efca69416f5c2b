"""Aligns a hunk's old and new tokens into CCBERT's units: (old token, new token, action)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.vocabulary import NULL, Vocabulary

EQUAL, INSERT, DELETE, REPLACE, HIDDEN_ACTION = range(5)
_LINE_START_SLACK = 32  # how far a cut between windows moves back, to fall between lines
_PAPER_TOKENS_ALIGNED = 4096  # difflib is quadratic, and only the start is kept


@dataclass(frozen=True, slots=True)
class Units:
    old: NDArray[np.int32]
    new: NDArray[np.int32]
    action: NDArray[np.int32]
    line: NDArray[np.int32]  # index into the hunk's lines: the new token's, or else the old token's

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, kept: slice | NDArray[np.bool_]) -> "Units":
        return Units(self.old[kept], self.new[kept], self.action[kept], self.line[kept])


def align(hunk: Hunk, vocabulary: Vocabulary, method: str) -> Units:
    tokens = vocabulary.encode(line.text for line in hunk.lines)
    old: list[int] = []
    new: list[int] = []
    line: list[int] = []
    is_pinned = [one.origin == CONTEXT and method != "paper" for one in hunk.lines]
    for pinned, indexes in groupby(range(len(tokens)), key=is_pinned.__getitem__):
        before: list[int] = []
        after: list[int] = []
        before_line: list[int] = []
        after_line: list[int] = []
        for index in indexes:
            if hunk.lines[index].origin != ADDED:
                before += tokens[index]
                before_line += [index] * len(tokens[index])
            if hunk.lines[index].origin != REMOVED:
                after += tokens[index]
                after_line += [index] * len(tokens[index])
        if pinned:
            old += before
            new += before
            line += before_line
            continue
        for _, i1, i2, j1, j2 in _opcodes(before, after, method):
            surplus = (i2 - i1) - (j2 - j1)
            old += before[i1:i2] + [NULL] * -surplus
            new += after[j1:j2] + [NULL] * surplus
            line += after_line[j1:j2] + before_line[i1 + j2 - j1 : i2]
    old_ids, new_ids, lines = np.array([old, new, line], dtype=np.int32)
    action = np.where(old_ids == new_ids, EQUAL, REPLACE).astype(np.int32)
    action[old_ids == NULL] = INSERT
    action[new_ids == NULL] = DELETE
    return Units(old_ids, new_ids, action, lines)


def windows(units: Units, architecture: Architecture) -> list[Units]:
    """Every edit with the units around it, in pieces that the network can take."""
    edited = units.action != EQUAL
    if architecture.alignment == "paper" or not edited.any():  # no edit: only trailing white space changed
        return [units[: architecture.max_units]]
    reach = architecture.context_units
    units = units[np.convolve(edited, np.ones(2 * reach + 1))[reach : reach + len(units)] > 0]
    pieces = []
    while len(units) > architecture.max_units:
        cut = len(units) // -(-len(units) // architecture.max_units)
        same_line = units.line[max(cut - _LINE_START_SLACK, 1) : cut] == units.line[cut]
        if not same_line.all():
            cut -= int(np.argmin(same_line[::-1]))
        pieces.append(units[:cut])
        units = units[cut:]
    return [piece for piece in (*pieces, units) if (piece.action != EQUAL).any()]


def _opcodes(before: Sequence[int], after: Sequence[int], method: str) -> Iterable[tuple[str, int, int, int, int]]:
    if method == "levenshtein":
        from rapidfuzz.distance import Levenshtein

        return Levenshtein.opcodes(before, after).as_list()
    from difflib import SequenceMatcher

    read = _PAPER_TOKENS_ALIGNED if method == "paper" else None
    return SequenceMatcher(None, before[:read], after[:read]).get_opcodes()
