"""The commits whose lines an unfinished merge, cherry-pick or rebase has staged."""

import re
from pathlib import Path

from ccbert_hook.git.objects import ObjectReader
from ccbert_hook.git.process import Git


def merge_heads(git_dir: Path) -> list[str]:
    listing = git_dir / "MERGE_HEAD"
    return listing.read_text().split() if listing.is_file() else []


def picked_commits(git: Git, git_dir: Path, objects: ObjectReader) -> list[str]:
    """These bring lines as a merge's other parent does, but will not be parents."""
    # REBASE_HEAD can outlive its rebase.
    is_rebasing = (git_dir / "rebase-merge").is_dir() or (git_dir / "rebase-apply").is_dir()
    for name in (b"CHERRY_PICK_HEAD", b"REBASE_HEAD") if is_rebasing else (b"CHERRY_PICK_HEAD",):
        if picked := objects.read(name):
            return [picked.id]
    return _squashed_from_others(git, git_dir / "SQUASH_MSG")


def _squashed_from_others(git: Git, message: Path) -> list[str]:
    """The tip of a `merge --squash`, unless the branch is all the user's own work."""
    if not message.is_file():
        return []
    squashed = re.findall(rb"(?m)^commit ([0-9a-f]{40,64}).*\n(?:Merge: .*\n)?Author: .*(<.*>)", message.read_bytes())
    if not squashed:
        return []
    user = git.run("var", "GIT_AUTHOR_IDENT").lower()
    return [] if all(address.lower() in user for _, address in squashed) else [squashed[0][0].decode()]
