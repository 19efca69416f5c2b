"""The files that a team's `include` and `exclude` settings choose."""

import re
from collections.abc import Sequence

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Reason
from ccbert_hook.git.classify import SOURCE, Scope, reason_by_name


def chosen_scope(include: Sequence[str], exclude: Sequence[str]) -> Scope:
    """Including `src/` leaves its tests out as usual, but including `tests/` asks for tests."""
    if not (include or exclude):
        return SOURCE
    from pathspec import GitIgnoreSpec

    try:
        included, excluded = GitIgnoreSpec.from_lines(include or ["*"]), GitIgnoreSpec.from_lines(exclude)
        asked_for = [(_reason_of(glob), GitIgnoreSpec.from_lines([glob])) for glob in include]
    except (ValueError, re.error) as error:
        raise CcbertError(f"include or exclude has a bad pattern ({error}); write it as in .gitignore.") from None

    def reason(path: str) -> Reason | None:
        usual = reason_by_name(path)
        if usual and not any(usual is its and spec.match_file(path) for its, spec in asked_for):
            return usual
        return Reason.EXCLUDED if excluded.match_file(path) or not included.match_file(path) else None

    return SOURCE._replace(reason_by_name=reason)


def _reason_of(glob: str) -> Reason | None:
    """Why a file that the pattern stands for is skipped by default."""
    sample = re.sub(r"[*?]+", "x", glob.replace("**/", "")).strip("/")
    return reason_by_name(sample) or reason_by_name(f"{sample}/x")
