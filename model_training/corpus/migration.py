"""Opens a shard of format 3, which had no surroundings or slips, and marked lines on their units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.model.vocabulary import Vocabulary
from model_training.corpus.layout import NO_SLIP

_ACTION_BITS, _ON_WRITTEN_LINE, _ON_BLAMED_LINE, _ON_REWRITTEN_LINE = 3, 4, 8, 16
_LINE_BREAK = "Ċ"  # as byte-level vocabularies write it


def from_format_3(shard: dict[str, NDArray[Any]], vocabulary: Vocabulary) -> dict[str, NDArray[Any]]:
    flags, lengths = shard["unit.flags"], shard["window.length"]
    pieces = [vocabulary.pieces[token] for token in range(vocabulary.size)]
    written = np.flatnonzero(flags & _ON_WRITTEN_LINE)
    tokens, window = shard["unit.new"][written], lengths.cumsum().searchsorted(written, side="right")
    is_break = np.array([piece.startswith(_LINE_BREAK) for piece in pieces])[tokens]
    starts_line = is_break | (np.diff(window, prepend=-1) > 0)
    line, lines = starts_line.cumsum() - 1, np.bincount(window[starts_line], minlength=len(lengths))
    numbers = np.zeros_like(flags)
    numbers[written] = line - (lines.cumsum() - lines)[window] + 1
    blamed, rewritten = (flags[written[starts_line]] & mark > 0 for mark in (_ON_BLAMED_LINE, _ON_REWRITTEN_LINE))
    unknown = np.broadcast_to(np.uint8(0), flags.shape)
    return shard | {
        "unit.action": flags & _ACTION_BITS,
        "unit.usage": unknown,
        "unit.surprise": unknown,
        "unit.line": numbers,
        "window.lines": lines,
        "window.slip": np.full(len(lengths), NO_SLIP),
        "window.repair": np.zeros(len(lengths), dtype=np.uint16),
        "line.characters": np.bincount(line, np.array(list(map(len, pieces)))[tokens] * ~is_break),
        "line.blamed": blamed,
        "line.rewritten": rewritten,
    }
