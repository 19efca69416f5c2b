"""The backtest as text and as JSON."""

import json
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ccbert_hook.replay.backtest import Backtest
from ccbert_hook.report import backtest_wording as wording
from ccbert_hook.report.json_report import SCHEMA
from ccbert_hook.report.printable import printable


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
