"""`ccbert-hook backtest` on several clones, with the findings pooled.

Usage: python benchmarks/backtests.py CLONE...
"""

import json
import sys
from pathlib import Path
from typing import Any

from clones import HOOK, scratch_clone
from timing import timed

FIGURES = {
    "warned": ".1%",
    "precision": ".0%",
    "recall": ".0%",
    "auc": ".3f",
    "recall_by_lines": ".0%",
    "rate_calibration_error": ".1%",
}


def main(sources: list[Path]) -> None:
    print(f"| repository | commits | buggy | {' | '.join(FIGURES)} | verdict |\n{'|---' * (len(FIGURES) + 4)}|")
    reports = []
    for source in sources:
        with scratch_clone(source) as clone:
            reports.append(report := json.loads(timed([HOOK, "backtest", "--format=json"], clone).output))
        size = f"{report['commits']:,} | {report['buggy'] / report['commits']:.1%}"
        print(f"| {source.name} | {size} | {_figures([report])} | {report['verdict']} |", flush=True)
    print(f"| mean | | | {_figures(reports)} | |")

    print("\n| finding | commits | per 100 | buggy | against all | against same size |\n|---|---|---|---|---|---|")
    for kind in reports[0]["findings"]:
        found = [report["findings"][kind] for report in reports]
        commits, buggy, same_size = (
            sum(one[key] for one in found) for key in ("commits", "buggy", "buggy_at_same_size")
        )
        of_all = sum(one["commits"] * of["buggy"] / of["commits"] for one, of in zip(found, reports, strict=True))
        per_100 = 100 * commits / sum(report["commits"] for report in reports)
        lifts = f"{buggy / of_all:.1f}x | {buggy / same_size:.1f}x" if same_size else "- | -"
        print(f"| {kind} | {commits:,} | {per_100:.2f} | {buggy} | {lifts} |")


def _figures(reports: list[Any]) -> str:
    """Each is the model's, then that of lines added."""

    def mean(name: str, scorer: str) -> str:
        values = [estimate["value"] for report in reports if (estimate := report["figures"][name][scorer])]
        return format(sum(values) / len(values), FIGURES[name]) if values else "-"

    return " | ".join(f"{mean(name, 'model')} / {mean(name, 'lines_added')}" for name in FIGURES)


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
