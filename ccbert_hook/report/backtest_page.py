"""The backtest as one HTML page that needs no other file and runs no script."""

import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from rich.console import Console
from rich.terminal_theme import TerminalTheme

from ccbert_hook.replay.backtest import Backtest
from ccbert_hook.replay.examples import Example
from ccbert_hook.report import backtest_wording as wording
from ccbert_hook.report.charts import chart
from ccbert_hook.report.printable import printable
from ccbert_hook.report.warning import render_warning
from ccbert_hook.report.wording import cite

_COLUMNS = 100
_DARK, _LIGHT = (12, 12, 12), (230, 230, 230)
_THEME = TerminalTheme(_DARK, _LIGHT, [_DARK, (255, 128, 120), (126, 220, 135), (240, 200, 90), *[_LIGHT] * 4])


def backtest_page(name: str, model: str, result: Backtest, notes: Sequence[str], examples: Iterable[Example]) -> str:
    verdict = wording.verdict(result)
    page = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    return page.substitute(
        name=_text(name),
        model=_text(model),
        word=verdict.word,
        verdict=_text(verdict.sentences),
        population=_text(" ".join([wording.population(result), *notes])),
        horizon=result.horizon_days,
        if_tested="" if result.cases else "hidden",
        figures=_table(wording.FIGURE_HEADINGS, wording.figure_rows(result)),
        kinds=_table(wording.KIND_HEADINGS, wording.kind_rows(result)),
        charts="".join(chart(curve, *pair) for curve, pair in result.curves.items()),
        examples="".join(map(_example, examples)),
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{row('th', headings)}{''.join(row('td', cells) for cells in rows)}</table>"


def _example(example: Example) -> str:
    commit, fix = example.replayed.commit, example.replayed.fix
    outcome = f"Blamed by {cite(fix.id, fix.subject)} on {wording.day(fix.time)}." if fix else "No fix blamed it."
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS, color_system="standard", no_color=False)
    render_warning(console, example.assessment)
    warning = console.export_html(theme=_THEME, inline_styles=True, code_format="{code}")
    about = f"{cite(commit.id, commit.subject)}, {wording.day(commit.time)}. {outcome}"
    return f"<h3>{_text(example.title)}</h3><p>{_text(about)}</p><pre>{warning}</pre>"


def _text(text: str) -> str:
    return escape(printable(text))
