"""Which lines of a hunk are new code, as opposed to comments, blank lines and reformatting."""

import re
from functools import cache
from typing import NamedTuple

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.git.languages import LANGUAGES, PLAIN_TEXT

_STRINGS = r'"(?:[^"\\]|\\.)*+"' + r"|'(?:[^'\\]|\\.)*+'|`[^`]*+`"
_MAX_LINE_PAIRS = 500_000_000  # matching takes a bit of memory, and time, for each
_MAX_RESCANS = 1_000_000  # each escaped quote may start a search to the end of its line
_WORD = re.compile(r"\w")
IMPORT = re.compile(r"\s*(import\s|from\s+\S+\s+import\s|#\s*include\b|(pub\s+)?use\s|using\s+[\w.]+;|package\s)")


class CodeLines(NamedTuple):
    """Positions are indexes into the hunk's lines."""

    code: list[str]  # each line without its comment and white space
    carried: dict[int, int]  # an added line -> the old line that has the same code
    written: list[int]  # added lines of new code
    erased: list[int]  # removed lines whose code is gone


def code_lines(hunk: Hunk, language: str) -> CodeLines:
    from rapidfuzz.distance import Indel  # training hosts import this module, and need not have it

    lines = hunk.lines
    code = ["".join(_without_comment(line.text, language).split()) for line in lines]
    old = [index for index, line in enumerate(lines) if line.origin != ADDED]
    new = [index for index, line in enumerate(lines) if line.origin != REMOVED]
    can_match = len(old) * len(new) <= _MAX_LINE_PAIRS
    blocks = Indel.editops([code[i] for i in old], [code[i] for i in new]).as_matching_blocks() if can_match else []
    pairs = {new[block.b + step]: old[block.a + step] for block in blocks for step in range(block.size)}
    if len(pairs) <= hunk.count(CONTEXT):  # no better than the diff's own match, and might hide a swap of two lines
        pairs = {}
    matched = {*pairs, *pairs.values()}
    edited = [
        index
        for index, line in enumerate(lines)
        if line.origin != CONTEXT and index not in matched and _WORD.search(code[index]) and not IMPORT.match(line.text)
    ]
    return CodeLines(
        code,
        carried={index: source for index, source in pairs.items() if lines[index].origin == ADDED},
        written=[index for index in edited if lines[index].origin == ADDED],
        erased=[index for index in edited if lines[index].origin == REMOVED],
    )


def _without_comment(text: str, language: str) -> str:
    is_data = len(text) * text.count("\\") > _MAX_RESCANS
    return text if is_data else _comments(language).sub(lambda match: match["string"] or "", text)


@cache
def _comments(language: str) -> re.Pattern[str]:
    """Matches a string, to keep, or a comment. It sees one line, as a hunk may start inside a block comment."""
    forms = []
    for opener in () if language == PLAIN_TEXT else LANGUAGES[language][1]:
        if opener == "/*":
            forms += [r"/\*.*?(?:\*/|$)", r"^\s*\*(?:[\s/].*|$)"]
        else:  # `$#`, `${#` and `\#` are code
            forms.append(r"#(?<![$\\{]#).*" if opener == "#" else f"{re.escape(opener)}.*")
    return re.compile("|".join([*forms, f"(?P<string>{_STRINGS})"]))
