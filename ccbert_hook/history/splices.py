"""What a hunk does to the identity of lines: which it keeps, perhaps reformatted, which it writes and erases."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import accumulate, groupby
from typing import NamedTuple

from ccbert_hook.encoding.code_lines import CodeLines
from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk

WRITTEN, TRIVIAL = -1, -2
_FORMATTERS_CHOICES = str.maketrans("'", '"', ",;()\\")


class Leniency(Enum):
    """What passes for reformatting, besides white space and comments."""

    LINE_BREAKS = 1  # in a fix, a bracket or a comma may be the whole point
    PUNCTUATION = 2
    ANYTHING = 3  # a commit that .git-blame-ignore-revs lists


class Splice(NamedTuple):
    """Lines are those of the old file, from 0."""

    start: int
    end: int
    sources: list[int]  # for each line that takes their place: the line that it continues, WRITTEN or TRIVIAL
    erased: list[int]  # lines whose code is gone


def splice_of(hunk: Hunk, code: CodeLines, leniency: Leniency) -> Splice:
    old_number = hunk.old_positions()
    start = min(old_number.values(), default=0)
    reformatted, absorbed = _reformatting(hunk, code, leniency) if code.written and code.erased else ({}, set())
    sources = dict.fromkeys(code.written, WRITTEN) | old_number
    sources.update((index, old_number[source]) for index, source in (code.carried | reformatted).items())
    return Splice(
        start,
        start + len(old_number),
        [sources.get(index, TRIVIAL) for index, line in enumerate(hunk.lines) if line.origin != REMOVED],
        [old_number[index] for index in code.erased if index not in absorbed],
    )


def _reformatting(hunk: Hunk, code: CodeLines, leniency: Leniency) -> tuple[dict[int, int], set[int]]:
    """The written lines that only lay erased ones out afresh, each with its source, and those erased lines."""
    written, erased = set(code.written), set(code.erased)
    sources: dict[int, int] = {}
    absorbed: set[int] = set()
    for run in changed_runs(hunk):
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
