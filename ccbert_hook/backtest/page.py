"""The backtest as one HTML page that needs no other file and runs no script."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from rich.console import Console
from rich.terminal_theme import TerminalTheme

from ccbert_hook.backtest import wording
from ccbert_hook.backtest.charts import chart
from ccbert_hook.backtest.comparison import Backtest, Case
from ccbert_hook.backtest.replay import Replayed, Timeline
from ccbert_hook.report.warning import render_warning
from ccbert_hook.results import Assessment, Kind
from ccbert_hook.text import cite, printable

_COLUMNS = 100
_DARK, _LIGHT = (12, 12, 12), (230, 230, 230)
_THEME = TerminalTheme(_DARK, _LIGHT, [_DARK, (255, 128, 120), (126, 220, 135), (240, 200, 90), *[_LIGHT] * 4])


def backtest_page(name: str, model: str, result: Backtest, notes: Sequence[str], examples: "Iterable[_Warning]") -> str:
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


def _example(example: "_Warning") -> str:
    commit, fix = example.replayed.commit, example.replayed.fix
    outcome = f"Blamed by {cite(fix.id, fix.subject)} on {wording.day(fix.time)}." if fix else "No fix blamed it."
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS, color_system="standard", no_color=False)
    render_warning(console, example.assessment)
    warning = console.export_html(theme=_THEME, inline_styles=True, code_format="{code}")
    about = f"{cite(commit.id, commit.subject)}, {wording.day(commit.time)}. {outcome}"
    return f"<h3>{_text(example.title)}</h3><p>{_text(about)}</p><pre>{warning}</pre>"


def _text(text: str) -> str:
    return escape(printable(text))


class _Warning(NamedTuple):
    title: str
    replayed: Replayed
    assessment: Assessment


def examples(result: Backtest, timeline: Timeline) -> Iterator[_Warning]:
    sorts: dict[str, Callable[[Case], bool]] = {
        "A warning that came true": lambda case: case.step > 0 and case.replayed.fix is not None,
        "A warning that did not": lambda case: case.step > 0 and case.replayed.fix is None,
        **{f"With {kind}": _has(kind) for kind in Kind},
    }
    shown = set()
    for title, fits in sorts.items():
        for case in filter(fits, reversed(result.cases)):
            commit = case.replayed.commit
            if commit not in shown and (assessment := timeline.assessment(commit, case.levels)).has_more_to_say:
                shown.add(commit)
                yield _Warning(title, case.replayed, assessment)
                break


def _has(kind: Kind) -> Callable[[Case], bool]:
    return lambda case: kind in case.replayed.kinds
