"""Which commits are new and which files differ, from git's listings."""

import os
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.process import Conversation, Git, GitError

_RAW = ("--raw", "-z", "--no-abbrev", "--ignore-submodules=none")
_COMMIT_FORMAT = "--format=%x01%H%x00%P%x00%ct%x00%s%x00%b"
_EDITED_RENAMES, _EXACT_RENAMES = ("-M", "-l1000"), ("-M100%",)
_COMMITS_PER_CALL = 256


class Entry(NamedTuple):
    """One file. A merge has an old side for each parent. An absent side has the id ""."""

    path: str
    status: str
    old_paths: tuple[str, ...]
    old_modes: tuple[str, ...]
    old_ids: tuple[str, ...]
    new_mode: str
    new_id: str
    picked: tuple[str, ...] = ()  # its ids before and after another's commits, which are being picked or squashed

    @property
    def is_merged(self) -> bool:
        return len(self.old_ids) > 1 or bool(self.picked)

    def with_parent(self, other: "Entry") -> "Entry":
        return self._replace(
            old_paths=self.old_paths + other.old_paths,
            old_modes=self.old_modes + other.old_modes,
            old_ids=self.old_ids + other.old_ids,
        )


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    parents: list[str]
    time: int
    subject: str
    body: str
    entries: list[Entry] = field(default_factory=list)


def list_staged(git: Git, base: str) -> list[Entry]:
    """Without -r, git 2.56 lists a sparse index's changed folders in place of their files."""
    return _entries(_run_diff(git, "diff-index", "-r", "--cached", "--ita-invisible-in-index", base, "--"))


def list_between(git: Git, base: str, tip: str) -> list[Entry]:
    return _entries(_run_diff(git, "diff-tree", "-r", base, tip, "--"))


def list_without_renames(git: Git, base: str, tip: str) -> list[Entry]:
    """It reads no blob."""
    return _entries(git.run("diff-tree", *_RAW, "-r", "--no-renames", base, tip, "--"))


def list_commits(git: Git, commit_ids: Sequence[str], edited_renames: bool = True) -> Iterator[Commit]:
    """The commits in the order given. A merge lists only the files that differ from every parent."""
    args = ("--stdin", "-r", "-c", "--combined-all-paths", "--root", "--always", "--encoding=UTF-8", _COMMIT_FORMAT)
    renames = _EDITED_RENAMES if edited_renames else _EXACT_RENAMES
    for first in range(0, len(commit_ids), _COMMITS_PER_CALL):
        batch = commit_ids[first : first + _COMMITS_PER_CALL]
        try:
            output = git.run("diff-tree", *_RAW, *renames, *args, stdin=_one_per_line(batch))
        except GitError:  # one at a time, so that a commit's renames do not depend on its neighbours' blobs
            output = b"".join(_run_diff(git, "diff-tree", *args, stdin=_one_per_line([one])) for one in batch)
        yield from _commits(output)


def list_without_files(git: Git, commit_ids: Sequence[str]) -> list[tuple[Commit, bool]]:
    """Each commit, and whether the clone has its tree. Works where `list_commits` cannot, as in a treeless clone."""
    options = ("--no-walk=unsorted", "--objects", "--filter=tree:1", "--missing=print", "--format=>%H %T %ct %P")
    rows = (
        git.run("rev-list", *options, "--stdin", stdin=_one_per_line(commit_ids)).decode(errors="replace").split("\n")
    )
    absent = {row[1:] for row in rows if row.startswith("?")}
    return [
        (Commit(commit_id, parents, int(time), "", ""), tree not in absent)
        for commit_id, tree, time, *parents in (row[1:].split() for row in rows if row.startswith(">"))
    ]


def _one_per_line(commit_ids: Sequence[str]) -> bytes:
    return "".join(f"{commit_id}\n" for commit_id in commit_ids).encode()


def _run_diff(git: Git, command: str, *args: str, stdin: bytes = b"") -> bytes:
    try:
        return git.run(command, *_RAW, *_EDITED_RENAMES, *args, stdin=stdin)
    except GitError:  # finding edited renames reads blobs, which a partial clone may lack
        return git.run(command, *_RAW, *_EXACT_RENAMES, *args, stdin=stdin)


def _commits(output: bytes) -> list[Commit]:
    commits: list[Commit] = []
    fields = iter(output.split(b"\0"))
    for raw in fields:
        head = raw.lstrip(b"\n")
        if head.startswith(b"\x01"):
            parents, time, subject, body = (next(fields).decode(errors="replace") for _ in range(4))
            commits.append(Commit(head[1:].decode(), parents.split(), int(time or 0), subject, body))
        elif head:
            commits[-1].entries.append(_entry(head, fields))
    return commits


def _entries(output: bytes) -> list[Entry]:
    fields = iter(output.split(b"\0"))
    return [_entry(head, fields) for head in fields if head]


def _entry(head: bytes, fields: Iterator[bytes]) -> Entry:
    *columns, status = head.lstrip(b":").decode().split()
    sides = len(columns) // 2
    modes = columns[:sides]
    ids = [object_id if object_id.strip("0") else "" for object_id in columns[sides:]]
    paths = [os.fsdecode(next(fields)) for _ in range(sides if sides > 2 or status[0] == "R" else 1)]
    return Entry(
        paths[-1], status[0], tuple(paths[: sides - 1]), tuple(modes[:-1]), tuple(ids[:-1]), modes[-1], ids[-1]
    )


class TooFarError(Exception):
    """There is more history to read than the caller has time for."""


def unknown_commits(
    git: Git, tips: Sequence[str], known: Container[str], limit: int | None = None
) -> tuple[list[str], list[str]]:
    """Those of the tips' history, each after its parents; and the known ones that they descend from."""
    boundary = [tip for tip in tips if tip in known]
    awaited = set(tips).difference(boundary)
    parents: dict[str, list[str]] = {}
    if awaited:
        with closing(Conversation(git, "rev-list", "--parents", *awaited, "--")) as walk:
            for walked, row in enumerate(walk.answers):
                if walked == limit:
                    raise TooFarError
                commit_id, *its_parents = row.decode().split()
                if commit_id in awaited:
                    awaited.remove(commit_id)
                    parents[commit_id] = its_parents
                    for parent in its_parents:
                        if parent in known:
                            boundary.append(parent)
                        elif parent not in parents:
                            awaited.add(parent)
                if not awaited:
                    break
    if awaited:
        raise CcbertError(f"git cannot read the history at {min(awaited)[:12]}; run `git fsck` to see what it lacks.")
    return _parents_first(tips, parents), list(dict.fromkeys(boundary))


def _parents_first(tips: Sequence[str], parents: dict[str, list[str]]) -> list[str]:
    """Depth first, so that a branch stays in one piece."""
    ordered: dict[str, None] = {}
    stack = [tip for tip in tips if tip in parents]
    while stack:
        waiting = next((one for one in parents[stack[-1]] if one in parents and one not in ordered), None)
        if waiting:
            stack.append(waiting)
        else:
            ordered[stack.pop()] = None
    return list(ordered)
