"""The backtest as one HTML page that needs no other file and runs no script."""

import io
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template

from rich.console import Console
from rich.terminal_theme import TerminalTheme

from ccbert_hook.backtest import wording
from ccbert_hook.backtest.charts import chart
from ccbert_hook.backtest.comparison import Backtest, Case
from ccbert_hook.backtest.replay import Replay
from ccbert_hook.findings import KINDS
from ccbert_hook.report.warning import render_warning
from ccbert_hook.results import Assessment
from ccbert_hook.text import cite, printable

_COLUMNS = 100
_DARK, _LIGHT = (12, 12, 12), (230, 230, 230)
_THEME = TerminalTheme(_DARK, _LIGHT, [_DARK, (255, 128, 120), (126, 220, 135), (240, 200, 90), *[_LIGHT] * 4])


def backtest_page(name: str, model: str, result: Backtest, notes: Sequence[str], replay: Replay) -> str:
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
        examples="".join(_examples(result, replay)),
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{row('th', headings)}{''.join(row('td', cells) for cells in rows)}</table>"


def _examples(result: Backtest, replay: Replay) -> Iterator[str]:
    """The newest warning of each sort, so that none is picked for its looks."""
    risky = [case for case in result.cases if case.step]
    sorts = {
        "A warning that came true": [case for case in risky if case.fix],
        "A warning that did not": [case for case in risky if not case.fix],
        **{f"With {kind.name}": [case for case in result.cases if kind in case.kinds] for kind in KINDS},
    }
    shown = set()
    for title, cases in sorts.items():
        if case := next((case for case in reversed(cases) if case.row not in shown), None):
            shown.add(case.row)
            yield _example(title, case, replay.assessment(case.row, case.levels))


def _example(title: str, case: Case, assessment: Assessment) -> str:
    commit, fix = case.commit, case.fix
    outcome = f"Blamed by {cite(fix.id, fix.subject)} on {wording.day(fix.time)}." if fix else "No fix blamed it."
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS, color_system="standard", no_color=False)
    render_warning(console, assessment)
    warning = console.export_html(theme=_THEME, inline_styles=True, code_format="{code}")
    about = f"{cite(commit.id, commit.subject)}, {wording.day(commit.time)}. {outcome}"
    return f"<h3>{_text(title)}</h3><p>{_text(about)}</p><pre>{warning}</pre>"


def _text(text: str) -> str:
    return escape(printable(text))
