"""Aligns a hunk's old and new tokens into CCBERT's units: (old token, new token, action)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, groupby

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.surroundings import NOT_KNOWN, SIGNATURE, Surroundings
from ccbert_hook.model.vocabulary import NULL, Vocabulary

EQUAL, INSERT, DELETE, REPLACE, HIDDEN_ACTION = range(5)
NO_LINE = -1
_LINE_START_SLACK = 32  # how far a cut between windows moves back, to fall between lines
_PAPER_TOKENS_ALIGNED = 4096  # difflib is quadratic, and only the start is kept
_SIGNATURE_UNITS = 16
_NO_TOKEN = -1


@dataclass(frozen=True, slots=True)
class Units:
    """The last three rows are the new token's, or else the old token's."""

    rows: NDArray[np.int32]

    old = property(lambda self: self.rows[0])
    new = property(lambda self: self.rows[1])
    action = property(lambda self: self.rows[2])
    line = property(lambda self: self.rows[3])  # its index in the hunk
    usage = property(lambda self: self.rows[4])
    surprise = property(lambda self: self.rows[5])

    def __len__(self) -> int:
        return int(self.rows.shape[1])

    def __getitem__(self, kept: slice | NDArray[np.bool_]) -> "Units":
        return Units(self.rows[:, kept])


def align(hunk: Hunk, vocabulary: Vocabulary, method: str, around: Surroundings = NOT_KNOWN) -> Units:
    by_line = vocabulary.encode(line.text for line in hunk.lines)
    tokens, starts = list(chain.from_iterable(by_line)), list(accumulate(map(len, by_line), initial=0))
    old: list[int] = []  # places in `tokens`
    new: list[int] = []
    is_pinned = [one.origin == CONTEXT and method != "paper" for one in hunk.lines]
    for pinned, run in groupby(range(len(by_line)), key=is_pinned.__getitem__):
        spans = [(hunk.lines[index].origin, range(starts[index], starts[index + 1])) for index in run]
        before, after = ([at for own, span in spans if own != other for at in span] for other in (ADDED, REMOVED))
        if pinned:
            old += before
            new += before
            continue
        for _, i1, i2, j1, j2 in _opcodes([tokens[at] for at in before], [tokens[at] for at in after], method):
            surplus = (i2 - i1) - (j2 - j1)
            old += before[i1:i2] + [_NO_TOKEN] * -surplus
            new += after[j1:j2] + [_NO_TOKEN] * surplus
    places = np.array([old, new], dtype=np.intp)
    old_ids, new_ids = np.array([*tokens, NULL])[places]
    action = np.where(old_ids == new_ids, EQUAL, REPLACE)
    action[old_ids == NULL] = INSERT
    action[new_ids == NULL] = DELETE
    of_tokens = np.zeros((3, len(tokens)), dtype=np.int32)
    of_tokens[0] = np.arange(len(by_line)).repeat(np.diff(starts))
    if around.usage:
        first_bytes = list(accumulate(map(len, map(vocabulary.pieces.__getitem__, tokens[:-1])), initial=0))
        by_byte = np.frombuffer(around.usage + around.surprise, np.uint8).reshape(2, -1)
        of_tokens[1:] = np.maximum.reduceat(by_byte, first_bytes, axis=1)
    own = of_tokens[:, np.where(new_ids == NULL, *places)]
    return Units(np.vstack([old_ids, new_ids, action, own], dtype=np.int32, casting="same_kind"))


def windows(units: Units, architecture: Architecture, signature: Sequence[int] = ()) -> list[Units]:
    """Every edit with the units around it, in pieces that the network can take. The signature's tokens lead."""
    edited = units.action != EQUAL
    if architecture.alignment == "paper" or not edited.any():  # no edit: only trailing white space changed
        return [units[: architecture.max_units]]
    reach = architecture.context_units
    units = units[np.convolve(edited, np.ones(2 * reach + 1))[reach : reach + len(units)] > 0]
    if leading := [(token, token, EQUAL, NO_LINE, SIGNATURE, 0) for token in signature[:_SIGNATURE_UNITS]]:
        units = Units(np.hstack([np.array(leading, dtype=np.int32).T, units.rows]))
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
