"""Runs one scoring command on each device, and compares the times and the scores. Needs a CUDA GPU.

Usage: python benchmarks/devices.py scan HEAD~1000..HEAD
"""

import json
import sys

from timing import timed


def main(arguments: list[str]) -> None:
    print("| device | changes | hunks | seconds | largest difference in risk | levels that differ |")
    print("|---|---|---|---|---|---|")
    reference = None
    for device in ("cpu", "cuda", "auto"):
        run = timed([sys.executable, "-m", "ccbert_hook", *arguments, "--format=json", f"--device={device}"])
        changes = json.loads(run.output)["changes"]
        reference = reference or changes
        pairs = list(zip(changes, reference, strict=True))
        difference = max(abs((ours["risk"] or 0) - (theirs["risk"] or 0)) for ours, theirs in pairs)
        levels = sum(ours["level"] != theirs["level"] for ours, theirs in pairs)
        hunks = sum(len(change["hunks"]) for change in changes)
        print(f"| {device} | {len(changes):,} | {hunks:,} | {run.seconds:.1f} | {difference:.1e} | {levels} |")


if __name__ == "__main__":
    main(sys.argv[1:])
