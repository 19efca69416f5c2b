"""Recognises fixes by their commit messages."""

import re
from enum import Enum

from ccbert_hook.errors import CcbertError


class Purpose(Enum):
    OTHER = 0
    REPAIR = 1  # of the build, a compiler warning or the like: worth keeping, but it blames nobody
    BUG_FIX = 2


FIXES_TRAILER = re.compile(r"^Fixes: ([0-9a-f]{7,64})\b", re.IGNORECASE | re.MULTILINE)
_REVERTED = re.compile(r"^This reverts commit ([0-9a-f]{7,64})\b", re.MULTILINE)
_PATTERN_SECONDS = 1

# These are compiled on first use, and read a subject in lower case.
_RELANDING = r"(revert:? \W?revert|reapply|reland)\b\W*"
_KEYWORD = (
    r"\b((bug|hot)?fix(es|ing|ed(?![ -](point|size|width|length)\b))?|bugs?|crash(e[sd]|ing)?|leaks?"
    r"|regressions?(?! tests?)|segfaults?|deadlocks?|race condition|data race|use.after.free|double.free|npe"
    r"|null.(pointer|deref\w*)|off.by.one|out.of.bounds|infinite (loop|recursion)|(buffer|integer|stack) overflow)\b"
)
_OTHER_TYPE = r"(feat|refactor|perf|release|style|docs?|tests?|ci)(\(.*?\))?!?:|(fixup|squash|amend)!"
_UPKEEP_TYPE = r"(chore|build)(\(.*?\))?!?:"
_PLACES = r"docs?|documentation|tests?|testing|ci|examples?"
_LINK = r"(in|on|for|with|without|when|if|of|to|from|after|under|and|that|by|during)\b"
_CLAUSE_END = rf"( (error|failure|issue|problem|case|conflict|offen[cs]e|comment)s?)?\s*($|[.,;:(\[#]|{_LINK})"


def _about(words: str, scopes: str, things: str) -> str:
    """Programs also handle comments, styles and builds, so `things` count only as the very thing that is fixed."""
    return (
        rf"\b({words})\b|^(fix\(|\[)?({scopes})[)\]:/]|\b({things}) fix(es)?\b"
        rf"|\bfix(e[sd]|ing)?(\(.*?\))?:? ((?!{_LINK})\S+ ){{0,2}}({things})\b{_CLAUSE_END}"
    )


_NO_FIX = _about(
    r"typos?|spelling|misspell\w*|wording|(java|js|php|go|rust|r)docs?|docstrings?|readme|changelog|copyright|nits?"
    r"|lint(s|ing|er|ers)?|pylint|flake8|pep ?8|clippy|checkstyle|gofmt|rustfmt|cod(e|ing) ?style"
    r"|flaky|(failing|failed|broken) tests?",
    _PLACES,
    rf"{_PLACES}|comments?|style|formatting|whitespace|indentation|grammar|specs?|coverage|review|licen[cs]e"
    r"|eslint|rubocop|mypy",
) + (
    rf"|\b(in (\w+ )?|for (\w+ )?(?=tests))({_PLACES})\b{_CLAUSE_END}|^add(s|ed)? (an? )?(\w+ )?tests? (for|of|to|case)"
)
_REPAIR = _about(
    r"typings?|type (hints?|annotations?)|(compiler?|compilation|build) warning|warnings",
    r"deps|types|build",
    r"warnings?|types|builds?|compilation|compile|merge|rebase|deps",
)


def purpose_of(subject: str, body: str, own_pattern: str = "") -> Purpose:
    """`own_pattern` marks further fixes, and is searched for in the whole message."""
    lower = subject.lower()
    if relanding := re.match(_RELANDING, lower):  # it is whatever the original was
        lower, body = lower[relanding.end() :], ""
    is_declared = is_revert(lower) or named_culprits(body) or (own_pattern and _matches(own_pattern, subject, body))
    if not (is_declared or (re.search(_KEYWORD, lower) and not re.match(_OTHER_TYPE, lower))):
        return Purpose.OTHER
    if re.search(_NO_FIX, lower):
        return Purpose.OTHER
    is_repair = re.search(_REPAIR, lower) or (not is_declared and re.match(_UPKEEP_TYPE, lower))
    return Purpose.REPAIR if is_repair else Purpose.BUG_FIX


def is_revert(subject: str) -> bool:
    return re.match(r"(?i)revert\b", subject) is not None


def named_culprits(body: str) -> list[str]:
    """The hashes, perhaps shortened, that a fix's message holds to blame."""
    return [found.lower() for pattern in (FIXES_TRAILER, _REVERTED) for found in pattern.findall(body)]


def _matches(pattern: str, subject: str, body: str) -> bool:
    import regex  # unlike `re` it can time out, and the pattern may have come with a clone

    try:
        return regex.search(pattern, f"{subject}\n\n{body}", regex.MULTILINE, timeout=_PATTERN_SECONDS) is not None
    except TimeoutError:
        raise CcbertError("fix_pattern takes too long on a commit message; remove its nested repeats.") from None
