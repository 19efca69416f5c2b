"""What the git that runs the hook is doing, and where: a merge, a cherry-pick, a rebase or an amend."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ccbert_hook.git.process import Git, GitError, ObjectReader

_CALLERS_SEARCHED = 8  # a hook manager puts a few processes between git and us


def merge_heads(git_dir: Path) -> list[str]:
    listing = git_dir / "MERGE_HEAD"
    return listing.read_text().split() if listing.is_file() else []


def picked_range(git: Git, git_dir: Path, objects: ObjectReader) -> tuple[str | None, str] | None:
    """The base and tip of commits that bring lines as a merge's other parent does, but will not be parents."""
    # REBASE_HEAD can outlive its rebase.
    is_rebasing = (git_dir / "rebase-merge").is_dir() or (git_dir / "rebase-apply").is_dir()
    for name in (b"CHERRY_PICK_HEAD", b"REBASE_HEAD") if is_rebasing else (b"CHERRY_PICK_HEAD",):
        if picked := objects.read(name):
            return git.find_commit(f"{picked.id}^"), picked.id
    if tip := _squashed_from_others(git, git_dir / "SQUASH_MSG"):
        with suppress(GitError):  # with no base, or with the tip gone, it is all scored
            return git.lines("merge-base", "HEAD", tip)[0], tip
    return None


def merged_by_git(git: Git, ours: bytes, base: bytes, theirs: bytes) -> bytes:
    """Our side wins a conflict, so that giving up its lines counts as the user's own edit."""
    if ours == base:
        return theirs
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        paths = [Path(scratch, str(number)) for number in range(3)]
        for path, content in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(content.replace(b"\0", b""))  # or git would call it binary
        return git.run("merge-file", "--stdout", "--ours", *map(str, paths))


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


def _squashed_from_others(git: Git, message: Path) -> str | None:
    """The tip of a `merge --squash`, unless the branch is all the user's own work."""
    if not message.is_file():
        return None
    squashed = re.findall(rb"(?m)^commit ([0-9a-f]{40,64}).*\n(?:Merge: .*\n)?Author: .*(<.*>)", message.read_bytes())
    if not squashed:
        return None
    user = git.run("var", "GIT_AUTHOR_IDENT").lower()
    return None if all(address.lower() in user for _, address in squashed) else squashed[0][0].decode()


def find_work_tree() -> Path | None:
    """Without git, which takes the folder that a hook has moved to for the top whenever it has set GIT_DIR."""
    if (named := os.environ.get("GIT_WORK_TREE", ".")) != ".":
        return Path(named).absolute()
    git_dir = Path(os.environ["GIT_DIR"]).resolve() if Path(os.environ.get("GIT_DIR", os.devnull)).is_dir() else None
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".git").exists() and git_dir in (None, _target(folder / ".git")):
            return folder
    return _target(git_dir / "gitdir").parent if git_dir and (git_dir / "gitdir").is_file() else None


def _target(link: Path) -> Path:
    """A linked worktree and its git directory name each other in files."""
    named = os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip() if link.is_file() else link.name
    return (link.parent / named).resolve()
