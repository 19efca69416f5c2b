"""What a hunk does to the identity of lines: which it keeps, perhaps reformatted, which it writes and erases."""

from typing import NamedTuple

from ccbert_hook.git.change import REMOVED, Hunk
from ccbert_hook.syntax.code_lines import CodeLines
from ccbert_hook.syntax.reformatting import Leniency, reformatting

WRITTEN, TRIVIAL = -1, -2


class Splice(NamedTuple):
    """Lines are those of the old file, from 0."""

    start: int
    end: int
    sources: list[int]  # for each line that takes their place: the line that it continues, WRITTEN or TRIVIAL
    erased: list[int]  # lines whose code is gone


def splice_of(hunk: Hunk, code: CodeLines, leniency: Leniency) -> Splice:
    old_number = hunk.old_positions()
    start = min(old_number.values(), default=0)
    reformatted, absorbed = reformatting(hunk, code, leniency)
    sources = dict.fromkeys(code.written, WRITTEN) | old_number
    sources.update((index, old_number[source]) for index, source in (code.carried | reformatted).items())
    return Splice(
        start,
        start + len(old_number),
        [sources.get(index, TRIVIAL) for index, line in enumerate(hunk.lines) if line.origin != REMOVED],
        [old_number[index] for index in code.erased if index not in absorbed],
    )
