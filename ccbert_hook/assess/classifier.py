"""Scores a whole change from its windows' vectors. Training and scoring both come through here."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TypeVar

import numpy as np

from ccbert_hook.assess.probability import Floats, sigmoid
from ccbert_hook.model.network import Array

MAX_WINDOWS = 16
_Window = TypeVar("_Window")


def spread_sample(windows: Sequence[_Window]) -> list[_Window]:
    """The windows that stand for a large change."""
    kept = min(len(windows), MAX_WINDOWS)
    return [windows[(2 * step + 1) * len(windows) // (2 * kept)] for step in range(kept)]


def window_odds(library: ModuleType, weights: Mapping[str, Array], vectors: Array) -> Array:
    """`library` is NumPy or torch."""
    return library.exp((vectors * weights["classify.weight"]).sum(-1) + weights["classify.bias"])


def change_logit(library: ModuleType, weights: Mapping[str, Array], mean_odds: Array, windows: Array) -> Array:
    """The power of the count is learnt: at 0 the windows' odds are averaged, and at 1 they are added."""
    return library.log(mean_odds) + weights["classify.count"] * library.log(windows)


def probability(weights: Mapping[str, Array], odds: Floats, windows: int) -> float:
    """Of one change, from the odds of its windows or of a sample of them."""
    return float(sigmoid(change_logit(np, weights, odds.mean(), np.float64(windows))).item())
