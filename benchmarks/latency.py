"""Time and peak memory on a clone's real commits, beside `python -c "import torch"`. For Linux.

Usage: python benchmarks/latency.py CLONE
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from clones import HOOK, scratch_clone
from timing import Run, timed

COMMITS_PER_CASE = 20
CASES: dict[str, Callable[[dict[str, Any]], bool]] = {
    "no source": lambda change: not change["hunks"] and change["skipped"],
    "3 hunks": lambda change: len(change["hunks"]) == 3,
    "3 hunks, warned": lambda change: len(change["hunks"]) == 3 and change["level"] != "low",
    "20 to 100 hunks": lambda change: 20 <= len(change["hunks"]) <= 100,
}


def main(source: Path) -> None:
    with scratch_clone(source) as clone:
        timed([HOOK, "learn"], clone)
        newest = timed(["git", "rev-list", "--topo-order", "HEAD"], clone).output.split()
        ordinary = set(timed(["git", "rev-list", "--min-parents=1", "--max-parents=1", "HEAD"], clone).output.split())
        rows: dict[str, list[Run]] = {"import torch": []}
        for size, repeats in ((10, 9), (100, 3), (1000, 1)):
            span = f"{newest[min(size, len(newest) - 1)]}..HEAD"
            scans = [timed([HOOK, "scan", span, "--format=json", "--device=cpu"], clone) for _ in range(repeats)]
            scanned = json.loads(scans[0].output)["changes"]
            rows[f"scan, {len(scanned):,} commits, {sum(len(change['hunks']) for change in scanned):,} hunks"] = scans
        changes = json.loads(timed([HOOK, "scan", f"{newest[-1]}..HEAD", "--format=json"], clone).output)["changes"]
        for case, matches in CASES.items():
            commits = [change["id"] for change in changes if change["id"] in ordinary and matches(change)]
            rows[f"check, {case}"] = [_check(clone, commit) for commit in commits[:COMMITS_PER_CASE]]
            rows["import torch"] += [timed([sys.executable, "-c", "import torch"]) for _ in range(3)]
    baseline = median(run.seconds for run in rows["import torch"])
    print("| work | runs | median s | slowest s | median / `import torch` | peak MB |\n|---|---|---|---|---|---|")
    for name, runs in rows.items():
        if seconds := [run.seconds for run in runs]:
            times = f"{median(seconds):.3f} | {max(seconds):.3f} | {median(seconds) / baseline:.2f}"
            print(f"| {name} | {len(runs)} | {times} | {max(run.megabytes for run in runs):.0f} |")


def _check(clone: Path, commit: str) -> Run:
    timed(["git", "update-ref", "--no-deref", "HEAD", f"{commit}~1"], clone)
    timed(["git", "read-tree", commit], clone)
    return timed([HOOK, "check"], clone)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
