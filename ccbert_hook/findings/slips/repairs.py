"""The edit that would mend a slip."""

from typing import NamedTuple

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk, Line
from ccbert_hook.syntax.source import Source
from ccbert_hook.syntax.tree import ParsedSource

_LINES_AROUND = 1


class Repair(NamedTuple):
    """Text to put between two offsets."""

    source: ParsedSource
    start: int
    end: int
    text: str


def tokens_replaced(source: ParsedSource, positions: range, text: str) -> Repair:
    """Where there are no tokens to replace, the text goes after the one before."""
    if positions:
        return Repair(source, source.span(positions[0])[0], source.span(positions[-1])[1], text)
    after = source.span(positions.start - 1)[1]
    return Repair(source, after, after, text)


def lines_inserted(source: ParsedSource, line: int, code: str) -> Repair:
    """Before that line, indented like the deeper of its neighbours."""
    line = min(line, len(source.lines) - 1)
    lines = [one.rstrip() for one in code.split("\n") if one.strip()]
    indent = max((_indent(one) for one in source.lines[max(line - 1, 0) : line + 1]), key=len)
    cut = min((len(_indent(one)) for one in lines), default=0)
    return Repair(
        source, source.offsets[line], source.offsets[line], "".join(f"{indent}{one[cut:]}\n" for one in lines)
    )


def carried_over(origin: Source, taken: range, source: ParsedSource, positions: range) -> Repair:
    """Puts tokens of `origin` in the place of some of `source`."""
    if taken and not positions and origin.starts_line(taken.start) and origin.starts_line(taken.stop):
        code = origin.code_of(origin.line_of(taken[0]), origin.line_of(taken[-1]) + 1)
        if source.starts_line(positions.start):
            return lines_inserted(source, source.line_of(positions.start - 1) + 1, code)
    text = origin.between(taken.start, taken.stop)
    if taken and not positions:  # with the space on each side of it
        after_space = origin.code[origin.span(taken[-1])[1] : origin.span(taken.stop)[0]]
        before_space = origin.code[origin.span(taken.start - 1)[1] : origin.span(taken.start)[0]]
        if source.starts_line(positions.start) and origin.starts_line(taken.start):
            start = source.span(positions.start)[0]
            return Repair(source, start, start, text + after_space[:1].replace("\n", " "))
        would_join = text[-1].isalnum() and source.span(positions.start - 1)[1] == source.span(positions.start)[0]
        text = before_space[:1].replace("\n", " ") + text + after_space[:1].replace("\n", " ") * would_join
    return tokens_replaced(source, positions, text)


def as_hunk(repair: Repair) -> Hunk:
    source, start, end, text = repair
    first, last = source.line_at(start), source.line_at(end)
    if start == end == source.offsets[first] and text.endswith("\n"):
        old, new = [], text.split("\n")[:-1]
    else:
        old = source.lines[first : last + 1]
        mended = source.text[source.offsets[first] : start] + text + source.text[end : source.offsets[last + 1] - 1]
        new = [line for line in mended.split("\n") if line.strip()]
    above = source.lines[max(first - _LINES_AROUND, 0) : first]
    below = source.lines[first + len(old) : min(first + len(old) + _LINES_AROUND, len(source.lines) - 1)]
    sides = ((CONTEXT, above), (REMOVED, old), (ADDED, new), (CONTEXT, below))
    number = first - len(above) + 1
    return Hunk(number, number, [Line(origin, line) for origin, lines in sides for line in lines])


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
