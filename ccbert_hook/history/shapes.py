"""A line of logic without its variables' names, by which a copy of fixed code is looked up."""

import re

from ccbert_hook.encoding.code_lines import CodeLines
from ccbert_hook.git.change import CONTEXT, Hunk
from ccbert_hook.history.cores import key_of

_KEPT_OR_VARIABLE = re.compile(
    r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?:\.|->|::)\w+|\b\w++\s*\(|\b[0-9A-Z]\w*"""
    r"|\b(?:if|else|elif|for|while|return|not|and|or|in|is|null|nil|true|false|new|await|throw|raise)\b)|(\w+)"
)
_TOKEN = re.compile(r"\w+|\S")
_LOGIC = re.compile(r"\w\s*[(\[]|[=!<>]=|\s[-+*/%<>]\s")
_DECLARATION = re.compile(r"\s*([#@/*]|(pub |async |export )*(def|fn|func|function|class|public|private|protected)\s)")
_GUARD = re.compile(r"\s*(if|unless|guard|assert)\b|\s*(return|raise|next)\b.*\s(if|unless)\s")
_MIN_TOKENS = 10  # shorter lines are idioms, found everywhere
_MAX_ERASED_LINES, _MAX_WRITTEN_LINES = 2, 8


def shape_key(line: str) -> int | None:
    """None for a line that is too plain to be known again."""
    if not _LOGIC.search(line) or _DECLARATION.match(line) or len(_TOKEN.findall(line)) < _MIN_TOKENS:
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
    kept = {code.code[index] for index in code.written}
    faulty = [index for index in code.erased if code.code[index] not in kept]
    if not code.erased and is_guard(fix.lines[code.written[0]].text):
        below = range(code.written[0], len(fix.lines))
        faulty = [index for index in below if fix.lines[index].origin == CONTEXT and code.code[index]][:1]
        faulty = [index for index in faulty if not is_guard(fix.lines[index].text)]  # one more case, and no more
    return {key: index for index in faulty if (key := shape_key(fix.lines[index].text))}
