"""From the windows' logits to a change's risk. Scoring and evaluation both use this."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccbert_hook.encoding.measures import hunk_sizes
from ccbert_hook.model.config import Calibration

Floats = NDArray[np.float64]
SMALL_CHANGE_HUNKS, SMALL_CHANGE_LINES = 3, 24
_LEAST_HAZARD_KEPT = 0.02


def sigmoid(logit: ArrayLike) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(logit, dtype=np.float64))))


def hazard(logit: ArrayLike) -> Floats:
    """-log(1 - p). Noisy-or is then a sum."""
    return np.asarray(np.logaddexp(0, np.asarray(logit, dtype=np.float64)))


def hazard_kept(measures: NDArray[np.floating]) -> Floats:
    """Of each window's: the share of its hunk's edited code that does more than reformat or follow a renaming.

    Few commits in training are such sweeps, so the heads alone take a large one for a large change.
    """
    edited, substantive = hunk_sizes(measures, "written", "erased"), hunk_sizes(measures, "substantive", "dropped")
    share = np.divide(substantive, edited, out=np.ones_like(edited), where=edited > 0)
    return np.asarray(share.clip(_LEAST_HAZARD_KEPT, 1))


def calibrated_risk(total_hazard: ArrayLike, calibration: Calibration) -> Floats:
    return sigmoid(calibration.slope * np.log(total_hazard) + calibration.intercept)


def unfix_evidence(unfix_logit: ArrayLike, changed_lines: ArrayLike, hunks_in_change: ArrayLike) -> Floats:
    """What the `looks-like-unfix` threshold is held against.

    The head learnt from small fixes, so larger hunks give none. The odds are shared among a change's hunks,
    or every large commit would raise a false alarm.
    """
    shared = sigmoid(np.asarray(unfix_logit) - np.log(hunks_in_change))
    return np.where(np.asarray(changed_lines) <= SMALL_CHANGE_LINES, shared, 0.0)
