"""Tells the lines that only lay code out afresh, or follow a renaming, from those of substance."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import accumulate, groupby
from typing import NamedTuple

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.syntax.code_lines import CodeLines

_FORMATTERS_CHOICES = str.maketrans("'", '"', ",;()\\")
_NAME = re.compile(r"\b([^\W\d]\w*)")
_MIN_LINES_RENAMED = 2  # a name that is replaced once may be the wrong one


class Leniency(Enum):
    """What passes for reformatting, besides white space and comments."""

    LINE_BREAKS = 1  # in a fix, a bracket or a comma may be the whole point
    PUNCTUATION = 2
    ANYTHING = 3  # a commit that .git-blame-ignore-revs lists


def reformatting(hunk: Hunk, code: CodeLines, leniency: Leniency) -> tuple[dict[int, int], set[int]]:
    """The written lines that only lay erased ones out afresh, each with its source, and those erased lines."""
    written, erased = set(code.written), set(code.erased)
    sources: dict[int, int] = {}
    absorbed: set[int] = set()
    for run in changed_runs(hunk) if written and erased else ():
        old, new = [index for index in run if index in erased], [index for index in run if index in written]
        if not (old and new):
            continue
        texts = {index: code.code[index] for index in run if index not in code.carried}
        if leniency is not Leniency.LINE_BREAKS:
            texts = {index: text.translate(_FORMATTERS_CHOICES) for index, text in texts.items()}
        before, after = (
            "".join(text for index, text in texts.items() if hunk.lines[index].origin == side)
            for side in (REMOVED, ADDED)
        )
        if before == after or leniency is Leniency.ANYTHING:
            paired = _by_position([len(texts[index]) for index in old], [len(texts[index]) for index in new])
            sources.update(zip(new, (old[position] for position in paired), strict=True))
            absorbed.update(old)
    return sources, absorbed


def is_only_laid_out(hunk: Hunk, code: CodeLines) -> bool:
    """Judges the whole hunk, as the diff of a restyled file pairs its lines badly."""
    before, after = (
        "".join(_code_of_side(hunk, code, other_side)).translate(_FORMATTERS_CHOICES) for other_side in (ADDED, REMOVED)
    )
    return before == after


def _code_of_side(hunk: Hunk, code: CodeLines, other_side: str) -> list[str]:
    """Without the inner lines of a whole block comment, which pass for code when they have no leading star."""
    texts: list[str] = []
    opened_at = None
    for text, line in zip(code.code, hunk.lines, strict=True):
        if line.origin == other_side:
            continue
        if opened_at is not None and line.text.rstrip().endswith("*/"):
            del texts[opened_at:]
            opened_at = None
            continue
        if "*/" in line.text:
            opened_at = None
        elif opened_at is None and not text and line.text.lstrip().startswith("/*"):
            opened_at = len(texts)
        texts.append(text)
    return texts


def changed_runs(hunk: Hunk) -> Iterator[list[int]]:
    for is_context, run in groupby(range(len(hunk.lines)), key=lambda index: hunk.lines[index].origin == CONTEXT):
        if not is_context:
            yield list(run)


def _by_position(old_lengths: Sequence[int], new_lengths: Sequence[int]) -> Sequence[int]:
    """For each new line, the old line at the same share of the text."""
    if len(old_lengths) == len(new_lengths):
        return range(len(old_lengths))
    old_ends, new_ends = list(accumulate(old_lengths)), list(accumulate(new_lengths))
    middles = (end - length / 2 for end, length in zip(new_ends, new_lengths, strict=True))
    return [bisect_right(old_ends, middle * old_ends[-1] / new_ends[-1]) for middle in middles]


class Substance(NamedTuple):
    """Indexes into the hunk's lines."""

    written: list[int]
    erased: list[int]


class _Renamed(NamedTuple):
    hunk: int
    lines: tuple[int, int]
    names: set[tuple[str, str]]  # old and new


def substance_of(hunks: Sequence[Hunk], code: Sequence[CodeLines]) -> list[Substance]:
    trivial: list[set[int]] = []
    for hunk, lines in zip(hunks, code, strict=True):
        written, erased = reformatting(hunk, lines, Leniency.PUNCTUATION)
        trivial.append({*lines.written, *lines.erased} if is_only_laid_out(hunk, lines) else {*written, *erased})
    for renamed in _renamed_throughout(hunks, code):
        trivial[renamed.hunk].update(renamed.lines)
    return [
        Substance(*([index for index in side if index not in skipped] for side in (lines.written, lines.erased)))
        for lines, skipped in zip(code, trivial, strict=True)
    ]


def _renamed_throughout(hunks: Sequence[Hunk], code: Sequence[CodeLines]) -> list[_Renamed]:
    """The old name must be gone from the edited lines, and the new one must not have been in them."""
    candidates = [found for number, pair in enumerate(zip(hunks, code, strict=True)) for found in _pairs(number, *pair)]
    uses = Counter(names for candidate in candidates for names in candidate.names)
    if max(uses.values(), default=0) < _MIN_LINES_RENAMED:
        return []
    before, after = (
        set(
            _NAME.findall(" ".join(hunk.lines[at].text for hunk, side in zip(hunks, sides, strict=True) for at in side))
        )
        for sides in ([lines.erased for lines in code], [lines.written for lines in code])
    )
    renamings = {
        (old, new)
        for (old, new), lines in uses.items()
        if lines >= _MIN_LINES_RENAMED and old not in after and new not in before
    }
    return [candidate for candidate in candidates if candidate.names <= renamings]


def _pairs(number: int, hunk: Hunk, code: CodeLines) -> Iterator[_Renamed]:
    """Old and new lines that differ only in names."""
    written, erased = set(code.written), set(code.erased)
    for run in changed_runs(hunk) if written and erased else ():
        old, new = [index for index in run if index in erased], [index for index in run if index in written]
        for lines in zip(old, new, strict=True) if len(old) == len(new) else ():
            before, after = (_NAME.split(hunk.lines[index].text) for index in lines)
            if len(before) == len(after) and "".join(before[::2]).split() == "".join(after[::2]).split():
                names = {pair for pair in zip(before[1::2], after[1::2], strict=True) if pair[0] != pair[1]}
                if names:
                    yield _Renamed(number, lines, names)
