"""What history costs: indexing beside `git log -p`, and a commit with it beside one without. For Linux.

Usage: python benchmarks/history.py CLONE...
"""

import re
import sys
import time
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, PIPE, Popen, run

from clones import HOOK, scratch_clone
from timing import timed

COMMITS_CHECKED = 60


def main(sources: list[Path]) -> None:
    print("| repository | commits | `git log -p` s | index s | ratio | peak MB | file MB | commit ms, median | 90th |")
    print("|---|---|---|---|---|---|---|---|---|")
    for source in sources:
        with scratch_clone(source) as clone:
            commits = int(timed(["git", "rev-list", "--count", "HEAD"], clone).output)
            log_seconds, (seconds, megabytes) = _log_seconds(clone), _index(clone)
            size = sum(path.stat().st_size for path in (clone / ".git/ccbert").iterdir()) / 1e6
        with scratch_clone(source) as clone:
            added = sorted(_added_milliseconds(clone))
        times = f"{log_seconds:.1f} | {seconds:.1f} | {seconds / log_seconds:.1f} | {megabytes:.0f} | {size:.0f}"
        per_commit = f"{median(added):.0f} | {added[len(added) * 9 // 10]:.0f}"
        print(f"| {source.name} | {commits:,} | {times} | {per_commit} |", flush=True)


def _log_seconds(clone: Path) -> float:
    """A blob that the clone lacks stops git, so such a clone is read in pieces."""
    commit_ids = timed(["git", "rev-list", "HEAD"], clone).output.split()
    started = time.perf_counter()
    if run(["git", "log", "-p"], cwd=clone, stdout=DEVNULL, stderr=DEVNULL).returncode == 0:
        return time.perf_counter() - started
    started = time.perf_counter()
    for first in range(0, len(commit_ids), 200):
        run(
            ["git", "log", "-p", "--no-walk", *commit_ids[first : first + 200]],
            cwd=clone,
            stdout=DEVNULL,
            stderr=DEVNULL,
        )
    return time.perf_counter() - started


def _index(clone: Path) -> tuple[float, float]:
    """Seconds, and the peak of the memory that all its processes hold, git's among them. Shared pages count once."""
    started, peak = time.perf_counter(), 0.0
    with Popen([HOOK, "learn", "--index-only"], cwd=clone, stdout=PIPE) as process:
        while process.poll() is None:
            peak = max(peak, _megabytes(process.pid))
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit("learn failed")
    return time.perf_counter() - started, peak


def _megabytes(pid: int) -> float:
    try:
        kilobytes = sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())))
        children = [
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        ]
    except OSError:  # it has just ended
        return 0
    return kilobytes * 1024 / 1e6 + sum(_megabytes(int(child)) for child in children)


def _added_milliseconds(clone: Path) -> list[float]:
    """Makes the newest commits again in turn, so each check must first index the commit before it."""
    commit_ids = timed(["git", "rev-list", "--first-parent", f"-{COMMITS_CHECKED}", "HEAD"], clone).output.split()[::-1]
    timed(["git", "update-ref", "--no-deref", "HEAD", f"{commit_ids[0]}~2"], clone)
    timed([HOOK, "learn"], clone)
    added = []
    for commit in commit_ids:
        timed(["git", "update-ref", "--no-deref", "HEAD", f"{commit}~1"], clone)
        timed(["git", "read-tree", commit], clone)
        before, check, after = (
            timed([HOOK, "check", *flags], clone) for flags in (["--no-history"], [], ["--no-history"])
        )
        if "nothing to score" not in check.output:
            added.append(1000 * (check.seconds - (before.seconds + after.seconds) / 2))
        if "history limited" in check.output:  # the background indexer must not run into the next timing
            timed([HOOK, "scan", "HEAD"], clone)
            time.sleep(1)
    return added


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
