"""The speed table: every time beside a yardstick from the same run. For Linux.

Usage: python benchmarks/speed.py CLONE [PART...]    (needs torch, and bca from big-code-analysis-cli)
"""

import sys
from importlib import import_module
from pathlib import Path

from timing import print_table

# Those that import torch come last, and late: a child's peak memory starts from that of its parent.
PARTS = ("checks", "scans", "scaling", "encoders", "gpu")

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        raise SystemExit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
    clone, parts = Path(sys.argv[1]).resolve(), sys.argv[2:] or PARTS
    print_table(row for part in PARTS if part in parts for row in import_module(part).rows(clone))
