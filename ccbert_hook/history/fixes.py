"""Recognises bug fixes by their commit messages."""

import re

_FIX = re.compile(
    r"\b((bug|hot)?fix(e[sd]|ing)?|bugs?|crash(e[sd]|ing)?|regressions?|leaks?|segfaults?|deadlocks?|race condition)\b",
    re.IGNORECASE,
)
FIXES_TRAILER = re.compile(r"^Fixes: [0-9a-f]{7,64}\b", re.IGNORECASE | re.MULTILINE)
_NOT_A_DEFECT = re.compile(
    r"\b(typos?|spelling|grammar|wording|docs?|documentation|(java|js|php|go|rust)docs?|docstrings?|comments?|readme"
    r"|changelog|licen[cs]e|copyright|lint(s|ing|er|ers)?|eslint|pylint|flake8|pep ?8|clippy|checkstyle|gofmt|rustfmt"
    r"|style|formatting|whitespace|indentation|warnings?|tests?|testing|specs?|ci|coverage|typing|typings|types"
    r"|type (hints?|annotations?)|builds?|compilation|compile|merge|rebase|nits?|review|deps|examples?)\b",
    re.IGNORECASE,
)
_OTHER_CONVENTIONAL_TYPE = re.compile(r"(feat|chore|refactor|perf|release)(\(.*?\))?!?:", re.IGNORECASE)


def is_fix(subject: str, body: str) -> bool:
    if _NOT_A_DEFECT.search(subject) or _OTHER_CONVENTIONAL_TYPE.match(subject):
        return False
    return bool(_FIX.search(subject) or FIXES_TRAILER.search(body))
