"""The lines of a change that do more than reformat code, or follow a renaming."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ccbert_hook.git.change import Hunk
from ccbert_hook.syntax.code_lines import CodeLines
from ccbert_hook.syntax.reformatting import Leniency, changed_runs, is_only_laid_out, reformatting

_NAME = re.compile(r"\b([^\W\d]\w*)")
_MIN_LINES_RENAMED = 2  # a name that is replaced once may be the wrong one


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
