"""The commits that a push publishes."""

import os
from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.process import Git
from ccbert_hook.git.revisions import find_commit


class Push(NamedTuple):
    local: list[str]  # revisions
    remote: list[str]

    def tips_and_commits(self, git: Git) -> tuple[list[str], list[str]]:
        """Newest first. What any remote has already, such as a merged `main`, is not this push's doing."""
        tips, replaced = _commits_among(git, self.local), _commits_among(git, self.remote)
        return tips, git.lines("rev-list", *tips, "--not", "--remotes", *replaced, "--") if tips else []


def push_from_git(listing: str) -> Push:
    """`listing` is what git gives a pre-push hook on standard input."""
    rows = [row.rsplit(maxsplit=3) for row in listing.splitlines() if row.strip()]
    if any(len(row) != 4 for row in rows):
        raise CcbertError("--push reads the refs that git gives a pre-push hook; to score a range, use `scan`.")
    return Push([row[1] for row in rows], [row[3] for row in rows])


def push_from_framework() -> Push | None:
    """pre-commit names only the branch, and no range, when a push includes the first commit."""
    if "PRE_COMMIT_REMOTE_NAME" not in os.environ:
        return None
    local = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    return Push([local], [os.environ.get("PRE_COMMIT_FROM_REF", "")])


def _commits_among(git: Git, revisions: list[str]) -> list[str]:
    """A deleted or new ref is all zeros, a tag may be of a blob, and a forced push may replace unfetched work."""
    found = (find_commit(git, revision) for revision in dict.fromkeys(revisions) if revision.strip("0"))
    return list(dict.fromkeys(filter(None, found)))
