"""The backtest as one HTML page that needs no other file and runs no script."""

import io
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.terminal_theme import TerminalTheme

from ccbert_hook.backtest import wording
from ccbert_hook.backtest.comparison import Backtest, Case
from ccbert_hook.backtest.metrics import Curve
from ccbert_hook.backtest.replay import Replay
from ccbert_hook.findings.kinds import KINDS
from ccbert_hook.report.warning import render_warning
from ccbert_hook.results import Assessment
from ccbert_hook.text import cite, printable

_COLUMNS = 100
_DARK, _LIGHT = (12, 12, 12), (230, 230, 230)
_THEME = TerminalTheme(_DARK, _LIGHT, [_DARK, (255, 128, 120), (126, 220, 135), (240, 200, 90), *[_LIGHT] * 4])
_SIDE, _LEFT, _TOP = 240, 52, 10
_MAX_POINTS = 300
_TICKS = 5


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
        charts="".join(_chart(curve, *pair) for curve, pair in result.curves.items()),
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


class _Chart(NamedTuple):
    title: str
    across: str
    up: str
    is_calibration: bool = False


_CHARTS = {
    "commits": _Chart("Reading the riskiest commits first", "commits read", "buggy commits found"),
    "lines": _Chart("Reading the most risk per line first", "added lines read", "buggy commits found"),
    "roc": _Chart("ROC curve", "clean commits flagged", "buggy commits flagged"),
    "calibration": _Chart("Calibration of risk", "forecast", "needed a fix", is_calibration=True),
}


def _chart(name: str, model: Curve, lines_added: Curve) -> str:
    title, across, up, is_calibration = _CHARTS[name]
    top = float(np.ceil(np.concatenate([*model, *lines_added]).max() * 10) / 10) if is_calibration else 1.0
    bottom, right = _TOP + _SIDE, _LEFT + _SIDE
    parts = []
    for share in np.linspace(0, 1, _TICKS + 1):
        x, y = _LEFT + share * _SIDE, bottom - share * _SIDE
        parts += [
            f'<path class="grid" d="M{x:.0f} {_TOP}V{bottom}M{_LEFT} {y:.0f}H{right}"/>',
            f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{share * top:.0%}</text>',
            f'<text x="{_LEFT - 5}" y="{y + 4:.0f}" text-anchor="end">{share * top:.0%}</text>',
        ]
    parts += [
        f'<path class="diagonal" d="M{_LEFT} {bottom}L{right} {_TOP}"/>',
        f'<text x="{_LEFT + _SIDE // 2}" y="{bottom + 34}" text-anchor="middle">{across}</text>',
        f'<text transform="translate(11 {_TOP + _SIDE // 2}) rotate(-90)" text-anchor="middle">{up}</text>',
    ]
    for series, (xs, ys) in (("size", lines_added), ("model", model)):
        kept = np.linspace(0, len(xs) - 1, min(len(xs), _MAX_POINTS)).round().astype(int)
        points = [(_LEFT + xs[at] / top * _SIDE, bottom - ys[at] / top * _SIDE) for at in kept]
        parts.append(f'<polyline class="{series}" points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}"/>')
        parts += [f'<circle class="{series}" cx="{x:.1f}" cy="{y:.1f}" r="2"/>' for x, y in points if is_calibration]
    drawing = (
        f'<svg viewBox="0 0 {right + 18} {bottom + 42}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )
    return f"<figure><figcaption>{escape(title)}</figcaption>{drawing}</figure>"
