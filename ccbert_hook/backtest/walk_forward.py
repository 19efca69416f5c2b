"""Gives each commit the level, and the forecast, that the commits before it would have set."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.backtest.metrics import size_bands
from ccbert_hook.history.labels import DAY
from ccbert_hook.model.risk import Floats
from ccbert_hook.policy.levels import (
    LABELLED_COMMITS,
    MIN_BUGGY,
    MIN_COMMITS,
    RECENT_COMMITS,
    SCORED_LEVELS,
    Levels,
    fit_levels,
    with_standings,
)
from ccbert_hook.policy.settings import Settings

_PRIOR_COMMITS = 10  # a size with few commits leans on the rate of all


class Forecasts(NamedTuple):
    """An item for each commit from MIN_COMMITS on."""

    levels: list[Levels]
    steps: NDArray[np.int64]  # places in SCORED_LEVELS
    rates: Floats  # NaN while too few labels were known


def walk_forward(table: Floats, times: Sequence[int], buggy: Floats, unfix: float, settings: Settings) -> Forecasts:
    """As if `learn` had been run before every commit. All are oldest first."""
    in_force, steps, rates = [], [], []
    for now in range(MIN_COMMITS, len(table)):
        known = _labels_known(times, now, settings)
        levels = fit_levels(table[max(now - RECENT_COMMITS, 0) : now], unfix, settings)
        levels = with_standings(levels, table[known], buggy[known], settings)
        step = levels.steps(table[now : now + 1])[0]
        rate = levels.standings[SCORED_LEVELS[step]].rate
        in_force.append(levels)
        steps.append(step)
        rates.append(rate.buggy / rate.commits if rate else np.nan)
    return Forecasts(in_force, np.array(steps, dtype=np.int64), np.array(rates))


def rates_by_size(lines_added: Floats, times: Sequence[int], buggy: Floats, settings: Settings) -> Floats:
    """Lines added as a probability: how often earlier commits of that size, to a power of two, needed a fix."""
    sizes = size_bands(lines_added)
    rates = np.full(len(sizes), np.nan)
    for now in range(MIN_COMMITS, len(sizes)):
        known = _labels_known(times, now, settings)
        if buggy[known].sum() >= MIN_BUGGY:
            alike = buggy[known][sizes[known] == sizes[now]]
            rates[now] = (alike.sum() + _PRIOR_COMMITS * buggy[known].mean()) / (len(alike) + _PRIOR_COMMITS)
    return rates[MIN_COMMITS:]


def _labels_known(times: Sequence[int], now: int, settings: Settings) -> slice:
    end = bisect_left(times, times[now] - settings.horizon_days * DAY)
    return slice(max(end - LABELLED_COMMITS, 0), end)
