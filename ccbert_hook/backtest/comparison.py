"""How good the warnings would have been, beside warnings that go by lines added alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ccbert_hook.backtest import metrics
from ccbert_hook.backtest.metrics import Curve, Estimate, Metric
from ccbert_hook.backtest.replay import Replayed, Timeline
from ccbert_hook.backtest.walk_forward import Forecasts, rates_by_size, walk_forward
from ccbert_hook.model.risk import Floats
from ccbert_hook.policy.levels import MIN_COMMITS, RECENT_COMMITS, Levels, Signals, as_table
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Kind

SHARE_OF_LINES_REVIEWED = 0.2


class Comparison(NamedTuple):
    model: Estimate | None
    lines_added: Estimate | None
    difference: Estimate | None


class KindFigures(NamedTuple):
    commits: int
    buggy: int
    buggy_at_same_size: float  # as many commits of their sizes would have had
    lift: Estimate | None  # over all commits
    same_size_lift: Estimate | None


class Case(NamedTuple):
    replayed: Replayed
    levels: Levels
    step: int


@dataclass(frozen=True)
class Backtest:
    horizon_days: int
    cases: list[Case]  # oldest first
    figures: dict[str, Comparison] = field(default_factory=dict)
    kinds: dict[Kind, KindFigures] = field(default_factory=dict)
    curves: dict[str, tuple[Curve, Curve]] = field(default_factory=dict)  # the model's, then that of lines added

    @property
    def buggy(self) -> int:
        return sum(case.replayed.fix is not None for case in self.cases)


class _Scorer(NamedTuple):
    ranking: Floats
    review_order: Floats
    probability: Floats
    steps: Floats
    rates: Floats


def backtest(timeline: Timeline, commits: int, unfix: float, settings: Settings) -> Backtest:
    """Of the newest `commits` that have a label. Those before them serve only to set the first levels."""
    replayed = timeline.replay(timeline.mature, commits + RECENT_COMMITS, only_usual=True)[::-1]
    if len(replayed) <= MIN_COMMITS:
        return Backtest(settings.horizon_days, [])
    times = [one.commit.time for one in replayed]
    buggy = np.array([one.fix is not None for one in replayed], dtype=np.float64)
    signals, sizes = (
        as_table(rows) for rows in ([one.signals for one in replayed], [Signals(one.lines_added) for one in replayed])
    )
    ours, theirs = (walk_forward(table, times, buggy, unfix, settings) for table in (signals, sizes))
    size_rates = rates_by_size(sizes[:, 0], times, buggy, settings)

    tested = slice(-min(commits, len(replayed) - MIN_COMMITS), None)
    risk, added, buggy = signals[tested, 0], sizes[tested, 0], buggy[tested]

    def scorer(ranking: Floats, review_order: Floats, probability: Floats, forecasts: Forecasts) -> _Scorer:
        steps = forecasts.steps[tested].astype(np.float64)
        return _Scorer(ranking, review_order, probability, steps, forecasts.rates[tested])

    effort = added + 1
    # Smallest first is how size alone finds the most bugs per line read.
    scorers = scorer(risk, risk / effort, risk, ours), scorer(added, -added, size_rates[tested], theirs)
    cases = list(map(Case, replayed[tested], ours.levels[tested], ours.steps[tested].tolist()))
    by_model, by_size = (_metrics(one, buggy, effort) for one in scorers)
    our_curves, their_curves = (_curves(one, buggy, effort) for one in scorers)
    return Backtest(
        settings.horizon_days,
        cases,
        {name: _compare(by_model[name], by_size[name], len(cases)) for name in by_model},
        {kind: _kind_figures(kind, cases, buggy, added) for kind in Kind},
        {name: (our_curves[name], their_curves[name]) for name in our_curves},
    )


def _metrics(scorer: _Scorer, buggy: Floats, effort: Floats) -> dict[str, Metric]:
    warned, high = scorer.steps.clip(0, 1), (scorer.steps - 1).clip(0)
    return {
        "warned": metrics.ratio(warned, np.ones(len(buggy))),
        "precision": metrics.ratio(warned * buggy, warned),
        "precision_of_high": metrics.ratio(high * buggy, high),
        "recall": metrics.ratio(warned * buggy, buggy),
        "auc": metrics.auc(scorer.ranking, buggy),
        "recall_by_lines": metrics.gain_at(SHARE_OF_LINES_REVIEWED, metrics.gains(scorer.review_order, effort, buggy)),
        "risk_calibration_error": metrics.calibration_error(scorer.probability, buggy),
        "rate_calibration_error": metrics.calibration_error(scorer.rates, buggy),
    }


def _compare(model: Metric, lines_added: Metric, commits: int) -> Comparison:
    return Comparison(
        *(metrics.estimate(one, commits) for one in (model, lines_added, metrics.difference(model, lines_added)))
    )


def _kind_figures(kind: Kind, cases: Sequence[Case], buggy: Floats, added: Floats) -> KindFigures:
    has_it = np.array([kind in case.replayed.kinds for case in cases], dtype=np.float64)
    sizes = metrics.size_bands(added)
    rate_of_size = (np.bincount(sizes, buggy) / np.bincount(sizes).clip(1))[sizes]
    expected = (buggy.mean(), rate_of_size)
    lifts = (metrics.estimate(metrics.ratio(has_it * buggy, has_it * rate), len(cases)) for rate in expected)
    return KindFigures(int(has_it.sum()), int(has_it @ buggy), float(has_it @ rate_of_size), *lifts)


def _curves(scorer: _Scorer, buggy: Floats, effort: Floats) -> dict[str, Curve]:
    if not 0 < buggy.sum() < len(buggy):
        return {}
    everyone = np.ones(len(buggy))
    commits, expected, seen = metrics.reliability(scorer.probability, buggy)(everyone)
    expected, seen, commits = (column[commits > 0] for column in (expected, seen, commits))
    return {
        "roc": metrics.gains(scorer.ranking, 1 - buggy, buggy)(everyone),
        "commits": metrics.gains(scorer.ranking, everyone, buggy)(everyone),
        "lines": metrics.gains(scorer.review_order, effort, buggy)(everyone),
        "calibration": (expected / commits, seen / commits),
    }
