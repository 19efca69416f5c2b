"""Times processes and calls, and prints the results."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def timed(command: Sequence[str | Path], folder: Path | None = None) -> Run:
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:4]} failed")
    return Run(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6, output)


class Row(NamedTuple):
    """One line of the speed table."""

    work: str
    seconds: float
    yardstick: str
    yardstick_seconds: float
    most: float | None = None  # the target for their ratio
    note: str = ""

    def __str__(self) -> str:
        ratio = self.seconds / self.yardstick_seconds
        verdict = f"{self.most:.3g}: {'met' if ratio <= self.most else 'missed'}" if self.most else ""
        times = f"{self.seconds:.3g} | {self.yardstick} | {self.yardstick_seconds:.3g}"
        return f"| {self.work} | {times} | {ratio:.3g} | {verdict} | {self.note} |"


def print_table(rows: Iterable[Row]) -> None:
    print("| work | s | against | s | ratio | target | note |\n|---|---|---|---|---|---|---|")
    for row in rows:
        print(row, flush=True)


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
