"""Accuracy on weighted commits, so that a bootstrap need not sort them again. Uses NumPy alone, as the hook does."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.model.risk import Floats

Metric = Callable[[Floats], float]  # of the commits' weights; NaN where it is undefined
Curve = tuple[Floats, Floats]
_RESAMPLES = 1000
_COMMITS_PER_BLOCK, _MIN_BLOCKS = 20, 50
_CALIBRATION_BINS = 10


class Estimate(NamedTuple):
    value: float
    low: float  # the 95% interval
    high: float


def estimate(metric: Metric, commits: int) -> Estimate | None:
    """Neighbouring commits share their work and their bugs, so they are drawn in blocks, the same for every metric."""
    block = np.arange(commits) // np.clip(commits // _MIN_BLOCKS, 1, _COMMITS_PER_BLOCK)
    blocks = int(block[-1]) + 1
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), _RESAMPLES).astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        if not np.isfinite(value := metric(np.ones(commits))):
            return None
        resampled = np.array([metric(draw[block]) for draw in draws])
    low, high = np.percentile(resampled[np.isfinite(resampled)], [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def size_bands(lines_added: NDArray[Any]) -> NDArray[np.int64]:
    """Commits are of the same size when their lines added + 1 share a power of two."""
    return np.asarray(np.log2(lines_added + 1), dtype=np.int64)


def difference(first: Metric, second: Metric) -> Metric:
    return lambda weights: first(weights) - second(weights)


def ratio(above: Floats, below: Floats) -> Metric:
    return lambda weights: float((weights @ above) / (weights @ below))


def gains(scores: Floats, cost: Floats, gain: Floats) -> Callable[[Floats], Curve]:
    """The shares of cost and of gain met, from the highest score down. Tied commits make one straight step."""
    _, tier = np.unique(-scores, return_inverse=True)

    def curve(weights: Floats) -> Curve:
        spent, gained = (np.append(0, np.bincount(tier, weights * amount).cumsum()) for amount in (cost, gain))
        return spent / spent[-1], gained / gained[-1]

    return curve


def auc(scores: Floats, buggy: Floats) -> Metric:
    roc = gains(scores, 1 - buggy, buggy)
    return lambda weights: float(np.trapezoid(*roc(weights)[::-1]))


def gain_at(share: float, curve: Callable[[Floats], Curve]) -> Metric:
    return lambda weights: float(np.interp(share, *curve(weights)))


def reliability(forecasts: Floats, buggy: Floats) -> Callable[[Floats], tuple[Floats, Floats, Floats]]:
    """For each tenth of the commits by forecast: their weight, the fixes forecast, and the fixes that came."""
    has_one = ~np.isnan(forecasts)
    known = forecasts[has_one]
    edges = np.quantile(known, np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1]) if len(known) else known
    bins = np.searchsorted(edges, known)

    def sums(weights: Floats) -> tuple[Floats, Floats, Floats]:
        commits, expected, seen = (
            np.bincount(bins, weights[has_one] * amount).astype(np.float64) for amount in (1, known, buggy[has_one])
        )
        return commits, expected, seen

    return sums


def calibration_error(forecasts: Floats, buggy: Floats) -> Metric:
    by_bin = reliability(forecasts, buggy)

    def error(weights: Floats) -> float:
        commits, expected, seen = by_bin(weights)
        return float(np.abs(expected - seen).sum() / commits.sum())

    return error
