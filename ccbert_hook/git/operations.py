"""What git is in the middle of: a merge, a cherry-pick, a rebase or an amend."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ccbert_hook.git.process import Git, ObjectReader

_CALLERS_SEARCHED = 8  # a hook manager puts a few processes between git and us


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


def is_amending() -> bool:
    """Only git's command line tells, so this is False where there is no /proc."""
    caller = os.getppid()
    with suppress(OSError):
        for _ in range(_CALLERS_SEARCHED):
            program, *arguments = Path(f"/proc/{caller}/cmdline").read_bytes().split(b"\0")
            if program.rpartition(b"/")[2] == b"git":
                return b"--amend" in arguments
            caller = int(Path(f"/proc/{caller}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return False


def _squashed_from_others(git: Git, message: Path) -> list[str]:
    """The tip of a `merge --squash`, unless the branch is all the user's own work."""
    if not message.is_file():
        return []
    squashed = re.findall(rb"(?m)^commit ([0-9a-f]{40,64}).*\n(?:Merge: .*\n)?Author: .*(<.*>)", message.read_bytes())
    if not squashed:
        return []
    user = git.run("var", "GIT_AUTHOR_IDENT").lower()
    return [] if all(address.lower() in user for _, address in squashed) else [squashed[0][0].decode()]
