"""`scan`, `learn` and `corpus` on a clone's whole history, beside its first tenth."""

import sys
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from clones import HOOK, scratch_clone
from timing import Row, Run, timed


def rows(source: Path) -> Iterator[Row]:
    def commits_up_to(tip: str) -> int:
        return int(timed(["git", "rev-list", "--count", tip], source).output)

    mainline = timed(["git", "rev-list", "--first-parent", "--reverse", "HEAD"], source).output.split()
    tips = mainline[bisect_left(mainline, commits_up_to("HEAD") / 10, key=commits_up_to)], mainline[-1]
    (few, many), (small, large) = map(commits_up_to, tips), (_runs(source, mainline[0], tip) for tip in tips)
    for command, run in large.items():
        note = f"{run.megabytes:.0f} MB against {small[command].megabytes:.0f}"
        yield Row(f"`{command}`, {many:,} commits", run.seconds, f"the first {few:,}", small[command].seconds, 12, note)


def _runs(source: Path, root: str, tip: str) -> dict[str, Run]:
    with scratch_clone(source) as clone:
        timed(["git", "update-ref", "--no-deref", "HEAD", tip], clone)
        return {
            "learn": timed([HOOK, "learn", "--device=cpu"], clone),
            "scan": timed([HOOK, "scan", f"{root}..HEAD", "--device=cpu"], clone),
            "corpus": timed([sys.executable, "-m", "model_training", "corpus", clone, "--out", clone / ".git/corpus"]),
        }
