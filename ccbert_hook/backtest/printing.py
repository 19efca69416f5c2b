"""What `backtest` and `learn` print."""

import json
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ccbert_hook.backtest import wording
from ccbert_hook.backtest.comparison import Backtest
from ccbert_hook.policy.levels import MIN_BUGGY, MIN_COMMITS, SCORED_LEVELS, Levels, Sample
from ccbert_hook.report.json_report import SCHEMA
from ccbert_hook.results import Level
from ccbert_hook.text import count, percent, printable


def print_backtest(result: Backtest, notes: Sequence[str]) -> None:
    console = Console(highlight=False)
    console.print(Text(wording.population(result)))
    for headings, rows in (
        (wording.FIGURE_HEADINGS, wording.figure_rows(result)),
        (wording.KIND_HEADINGS, wording.kind_rows(result)),
    ):
        table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in rows:
            table.add_row(*map(Text, row))
        if rows:
            console.print("", table)
    console.print("", Text.assemble(("Verdict: ", "bold"), wording.verdict(result).sentences), sep="\n")
    for note in notes:
        console.print(Text(printable(note)))


def backtest_json(model: str, result: Backtest, notes: Sequence[str]) -> str:
    word, sentences = wording.verdict(result)
    report = {
        "schema": SCHEMA,
        "model": model,
        "horizon_days": result.horizon_days,
        "commits": len(result.cases),
        "buggy": result.buggy,
        "verdict": word,
        "message": sentences,
        "notes": list(map(printable, notes)),
        "figures": {name: _named(comparison) for name, comparison in result.figures.items()},
        "findings": {kind: _named(figures) for kind, figures in result.kinds.items()},
    }
    return json.dumps(report, indent=2)


def _named(value: Any) -> Any:
    return {name: _named(part) for name, part in value._asdict().items()} if hasattr(value, "_asdict") else value


def print_levels(sample: Sample, levels: Levels | None) -> None:
    scored = count(len(sample.recent), "commit")
    if not levels:
        print(f"Kept the shipped levels: source changed in only {scored}, and setting levels takes {MIN_COMMITS}.")
        return
    print(f"Set the levels from the newest {scored} that changed source:")
    steps = levels.steps(sample.recent)
    starts = {Level.HIGH: levels.high, Level.ELEVATED: levels.elevated}
    for step, level in reversed(list(enumerate(SCORED_LEVELS))):
        start = f"risk from {starts[level]:.1%}" if starts.get(level, 2) <= 1 else ""
        rate = levels.rates.get(level)
        measured = f"{percent(rate.buggy / rate.commits):>4} of {rate.commits:,} needed a fix" if rate else ""
        print(f"  {level:<9} {(steps == step).mean():5.1%} of commits  {start:<16} {measured}".rstrip())
    buggy, days = int(sample.buggy.sum()), count(sample.horizon_days, "day")
    labels = f"{buggy:,} of {count(len(sample.buggy), 'commit')} older than {days} needed a fix in that time"
    if buggy < MIN_BUGGY:
        print(
            f"Too few labels to measure rates, so warnings give the shipped ones:\n{labels}, and it takes {MIN_BUGGY}."
        )
    else:
        print(f"In all, {labels}.")
