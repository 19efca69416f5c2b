"""Fits probabilities and levels on the validation repositories, each counting equally."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from ccbert_hook.assess.probability import Floats, calibrated_risk
from ccbert_hook.model.config import Calibration
from model_training.corpus.layout import UNLABELLED
from model_training.dataset import Dataset
from model_training.evaluation.metrics import FALSE_ALARM_RATE, Flags, one_hunk_changes
from model_training.evaluation.predictions import Predictions

# With the commits that `looks-like-unfix` adds, warnings stay within 15% of commits.
HIGH_SHARE, ELEVATED_OR_HIGH_SHARE = 0.05, 0.12


def calibrate(data: Dataset, predicted: Predictions) -> Calibration:
    commits = data["change.buggy"] != UNLABELLED
    buggy, total_hazard, weights = data["change.buggy"][commits], predicted.hazard[commits], _weights(data, commits)
    fit = LogisticRegression().fit(np.log(total_hazard)[:, None], buggy, sample_weight=weights / weights.mean())
    _, ordinary = one_hunk_changes(data)
    calibration = Calibration(
        slope=float(fit.coef_[0, 0]),
        intercept=float(fit.intercept_[0]),
        elevated=1.0,
        high=1.0,
        unfix=_top(predicted.unfix[ordinary], _weights(data, ordinary), FALSE_ALARM_RATE) if ordinary.any() else 1.0,
        typical_risk=float(np.average(buggy, weights=weights)),
    )
    risk = calibrated_risk(total_hazard, calibration)
    return replace(
        calibration, elevated=_top(risk, weights, ELEVATED_OR_HIGH_SHARE), high=_top(risk, weights, HIGH_SHARE)
    )


def classifier_levels(validation_risks: Floats, typical_risk: float) -> Calibration:
    """A classifier gives its probability directly, and has no `unfix` head."""
    equal = np.ones(len(validation_risks))
    elevated, high = (_top(validation_risks, equal, share) for share in (ELEVATED_OR_HIGH_SHARE, HIGH_SHARE))
    return Calibration(slope=1.0, intercept=0.0, elevated=elevated, high=high, unfix=1.0, typical_risk=typical_risk)


def _weights(data: Dataset, changes: Flags) -> Floats:
    repository = data["change.repository"][changes]
    return np.asarray(1 / np.bincount(repository)[repository])


def _top(scores: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(scores, 1 - share, weights=weights, method="inverted_cdf"))
