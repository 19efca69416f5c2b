"""The commits that a range, as the user typed it, or a push stands for."""

import os
import re
from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.process import Git, GitError
from ccbert_hook.git.repository import Repository


class Range(NamedTuple):
    start: str | None  # None: from before the first commit
    dots: str  # "" for one revision
    end: str

    @property
    def tips(self) -> list[str]:
        return [self.start, self.end] if self.start and self.dots == "..." else [self.end]

    def commit_ids(self, git: Git) -> list[str]:
        """Newest first, as `git log` lists them."""
        if not self.dots:
            return [self.end]
        return git.lines("rev-list", f"{self.start}{self.dots}{self.end}" if self.start else self.end, "--")

    def fork_point(self, repository: Repository) -> str | None:
        """The commit that a squashed range is compared with."""
        if not self.start:
            return None
        try:
            return repository.git.lines("merge-base", self.start, self.end)[0]
        except GitError:
            remedy = "run `git fetch --unshallow`" if repository.cut_off else "drop --squash"
            raise CcbertError(f"the range's ends share no commit in this clone; {remedy}.") from None


def parse_range(repository: Repository, typed: str) -> Range:
    start, dots, end = typed.partition("..." if "..." in typed else "..")
    if not dots:
        return Range(None, "", _require_commit(repository, typed))
    end_id, find = _require_commit(repository, end or "HEAD"), repository.git.find_commit
    # `HEAD~10..HEAD` in a younger repository means all that there is.
    counted_back = re.fullmatch(r"(.+)~[0-9]+", start)
    if counted_back and not find(start) and find(counted_back[1]) == end_id and not repository.cut_off:
        return Range(None, dots, end_id)
    return Range(_require_commit(repository, start or "HEAD"), dots, end_id)


def require_head(git: Git) -> str:
    if head := git.find_commit("HEAD"):
        return head
    raise CcbertError("this branch has no commits yet; run the command again once it has.")


def _require_commit(repository: Repository, revision: str) -> str:
    if found := repository.git.find_commit(revision):
        return found
    if repository.cut_off:
        raise CcbertError(f"'{revision}' is not in this shallow clone; check the name, or run `git fetch --unshallow`.")
    raise CcbertError(f"unknown revision '{revision}'; give a commit or a range that `git log` accepts.")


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
    found = (git.find_commit(revision) for revision in dict.fromkeys(revisions) if revision.strip("0"))
    return list(dict.fromkeys(filter(None, found)))
