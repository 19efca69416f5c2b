"""From the heads' outputs to a change's risk. Scoring, training and evaluation all use these formulas."""

from collections.abc import Mapping, Sequence
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.encoding import Array
from ccbert_hook.model.measures import substantive_share

Floats = NDArray[np.float64]
SMALL_CHANGE_HUNKS, SMALL_CHANGE_LINES = 3, 24
_SHARE_THAT_COUNTS_IN_FULL, _LEAST_HAZARD_KEPT = 0.25, 0.05
MAX_WINDOWS = 16


def sigmoid(logit: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(logit, dtype=np.float64))))


def hazard_kept(measures: NDArray[np.floating]) -> Floats:
    """The share of each window's that counts. It is small where the hunk and the change mostly reformat or rename.

    Few commits in training are such sweeps, so the heads alone take a large one for a large change.
    """
    share = np.maximum(substantive_share(measures, "hunk"), substantive_share(measures, "change"))
    return np.asarray((share / _SHARE_THAT_COUNTS_IN_FULL).clip(_LEAST_HAZARD_KEPT, 1))


def hazard(library: ModuleType, logits: Array) -> Array:
    """-log(1 - p), so that noisy-or is a sum. `library` is NumPy or torch."""
    return library.logaddexp(library.zeros_like(logits), logits)


def window_hazards(logits: ArrayLike, kept: Floats) -> Floats:
    """They add up to those of hunks and changes."""
    return np.asarray(hazard(np, np.asarray(logits, dtype=np.float64)) * kept)


def risk_logit(library: ModuleType, change_hazard: Array, slope: Array, intercept: Array) -> Array:
    return slope * library.log(change_hazard) + intercept


def change_risk(bundle: Bundle, change_hazard: ArrayLike, reads_history: ArrayLike) -> Floats:
    """Of one change, or of many."""
    without, with_history = (calibrated_risk(change_hazard, bundle.calibration_for(one)) for one in (False, True))
    return np.where(reads_history, with_history, without)


def calibrated_risk(change_hazard: ArrayLike, calibration: Calibration) -> Floats:
    return sigmoid(risk_logit(np, change_hazard, calibration.slope, calibration.intercept))


def looks_like_unfix(evidence: ArrayLike, calibration: Calibration) -> NDArray[np.bool_]:
    return np.asarray(evidence) >= calibration.unfix


def unfix_evidence(unfix_logit: ArrayLike, changed_lines: ArrayLike, hunks_in_change: ArrayLike) -> Floats:
    """What the calibration's `unfix` is held against, when a model is evaluated.

    The head learnt from small fixes, so larger hunks give none. The odds are shared among a change's hunks,
    or every large commit would raise a false alarm.
    """
    shared = sigmoid(np.asarray(unfix_logit) - np.log(np.asarray(hunks_in_change)))
    return np.where(np.asarray(changed_lines) <= SMALL_CHANGE_LINES, shared, 0.0)


def spread_sample[Chosen](windows: Sequence[Chosen]) -> list[Chosen]:
    """The windows that stand for a large change."""
    kept = min(len(windows), MAX_WINDOWS)
    return [windows[(2 * step + 1) * len(windows) // (2 * kept)] for step in range(kept)]


def window_odds(library: ModuleType, weights: Mapping[str, Array], vectors: Array) -> Array:
    return library.exp((vectors * weights["classify.weight"]).sum(-1) + weights["classify.bias"])


def change_logit(library: ModuleType, weights: Mapping[str, Array], mean_odds: Array, windows: Array) -> Array:
    """The power of the count is learnt: at 0 the windows' odds are averaged, and at 1 they are added."""
    return library.log(mean_odds) + weights["classify.count"] * library.log(windows)


def classifier_probability(weights: Mapping[str, Array], odds: Floats, windows: int) -> float:
    """Of one change, from the odds of its windows or of a sample of them."""
    return float(sigmoid(change_logit(np, weights, odds.mean(), np.float64(windows))).item())
