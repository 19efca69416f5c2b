"""How good the warnings would have been, beside warnings that go by lines added alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ccbert_hook.backtest import metrics
from ccbert_hook.backtest.metrics import Curve, Estimate, Metric
from ccbert_hook.backtest.replay import Replay
from ccbert_hook.findings.kinds import KINDS
from ccbert_hook.history.past import PastCommit
from ccbert_hook.model.risk import Floats
from ccbert_hook.policy.levels import MIN_BUGGY, SCORED_LEVELS, Levels, Sample
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Kind

SHARE_OF_LINES_REVIEWED = 0.2
_PRIOR_COMMITS = 10  # a size with few commits leans on the rate of all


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
    row: int  # in the replay
    commit: PastCommit
    fix: PastCommit | None  # the first to blame it within the horizon
    kinds: set[Kind]
    levels: Levels  # as `learn` would have set them just before it
    step: int  # by its risk alone


@dataclass(frozen=True)
class Backtest:
    horizon_days: int
    cases: list[Case]  # oldest first
    figures: dict[str, Comparison] = field(default_factory=dict)
    kinds: dict[str, KindFigures] = field(default_factory=dict)
    curves: dict[str, tuple[Curve, Curve]] = field(default_factory=dict)  # the model's, then that of lines added

    @property
    def buggy(self) -> int:
        return sum(case.fix is not None for case in self.cases)


class _Ranker(NamedTuple):
    """The model, or lines added. Each column has an item for each case."""

    ranking: Floats
    review_order: Floats
    probability: Floats
    steps: Floats
    rates: Floats  # that its level would have quoted; NaN while too few labels were known


def backtest(replay: Replay, commits: int, settings: Settings) -> Backtest:
    """Of the newest `commits` that have a label, and enough before them to set levels from."""
    cases, forecasts = [], []
    for row in replay.labelled(commits, replay.now)[::-1].tolist():
        known = replay.known_at(replay.parents[row])
        risks, sizes = known.sample(replay.risks), known.sample(replay.lines_added)
        if (ours := risks.levels(settings)) and (theirs := sizes.levels(settings)):
            step, rate = _forecast(ours, replay.risks[row])
            fix = next((blame.fix for blame in replay.blames.get(replay.commits[row].id, ())), None)
            cases.append(Case(row, replay.commits[row], fix, replay.kinds[row], ours, step))
            added = replay.lines_added[row]
            of_size = _rate_of_size(sizes, added)
            forecasts.append((replay.risks[row], step, rate, added, *_forecast(theirs, added), of_size))
    if not cases:
        return Backtest(settings.horizon_days, [])
    risk, steps, rates, added, size_steps, size_rates, size_probability = np.array(forecasts).T
    buggy, effort = np.array([case.fix is not None for case in cases], dtype=np.float64), added + 1
    # Smallest first is how size alone finds the most bugs per line read.
    rankers = (
        _Ranker(risk, risk / effort, risk, steps, rates),
        _Ranker(added, -added, size_probability, size_steps, size_rates),
    )
    by_model, by_size = (_metrics(one, buggy, effort) for one in rankers)
    our_curves, their_curves = (_curves(one, buggy, effort) for one in rankers)
    return Backtest(
        settings.horizon_days,
        cases,
        {name: _compare(by_model[name], by_size[name], len(cases)) for name in by_model},
        {kind.name: _kind_figures(kind, cases, buggy, added) for kind in KINDS},
        {name: (our_curves[name], their_curves[name]) for name in our_curves},
    )


def _forecast(levels: Levels, score: float) -> tuple[int, float]:
    step = int(levels.steps(score))
    rate = levels.rates.get(SCORED_LEVELS[step])
    return step, rate.buggy / rate.commits if rate else np.nan


def _rate_of_size(sizes: Sample, lines_added: float) -> float:
    """Lines added as a probability: how often earlier commits of that size, to a power of two, needed a fix."""
    if sizes.buggy.sum() < MIN_BUGGY:
        return np.nan
    alike = sizes.buggy[metrics.size_bands(sizes.labelled) == metrics.size_bands(np.array(lines_added))]
    return float((alike.sum() + _PRIOR_COMMITS * sizes.buggy.mean()) / (len(alike) + _PRIOR_COMMITS))


def _metrics(ranker: _Ranker, buggy: Floats, effort: Floats) -> dict[str, Metric]:
    warned, high = ranker.steps.clip(0, 1), (ranker.steps - 1).clip(0)
    return {
        "warned": metrics.ratio(warned, np.ones(len(buggy))),
        "precision": metrics.ratio(warned * buggy, warned),
        "precision_of_high": metrics.ratio(high * buggy, high),
        "recall": metrics.ratio(warned * buggy, buggy),
        "auc": metrics.auc(ranker.ranking, buggy),
        "recall_by_lines": metrics.gain_at(SHARE_OF_LINES_REVIEWED, metrics.gains(ranker.review_order, effort, buggy)),
        "risk_calibration_error": metrics.calibration_error(ranker.probability, buggy),
        "rate_calibration_error": metrics.calibration_error(ranker.rates, buggy),
    }


def _compare(model: Metric, lines_added: Metric, commits: int) -> Comparison:
    return Comparison(
        *(metrics.estimate(one, commits) for one in (model, lines_added, metrics.difference(model, lines_added)))
    )


def _kind_figures(kind: Kind, cases: Sequence[Case], buggy: Floats, added: Floats) -> KindFigures:
    has_it = np.array([kind in case.kinds for case in cases], dtype=np.float64)
    sizes = metrics.size_bands(added)
    rate_of_size = (np.bincount(sizes, buggy) / np.bincount(sizes).clip(1))[sizes]
    expected = (buggy.mean(), rate_of_size)
    lifts = (metrics.estimate(metrics.ratio(has_it * buggy, has_it * rate), len(cases)) for rate in expected)
    return KindFigures(int(has_it.sum()), int(has_it @ buggy), float(has_it @ rate_of_size), *lifts)


def _curves(ranker: _Ranker, buggy: Floats, effort: Floats) -> dict[str, Curve]:
    if not 0 < buggy.sum() < len(buggy):
        return {}
    everyone = np.ones(len(buggy))
    commits, expected, seen = metrics.reliability(ranker.probability, buggy)(everyone)
    expected, seen, commits = (column[commits > 0] for column in (expected, seen, commits))
    return {
        "roc": metrics.gains(ranker.ranking, 1 - buggy, buggy)(everyone),
        "commits": metrics.gains(ranker.ranking, everyone, buggy)(everyone),
        "lines": metrics.gains(ranker.review_order, effort, buggy)(everyone),
        "calibration": (expected / commits, seen / commits),
    }
