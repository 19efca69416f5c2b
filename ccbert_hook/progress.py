"""A progress bar for scoring that turns out to be long."""

import sys
import time
from collections.abc import Iterator

_SECONDS_BEFORE_SHOWING = 0.5


def with_progress[Item](items: Iterator[Item], total: int | None, label: str = "Scoring") -> Iterator[Item]:
    started = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if done != total and time.monotonic() - started > _SECONDS_BEFORE_SHOWING and sys.stderr.isatty():
            yield from _with_bar(items, done, total, label)
            return


def _with_bar[Item](items: Iterator[Item], done: int, total: int | None, label: str) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # A report bound for the same terminal must be printed above the bar; one bound for a file must be left alone.
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=total, completed=done)
        for item in items:
            yield item
            bar.advance(task)
