"""Lines that a hunk only lays out afresh."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import accumulate, groupby

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.syntax.code_lines import CodeLines

_FORMATTERS_CHOICES = str.maketrans("'", '"', ",;()\\")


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
