"""Fits probabilities and levels on the validation repositories, each counting equally."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.risk import Floats, calibrated_risk
from model_training.batches import Flags
from model_training.corpus.layout import UNLABELLED
from model_training.dataset import Dataset
from model_training.evaluation.figures import FALSE_ALARM_RATE, one_hunk_changes
from model_training.evaluation.predictions import Predictions

# With the commits that findings add, warnings stay within 15% of commits.
HIGH_SHARE, ELEVATED_OR_HIGH_SHARE = 0.05, 0.10
_COMMITS_PER_REPOSITORY = 2000


def calibration_sample(data: Dataset) -> Dataset:
    """Every small change of one hunk, and enough of each repository's labelled commits."""
    repository = data["change.repository"]
    chances = _COMMITS_PER_REPOSITORY / np.bincount(repository, data.labelled).clip(1)[repository]
    is_drawn = data.labelled & (np.random.default_rng(0).random(len(chances)) < chances)
    kept = is_drawn | np.any(list(one_hunk_changes(data).values()), axis=0)
    return replace(data, columns={"change.buggy": np.where(is_drawn, data["change.buggy"], UNLABELLED)}).subset(kept)


def calibrated(bundle: Bundle, data: Dataset, predicted: Predictions) -> Bundle:
    ordinary = one_hunk_changes(data)["ordinary"]
    unfix = _top(predicted.unfix[ordinary], _weights(data, ordinary), FALSE_ALARM_RATE) if ordinary.any() else 1.0
    without, with_history = (
        fitted_calibration(data, predicted.hazards[head], unfix) for head in ("no_history", "model")
    )
    return replace(bundle, calibration=without, history_calibration=with_history)


def classifier_levels(validation_risks: Floats, typical_risk: float) -> Calibration:
    """A classifier gives its probability directly, and has no `unfix` head."""
    unlevelled = Calibration(slope=1.0, intercept=0.0, elevated=1.0, high=1.0, unfix=1.0, typical_risk=typical_risk)
    return _with_levels(unlevelled, validation_risks, np.ones(len(validation_risks)))


def fitted_calibration(data: Dataset, hazards: Floats, unfix: float) -> Calibration:
    commits = data.labelled
    buggy, hazards, weights = data["change.buggy"][commits], hazards[commits], _weights(data, commits)
    fit = LogisticRegression().fit(np.log(hazards)[:, None], buggy, sample_weight=weights / weights.mean())
    typical_risk = float(np.average(buggy, weights=weights))
    calibration = Calibration(float(fit.coef_[0, 0]), float(fit.intercept_[0]), 1.0, 1.0, unfix, typical_risk)
    return _with_levels(calibration, calibrated_risk(hazards, calibration), weights)


def _with_levels(calibration: Calibration, risks: Floats, weights: Floats) -> Calibration:
    elevated, high = (_top(risks, weights, share) for share in (ELEVATED_OR_HIGH_SHARE, HIGH_SHARE))
    return replace(calibration, elevated=elevated, high=high)


def _weights(data: Dataset, changes: Flags) -> Floats:
    repository = data["change.repository"][changes]
    return np.asarray(1 / np.bincount(repository)[repository])


def _top(scores: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(scores, 1 - share, weights=weights, method="inverted_cdf"))
