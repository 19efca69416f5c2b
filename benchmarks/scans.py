"""`scan` of a clone's newest commits, beside `bca vcs commit`, which takes one commit at a time."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from clones import HOOK, scratch_clone
from timing import Row, timed

_SIZES = {10: (7, 1.0), 1000: (1, 0.5)}  # commits -> runs, and the target


def rows(source: Path) -> Iterator[Row]:
    if not (bca := shutil.which("bca", path=Path(sys.executable).parent) or shutil.which("bca")):
        raise SystemExit("bca was not found; run `pip install big-code-analysis-cli`.")
    with scratch_clone(source) as clone:
        newest = timed(["git", "rev-list", "--topo-order", "HEAD"], clone).output.split()
        for size, (repeats, most) in _SIZES.items():
            span = f"{newest[min(size, len(newest) - 1)]}..HEAD"
            commits = timed(["git", "rev-list", span], clone).output.split()
            scan = [HOOK, "scan", span, "--format=json", "--device=cpu"]
            first = timed(scan, clone) if not (clone / ".git/ccbert").exists() else None
            scans, theirs = [], []
            for _ in range(repeats):
                scans.append(timed(scan, clone))
                theirs.append(sum(timed([bca, "vcs", "commit", commit], clone).seconds for commit in commits))
            work, note = f"`scan`, {len(commits):,} commits", f"{max(run.megabytes for run in scans):.0f} MB"
            yield Row(work, median(run.seconds for run in scans), "bca", median(theirs), most, note)
            if first:
                yield Row(f"{work}, first run", first.seconds, "bca", median(theirs), note="indexes all history")
