"""A run's figures, as JSON lines in a file and as progress on the terminal."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ccbert_hook.storage import write_atomically
from model_training import processes
from model_training.checkpoint import Progress

_NAME = "log.jsonl"


class Log:
    def __init__(self, run: Path, resumed_at_step: int, device: str, is_quiet: bool) -> None:
        """Drops what a killed run logged after its last checkpoint, since those steps are taken again."""
        self._is_quiet = is_quiet
        self._path = path = run / _NAME
        processor = torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()}-thread CPU"
        self._hardware = f"{processes.count()} x {processor}"
        if processes.is_first() and path.exists():
            whole_rows = path.read_bytes().split(b"\n")[:-1]
            kept = [row + b"\n" for row in whole_rows if json.loads(row)["step"] <= resumed_at_step]
            write_atomically(path, b"".join(kept))

    def add(self, progress: Progress, share_done: float, figures: dict[str, float]) -> None:
        if not processes.is_first():
            return
        row = {"step": progress.step, "units": progress.units, "seconds": round(progress.seconds, 1), **figures}
        with self._path.open("a") as log:
            log.write(json.dumps(row | {"hardware": self._hardware}) + "\n")
        if self._is_quiet:
            return
        done = min(share_done, 1)
        left = progress.seconds * (1 - done) / max(done, 1e-9)
        listed = " ".join(f"{name.replace('validation_', 'val_')}={value:.4f}" for name, value in figures.items())
        speed = progress.units / progress.seconds if progress.seconds else 0
        print(f"{done:4.0%} step {progress.step}, {speed:,.0f} units/s, {left:.0f} s left: {listed}", file=sys.stderr)


def rows_of(run: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, (run / _NAME).read_bytes().splitlines()))


def cost_of(runs: Sequence[Path]) -> str:
    """Of finished runs together, without their validation."""
    last_rows = [rows_of(run)[-1] for run in runs]
    steps, units, seconds = (sum(row[key] for row in last_rows) for key in ("step", "units", "seconds"))
    return f"{steps:,} steps, {units / 1e6:,.1f}M units, {seconds / 60:,.1f} minutes on {last_rows[0]['hardware']}"
