"""A line of logic without its variables' names, by which a copy of fixed code is looked up."""

import re

from rapidfuzz import fuzz

from ccbert_hook.git.change import CONTEXT, Hunk
from ccbert_hook.history.keys import key_of
from ccbert_hook.syntax.code_lines import CodeLines

_KEPT_OR_VARIABLE = re.compile(
    r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?:\.|->|::)\w+|\b\w++\s*\(|\b[0-9A-Z]\w*"""
    r"|\b(?:if|else|elif|for|while|return|not|and|or|in|is|null|nil|true|false|new|await|throw|raise)\b)|(\w+)"
)
_TOKEN = re.compile(r"\w+|\S")
_LOGIC = re.compile(r"\w\s*[(\[]|[=!<>]=|\s[-+*/%<>]\s")
_BOILERPLATE = re.compile(
    r"\s*([#@/*]|for\s*\(.*;|(pub |async |export )*(def|fn|func|function|class|public|private|protected)\s)"
)
_GUARD = re.compile(r"\s*(if|unless|guard|assert)\b|\s*(return|raise|next)\b.*\s(if|unless)\s")
_MIN_TOKENS = 9  # shorter lines are idioms, found everywhere
_MAX_ERASED_LINES, _MAX_WRITTEN_LINES = 2, 4
_EDITED = 60  # percent alike


def shapes_of(hunk: Hunk, code: CodeLines, indexes: list[int]) -> dict[int, int]:
    return {index: key for index in indexes if (key := _shape_key(hunk.lines[index].text, code.code[index]))}


def _shape_key(line: str, code: str) -> int | None:
    """None for a line that is too plain to be known again. `code` is the line without its comment."""
    if len(_TOKEN.findall(code)) < _MIN_TOKENS or not _LOGIC.search(line) or _BOILERPLATE.match(line):
        return None
    variables: dict[str, int] = {}
    shape = _KEPT_OR_VARIABLE.sub(lambda found: found[1] or f"${variables.setdefault(found[2], len(variables))}", line)
    return key_of(*_TOKEN.findall(shape))


def is_guard(line: str) -> bool:
    return _GUARD.match(line) is not None


def faulty_lines(fix: Hunk, code: CodeLines) -> dict[int, int]:
    """The lines that a fix corrected, or the one that it put a guard before: each one's index, by its shape."""
    if not 0 < len(code.written) <= _MAX_WRITTEN_LINES or len(code.erased) > _MAX_ERASED_LINES:
        return {}
    faulty = _corrected(code) if code.erased else _guarded(fix, code)
    return {key: index for index, key in shapes_of(fix, code, faulty).items()}


def _corrected(code: CodeLines) -> list[int]:
    """A line that is rewritten past recognition, or only wrapped in more code, was not itself the bug."""
    written = [code.code[index] for index in code.written]
    return [
        index
        for index in code.erased
        if code.code[index] not in written and any(fuzz.ratio(code.code[index], new) >= _EDITED for new in written)
    ]


def _guarded(fix: Hunk, code: CodeLines) -> list[int]:
    guard = fix.lines[code.written[0]].text
    below = (index for index in range(code.written[0], len(fix.lines)) if fix.lines[index].origin == CONTEXT)
    index = next((index for index in below if code.code[index]), None)
    if index is None or not is_guard(guard) or is_guard(line := fix.lines[index].text):
        return []
    return [index] if _variables(guard) & _variables(line) else []


def _variables(line: str) -> set[str]:
    return {found[2] for found in _KEPT_OR_VARIABLE.finditer(line) if found[2]} - {"self", "this"}
