"""What `backtest` and `learn` say, in text and JSON. The page has the same words."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ccbert_hook.backtest.comparison import Backtest
from ccbert_hook.backtest.metrics import Estimate
from ccbert_hook.policy.levels import MIN_BUGGY, MIN_COMMITS, SCORED_LEVELS, Levels, Sample
from ccbert_hook.report.json_report import SCHEMA
from ccbert_hook.results import Level
from ccbert_hook.text import count, percent, printable

FIGURE_HEADINGS = ("with 95% intervals", "ccbert", "lines added")
KIND_HEADINGS = ("finding", "per 100", "fixed", "against all", "against same size")
_MIN_COMMITS_FOR_A_LIFT = 5


def print_backtest(result: Backtest, notes: Sequence[str]) -> None:
    console = Console(highlight=False)
    console.print(Text(population(result)))
    for headings, rows in (
        (FIGURE_HEADINGS, figure_rows(result)),
        (KIND_HEADINGS, kind_rows(result)),
    ):
        table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in rows:
            table.add_row(*map(Text, row))
        if rows:
            console.print("", table)
    console.print("", Text.assemble(("Verdict: ", "bold"), verdict(result).sentences), sep="\n")
    for note in notes:
        console.print(Text(printable(note)))


def backtest_json(model: str, result: Backtest, notes: Sequence[str]) -> str:
    word, sentences = verdict(result)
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


def _per_100(share: float) -> str:
    return f"{100 * share:.1f}"


_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "warned": ("warnings of risk per 100", _per_100),
    "precision": ("precision, %", _per_100),
    "precision_of_high": ("precision of high, %", _per_100),
    "recall": ("recall, %", _per_100),
    "auc": ("AUC", "{:.3f}".format),
    "recall_by_lines": ("recall at 20% of lines, %", _per_100),
    "rate_calibration_error": ("calibration error of rates", _per_100),
    "risk_calibration_error": ("calibration error of risk", _per_100),
}


class Verdict(NamedTuple):
    word: str
    sentences: str


def population(result: Backtest) -> str:
    if not result.cases:
        return f"No commit could be tested: a label takes {count(result.horizon_days, 'day')}."
    first, last = (day(case.commit.time) for case in (result.cases[0], result.cases[-1]))
    return (
        f"{count(len(result.cases), 'commit')} from {first} to {last}. {result.buggy:,}"
        f" ({result.buggy / len(result.cases):.1%}) needed a fix within {count(result.horizon_days, 'day')}."
    )


def day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def verdict(result: Backtest) -> Verdict:
    ours, _, lead = result.figures["auc"] if result.figures else (None, None, None)
    if not ours or not lead or min(result.buggy, len(result.cases) - result.buggy) < MIN_BUGGY:
        return Verdict(
            "unknown",
            f"Too little history to judge. That takes {MIN_COMMITS} commits to start from, then {MIN_BUGGY} that needed"
            f" a fix and {MIN_BUGGY} that did not. If your fixes are not called fixes, set fix_pattern; if the"
            " repository is young, pass a shorter --horizon.",
        )
    by = f"AUC {lead.value:+.3f}, from {lead.low:+.3f} to {lead.high:+.3f}"
    if ours.low <= 0.5:
        word, first = "chance", f"No better than chance here ({by} against lines added). Do not rely on its risk."
    elif lead.high < 0:
        word, first = "worse", f"Worse than counting lines here ({by}). Do not rely on its risk."
    elif lead.low > 0:
        word, first = "better", f"Ranks commits better than counting lines here ({by})."
    else:
        word, first = "same", f"No clear gain over counting lines here ({by})."
    return Verdict(word, " ".join(filter(None, (first, _of_warnings(result)))))


def _of_warnings(result: Backtest) -> str:
    ours, theirs, lead = result.figures["precision"]
    if not ours or not theirs or not lead:
        return ""
    comparison = "clearly more than" if lead.low > 0 else "clearly less than" if lead.high < 0 else "about the same as"
    return f"{ours.value:.0%} of warned commits needed a fix, {comparison} by lines added ({theirs.value:.0%})."


def figure_rows(result: Backtest) -> list[tuple[str, ...]]:
    return [
        (title, *(_with_interval(estimate, show) for estimate in result.figures[name][:2]))
        for name, (title, show) in _FIGURES.items()
        if name in result.figures
    ]


def kind_rows(result: Backtest) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for kind, (commits, fixed, _, *estimates) in result.kinds.items():
        # The bootstrap is sure of itself where all of a few commits went one way.
        is_enough = commits >= _MIN_COMMITS_FOR_A_LIFT and 0 < fixed < commits
        lifts = (_with_interval(lift if is_enough else None, "{:.1f}".format, "x") for lift in estimates)
        rows.append((kind, _per_100(commits / len(result.cases)), f"{fixed}/{commits}", *lifts))
    return rows


def _with_interval(estimate: Estimate | None, show: Callable[[float], str], unit: str = "") -> str:
    return f"{show(estimate.value)}{unit} [{show(estimate.low)}, {show(estimate.high)}]" if estimate else "-"
