"""How often `ccbert-hook scan` warns or gives a finding, with default settings, in a clone's newest commits.

Usage: python benchmarks/quietness.py CLONE...
"""

import json
import sys
from pathlib import Path
from statistics import mean

from clones import HOOK, scratch_clone
from timing import timed

COMMITS = 600


def main(sources: list[Path]) -> None:
    print("| repository | commits | scored | of all | of those scored |\n|---|---|---|---|---|")
    shares = []
    for source in sources:
        with scratch_clone(source) as clone:
            report = timed([HOOK, "scan", f"HEAD~{COMMITS}..HEAD", "--format=json"], clone).output
        changes = json.loads(report)["changes"]
        scored = [change for change in changes if change["risk"] is not None]
        loud = sum(
            change["level"] != "low" or any(holder["findings"] for holder in (change, *change["hunks"]))
            for change in scored
        )
        shares.append((loud / len(changes), loud / len(scored)))
        row = f"{len(changes):,} | {len(scored):,} | {shares[-1][0]:.1%} | {shares[-1][1]:.1%}"
        print(f"| {source.name} | {row} |", flush=True)
    print(f"| mean | | | {' | '.join(f'{mean(column):.1%}' for column in zip(*shares, strict=True))} |")


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
