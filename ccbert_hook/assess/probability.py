"""From the windows' logits to a change's risk. Scoring and evaluation both use this."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccbert_hook.encoding.measures import substantive_share
from ccbert_hook.model.config import Calibration

Floats = NDArray[np.float64]
SMALL_CHANGE_HUNKS, SMALL_CHANGE_LINES = 3, 24
_SHARE_THAT_COUNTS_IN_FULL, _LEAST_HAZARD_KEPT = 0.25, 0.05


def sigmoid(logit: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(logit, dtype=np.float64))))


def hazard(logit: ArrayLike) -> Floats:
    """-log(1 - p). Noisy-or is then a sum."""
    return np.asarray(np.logaddexp(0, np.asarray(logit, dtype=np.float64)))


def hazard_kept(measures: NDArray[np.floating]) -> Floats:
    """The share of each window's that counts. It is small where the hunk and the change mostly reformat or rename.

    Few commits in training are such sweeps, so the heads alone take a large one for a large change.
    """
    share = np.maximum(substantive_share(measures, "hunk"), substantive_share(measures, "change"))
    return np.asarray((share / _SHARE_THAT_COUNTS_IN_FULL).clip(_LEAST_HAZARD_KEPT, 1))


def calibrated_risk(total_hazard: ArrayLike, calibration: Calibration) -> Floats:
    return sigmoid(calibration.slope * np.log(total_hazard) + calibration.intercept)


def unfix_evidence(unfix_logit: ArrayLike, changed_lines: ArrayLike, hunks_in_change: ArrayLike) -> Floats:
    """What the `looks-like-unfix` threshold is held against.

    The head learnt from small fixes, so larger hunks give none. The odds are shared among a change's hunks,
    or every large commit would raise a false alarm.
    """
    shared = sigmoid(np.asarray(unfix_logit) - np.log(hunks_in_change))
    return np.where(np.asarray(changed_lines) <= SMALL_CHANGE_LINES, shared, 0.0)
