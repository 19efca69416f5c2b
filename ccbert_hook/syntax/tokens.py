"""Tokens and the words inside names. Neither needs a grammar, so every language has them."""

import re
import sys
import zlib
from functools import cache, lru_cache

from ccbert_hook.git.languages import LANGUAGES

TOKEN = re.compile(r"\w+|[<>=!]=+|&&|\|\||->|=>|::|\?[.?]|[-+:|]=|\.\.\.|\S")
WORD = re.compile(r"\b[^\W\d]\w*")
SUBWORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_CACHED = 1 << 16
_DOUBLE_QUOTED, _SINGLE_QUOTED = r'"(?:[^"\\\n]|\\.)*+"?', r"'(?:[^'\\\n]|\\.)*+'?"
_BACKTICKED, _CHARACTER = r"`(?:[^`\\]|\\[^`])*+\\?`?", r"'(?:[^'\\\n]|\\.[^'\n]{0,8})'"
_TRIPLE_QUOTED = r'""".*?(?:"""|\Z)' + r"|'''.*?(?:'''|\Z)"
_STRINGS = {
    "Go": (_DOUBLE_QUOTED, _CHARACTER, _BACKTICKED),
    "JavaScript": (_DOUBLE_QUOTED, _SINGLE_QUOTED, _BACKTICKED),
    "Python": (_TRIPLE_QUOTED, _DOUBLE_QUOTED, _SINGLE_QUOTED),
    "Rust": (_DOUBLE_QUOTED, _CHARACTER),
    "TypeScript": (_DOUBLE_QUOTED, _SINGLE_QUOTED, _BACKTICKED),
}
_COMMENTS = {"/*": r"/\*.*?(?:\*/|\Z)", "#": r"#(?<![$\\{]#)[^\n]*"}


def without_comments(text: str, language: str) -> str:
    """Comments and docstrings turn into spaces, so every offset stays as it was."""

    def blanked(match: re.Match[str]) -> str:
        found, start = match[0], match.start()
        if found[0] in "\"'`":
            is_docstring = found[:3] in ('"""', "'''") and text[max(start - 2, 0) : start] in ("", "  ", "\n\n")
            if not is_docstring:
                return found
        return "\n".join(" " * len(line) for line in found.split("\n")) if "\n" in found else " " * len(found)

    return _strings_and_comments(language).sub(blanked, text)


@cache
def _strings_and_comments(language: str) -> re.Pattern[str]:
    openers = LANGUAGES[language][1] if language in LANGUAGES else ()
    comments = (_COMMENTS.get(opener, rf"{re.escape(opener)}[^\n]*") for opener in openers)
    return re.compile("|".join([*comments, *_STRINGS.get(language, (_DOUBLE_QUOTED, _SINGLE_QUOTED))]), re.DOTALL)


@lru_cache(_CACHED)
def symbols_of(code: str) -> str:
    """One character for each token, so that str's own searches work on tokens, at their own speed."""
    return "".join(map(symbol, TOKEN.findall(code)))


@lru_cache(_CACHED)
def symbol(token: str) -> str:
    """Both kinds of quote are one."""
    return chr(zlib.crc32(token.replace("'", '"').encode(errors="replace")) % sys.maxunicode)


def is_word(token: str) -> bool:
    return token[:1].isalpha() or token[:1] == "_"


@lru_cache(_CACHED)
def subwords(text: str) -> tuple[str, ...]:
    return tuple(part.lower() for part in SUBWORD.findall(text))


@lru_cache(_CACHED)
def kinship(one: str, other: str) -> float:
    """From 0 to 1: how many of their sub-words two names share. An abbreviation counts for part of one."""
    ours, theirs = set(subwords(one)), set(subwords(other))
    shared = float(len(ours & theirs))
    for word in ours - theirs:
        shared += 0.7 * any(
            min(len(word), len(kin)) > 1 and (word.startswith(kin) or kin.startswith(word) or word[1:] == kin)
            for kin in theirs - ours
        )
    return min(2 * shared / (len(ours) + len(theirs)), 1) if shared else 0
