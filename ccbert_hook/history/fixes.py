"""Recognises bug fixes by their commit messages."""

import re

from ccbert_hook.errors import CcbertError

FIXES_TRAILER = re.compile(r"^Fixes: ([0-9a-f]{7,64})\b", re.IGNORECASE | re.MULTILINE)
_REVERTED = re.compile(r"^This reverts commit ([0-9a-f]{7,64})\b", re.MULTILINE)
# Patterns from here on are compiled on first use, and read a subject in lower case.
_RELANDING = r"(revert:? \W?revert|reapply|reland)\b\W*"
_KEYWORD = (
    r"\b((bug|hot)?fix(es|ing|ed(?![ -](point|size|width|length)\b))?|bugs?|crash(e[sd]|ing)?|leaks?"
    r"|regressions?(?! tests?)|segfaults?|deadlocks?|race condition|data race|use.after.free|double.free|npe"
    r"|null.(pointer|deref\w*)|off.by.one|out.of.bounds|infinite (loop|recursion)"
    r"|(buffer|integer|stack) overflow)\b"
)
_OTHER_TYPE = r"(feat|chore|refactor|perf|release|style|docs?|tests?|build|ci)(\(.*?\))?!?:|(fixup|squash|amend)!"

_NEVER_DEFECTS = (
    r"typos?|spelling|misspell\w*|wording|(java|js|php|go|rust|r)docs?|docstrings?|readme|changelog|copyright|nits?"
    r"|lint(s|ing|er|ers)?|pylint|flake8|pep ?8|clippy|checkstyle|gofmt|rustfmt|cod(e|ing) ?style|typings?"
    r"|type (hints?|annotations?)|(compiler?|compilation|build) warning|warnings|flaky|(failing|failed|broken) tests?"
)
_PLACES = r"docs?|documentation|tests?|testing|ci|examples?"
# Programs also handle comments, styles and builds, so these count only as the very thing that is fixed.
_THINGS = (
    rf"{_PLACES}|comments?|style|formatting|whitespace|indentation|grammar|warnings?|specs?|coverage|types|builds?"
    r"|compilation|compile|merge|rebase|review|deps|licen[cs]e|eslint|rubocop|mypy"
)
_LINK = r"(in|on|for|with|without|when|if|of|to|from|after|under|and|that|by|during)\b"
_CLAUSE_END = rf"( (error|failure|issue|problem|case|conflict|offen[cs]e|comment)s?)?\s*($|[.,;:(\[#]|{_LINK})"
_NOT_A_DEFECT = "|".join(
    (
        rf"\b({_NEVER_DEFECTS})\b",
        rf"^(fix\(|\[)?({_PLACES}|deps|types|build)[)\]:/]",
        rf"\bfix(e[sd]|ing)?(\(.*?\))?:? ((?!{_LINK})\S+ ){{0,2}}({_THINGS})\b{_CLAUSE_END}",
        rf"\b({_THINGS}) fix(es)?\b",
        rf"\b(in (\w+ )?|for (\w+ )?(?=tests))({_PLACES})\b{_CLAUSE_END}",
        r"^add(s|ed)? (an? )?(\w+ )?tests? (for|of|to|case)",
    )
)
_PATTERN_SECONDS = 1


def is_fix(subject: str, body: str, own_pattern: str = "") -> bool:
    """`own_pattern` marks further fixes, and is searched for in the whole message."""
    lower = subject.lower()
    if relanding := re.match(_RELANDING, lower):  # it is what the original was
        lower, body = lower[relanding.end() :], ""
    is_called_one = (
        is_revert(lower)
        or named_culprits(body)
        or (re.search(_KEYWORD, lower) and not re.match(_OTHER_TYPE, lower))
        or (own_pattern and _matches(own_pattern, f"{subject}\n\n{body}"))
    )
    return bool(is_called_one) and not re.search(_NOT_A_DEFECT, lower)


def is_revert(subject: str) -> bool:
    return re.match(r"(?i)revert\b", subject) is not None


def named_culprits(body: str) -> list[str]:
    """The hashes, perhaps shortened, that a fix's message holds to blame."""
    return [found.lower() for pattern in (FIXES_TRAILER, _REVERTED) for found in pattern.findall(body)]


def _matches(pattern: str, message: str) -> bool:
    import regex  # unlike `re` it can time out, and the pattern may have come with a clone

    try:
        return regex.search(pattern, message, regex.MULTILINE, timeout=_PATTERN_SECONDS) is not None
    except TimeoutError:
        raise CcbertError("fix_pattern takes too long on a commit message; remove its nested repeats.") from None
