"""A few lines of a hunk around its focus, with the changed tokens highlighted."""

import re

from rapidfuzz.distance import Indel
from rich.text import Text

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.text import printable

_TOKEN = re.compile(r"\w+|[<>=!&|+*/-]+|\S")
_STYLES = {ADDED: "green", REMOVED: "red", CONTEXT: "dim"}
_HIGHLIGHT = "bold reverse"
_SIMILAR_ENOUGH = 0.6
_GUTTER = 10


def excerpt(hunk: Hunk, focus: int, rows: int, width: int, use_carets: bool) -> list[Text]:
    """Carets stand in for highlighting where the output has no styles."""
    lines = hunk.lines
    partner = _partner(hunk, focus)
    readable = [index for index, line in enumerate(lines) if line.text.strip() or index == focus]
    readable.sort(key=lambda i: (i not in (focus, partner), abs(i - focus) * (3 if lines[i].origin == CONTEXT else 1)))
    rows -= use_carets and partner is not None
    texts = {index: _shown(hunk, index) for index in sorted(readable[:rows])}
    spans = {index: _changed_spans(text, _partner(hunk, index), hunk) for index, text in texts.items()}
    skip = min(len(text) - len(text.lstrip()) for text in texts.values())
    room = max(width - _GUTTER, 20)
    first_edit = spans[focus][0][0] if spans[focus] else skip
    scrolled = first_edit - room // 2 if first_edit - skip > room - 8 else 0

    shown = []
    for index, text in texts.items():
        origin = lines[index].origin
        code = Text(text, style=_STYLES[origin])
        for start, end in spans[index]:
            code.stylize(_HIGHLIGHT, start, end)
        start = scrolled if scrolled and index in (focus, partner) else skip
        code = code[start:] if start == skip else Text("…") + code[start + 1 :]
        code.truncate(room, overflow="ellipsis")
        number = "" if origin == REMOVED else hunk.new_line_number(index)
        gutter = (f"{'>' if index == focus else ' '}{number:>6} ", "bold" if index == focus else "dim")
        shown.append(Text.assemble(gutter, (f"{origin} ", _STYLES[origin]), code))
        if use_carets and index == focus and spans[index]:
            marks = "".join(
                "^" if any(a <= at < b for a, b in spans[index]) else " " for at in range(start, start + room)
            )
            shown.append(Text((" " * _GUTTER + marks).rstrip()))
    return shown


def repair_excerpt(repair: Hunk, rows: int, width: int, use_carets: bool) -> list[Text]:
    edited = repair.edited_lines() or [0]
    focus = next((index for index in edited if repair.lines[index].origin == ADDED), edited[0])
    return excerpt(repair, focus, min(len(edited) + 2 + use_carets, rows), width, use_carets)


def _shown(hunk: Hunk, index: int) -> str:
    return printable(hunk.lines[index].text.expandtabs(4).rstrip())


def _partner(hunk: Hunk, index: int) -> int | None:
    """The line on the other side that this one is an edit of."""
    origin, text = hunk.lines[index]
    others = [i for i, line in enumerate(hunk.lines) if {line.origin, origin} == {ADDED, REMOVED}]
    similarity = {i: Indel.normalized_similarity(text.strip(), hunk.lines[i].text.strip()) for i in others}
    best = max(others, key=lambda i: similarity[i], default=None)
    return best if best is not None and similarity[best] >= _SIMILAR_ENOUGH else None


def _changed_spans(text: str, partner: int | None, hunk: Hunk) -> list[tuple[int, int]]:
    """A wholly new line has none: its sign and colour say enough."""
    if partner is None:
        return []
    tokens = list(_TOKEN.finditer(text))
    edits = Indel.opcodes([token[0] for token in tokens], _TOKEN.findall(_shown(hunk, partner)))
    return [(tokens[e.src_start].start(), tokens[e.src_end - 1].end()) for e in edits if e.tag == "delete"]
