"""`check` on a clone's real commits, staged one by one, beside `python -c "import torch"`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from clones import HOOK, scratch_clone
from timing import Row, Run, timed

_CHECKS, _LARGE_CHECKS, _COMMITS_SEARCHED = 20, 5, 1000
_CROWD = 20_000
_CASES: dict[str, tuple[Callable[[Any], object], float | None]] = {
    "no source": (lambda change: not change["hunks"] and change["skipped"], 0.05),
    "3 hunks": (lambda change: len(change["hunks"]) == 3, 0.2),
    "3 hunks, warned": (lambda change: len(change["hunks"]) == 3 and change["level"] != "low", None),
}


def rows(source: Path) -> Iterator[Row]:
    with scratch_clone(source) as clone:
        timed([HOOK, "learn"], clone)
        mainline = timed(["git", "rev-list", "--first-parent", f"-{_COMMITS_SEARCHED}", "HEAD"], clone).output.split()
        span = f"{mainline[-1]}..HEAD"
        ordinary = set(timed(["git", "rev-list", "--no-merges", span], clone).output.split())
        changes = json.loads(timed([HOOK, "scan", span, "--format=json"], clone).output)["changes"]
        for case, (matches, most) in _CASES.items():
            commits = [change["id"] for change in changes if change["id"] in ordinary and matches(change)]
            yield from _row(clone, case, [(f"{commit}~1", commit) for commit in commits[:_CHECKS]], most)
        yield from _row(clone, "100 hunks", list(islice(_large_changes(clone, mainline), _LARGE_CHECKS)), 0.6)
        three = [change["id"] for change in changes if change["id"] in ordinary and len(change["hunks"]) == 3]
        yield from _row(clone, f"3 hunks, among {_CROWD:,} files", list(_crowded(clone, three[:_CHECKS])), 0.2)


def _crowded(clone: Path, commits: list[str]) -> Iterator[tuple[str, str]]:
    """The same changes, in trees that also hold copies of all the source, so that every name is in many files."""
    from ccbert_hook.git.classify import language_of, reason_by_name
    from ccbert_hook.git.process import Git

    git = Git(
        clone, {f"GIT_{who}_{what}": "benchmark" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    )
    listed = [row.partition("\t")[::2] for row in git.lines("ls-tree", "-r", commits[0])]
    source = [(entry, path) for entry, path in listed if language_of(path, b"") and not reason_by_name(path)]
    copies = "".join(f"{entry}\tcopy{n}/{path}\n" for n in range(_CROWD // len(source) + 1) for entry, path in source)

    def crowded(commit: str, parent: str) -> str:
        git.run("read-tree", commit)
        git.run("update-index", "--index-info", stdin=copies.encode())
        return git.lines("commit-tree", "-m", "Copy", "-p", parent, *git.lines("write-tree", "--missing-ok"))[0]

    tip = commits[0]
    for commit in commits:
        base = crowded(f"{commit}~1", tip)
        tip = crowded(commit, base)
        timed([HOOK, "scan", tip], clone)  # which indexes it, as the background would have
        yield base, tip


def _large_changes(clone: Path, mainline: list[str]) -> Iterator[tuple[str, str]]:
    """Runs of commits that together change 90 to 110 hunks."""
    from ccbert_hook.git.repository import Repository  # late: a child's peak memory starts from this process's

    tip = mainline[0]
    with closing(Repository(clone)) as repository:
        for base in mainline[2::2]:
            if (hunks := sum(len(file.hunks) for file in repository.between(base, tip, "").files)) >= 90:
                if hunks <= 110:
                    yield base, tip
                tip = base


def _row(clone: Path, case: str, changes: list[tuple[str, str]], most: float | None) -> Iterator[Row]:
    checks: list[Run] = []
    imports: list[Run] = []
    for number, (base, tip) in enumerate(changes):
        timed(["git", "update-ref", "--no-deref", "HEAD", base], clone)
        timed(["git", "read-tree", tip], clone)
        checks.append(timed([HOOK, "check"], clone))
        if number % 2 == 0:
            imports.append(timed([sys.executable, "-c", "import torch"]))
    if checks:
        ours, theirs = (median(run.seconds for run in runs) for runs in (checks, imports))
        note = f"slowest {max(run.seconds for run in checks):.2f} s, {max(run.megabytes for run in checks):.0f} MB"
        yield Row(f"`check`, {case}", ours, "`import torch`", theirs, most, note)
