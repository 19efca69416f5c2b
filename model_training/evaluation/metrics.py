"""Accuracy per repository, and its mean. NaN marks a figure that a repository has too few labels for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ccbert_hook.assess.probability import Floats, calibrated_risk
from ccbert_hook.model.config import Calibration
from ccbert_hook.replay.measures import size_bands
from model_training.corpus.layout import UNLABELLED
from model_training.dataset import Dataset
from model_training.evaluation.predictions import Predictions

Flags = NDArray[np.bool_]
Figures = dict[str, float]
FALSE_ALARM_RATE = 0.02


def auc(labels: Flags, scores: NDArray[Any]) -> float:
    return float(roc_auc_score(labels, scores)) if 0 < labels.sum() < len(labels) else math.nan


def selection_score(labels: Flags, probabilities: Floats) -> float:
    """AUC; or, for a validation set so small that it has one label, the mean probability given to that label."""
    return (
        _mean(np.where(labels, probabilities, 1 - probabilities))
        if len(set(labels)) < 2
        else auc(labels, probabilities)
    )


def same_size_auc(labels: Flags, scores: NDArray[Any], lines_added: NDArray[Any]) -> float:
    """AUC among commits whose lines added + 1 share a power of two, weighted by buggy commits."""
    size = size_bands(lines_added)
    bands = [(auc(labels[size == band], scores[size == band]), labels[size == band].sum()) for band in np.unique(size)]
    bands = [(value, weight) for value, weight in bands if not math.isnan(value)]
    return float(sum(value * weight for value, weight in bands) / sum(w for _, w in bands)) if bands else math.nan


def one_hunk_changes(data: Dataset) -> tuple[Flags, Flags]:
    """Small changes of one hunk: the fixes run backwards, and the ordinary ones."""
    small = data["change.is_small"] & (np.bincount(data["hunk.change"]) == 1)
    is_fix, is_backwards = data["change.is_fix"], data["change.is_backwards"]
    return small & is_fix & is_backwards, small & ~is_fix & ~is_backwards


def figures_by_repository(data: Dataset, predicted: Predictions, calibration: Calibration | None) -> dict[str, Figures]:
    change_of_hunk = data["hunk.change"]
    lines_added = np.bincount(change_of_hunk, data["hunk.added"])
    net_removed = np.bincount(change_of_hunk, data["hunk.changed_lines"]) - 2 * lines_added
    hunk_is_buggy = np.bincount(data["window.hunk"], data["window.blamed"], len(change_of_hunk)) > 0
    scorers = {
        "model": (predicted.hazard, predicted.hunk_hazard),
        "no_encoder": (predicted.size_hazard, predicted.hunk_size_hazard),
        "lines_added": (lines_added, data["hunk.added"]),
    }
    undone, ordinary = one_hunk_changes(data)
    by_repository = {}
    for number, name in enumerate(data.repositories):
        here = data["change.repository"] == number
        commits = here & (data["change.buggy"] != UNLABELLED)
        hunks = commits[change_of_hunk]
        buggy = data["change.buggy"][commits] == 1
        figures = {"commits": float(commits.sum()), "buggy": _mean(buggy)}
        for scorer, (of_change, of_hunk) in scorers.items():
            figures[f"commit_auc.{scorer}"] = auc(buggy, of_change[commits])
            figures[f"same_size_auc.{scorer}"] = same_size_auc(buggy, of_change[commits], lines_added[commits])
            figures[f"hunk_auc.{scorer}"] = auc(hunk_is_buggy[hunks], of_hunk[hunks])
        for scorer, scores in (("model", predicted.unfix), ("lines_added", lines_added), ("net_removed", net_removed)):
            figures[f"undone_fixes_caught.{scorer}"] = _caught(scores[here & undone], scores[here & ordinary])
        if calibration:
            figures |= _warning_figures(buggy, predicted.hazard[commits], predicted.unfix[commits], calibration)
        by_repository[name] = figures
    return by_repository


def mean_figures(by_repository: dict[str, Figures]) -> Figures:
    rows = list(by_repository.values())
    return {name: _mean(np.array([row[name] for row in rows if not math.isnan(row[name])])) for name in rows[0]}


def _caught(undone: NDArray[Any], ordinary: NDArray[Any]) -> float:
    return _mean(undone > np.quantile(ordinary, 1 - FALSE_ALARM_RATE)) if len(ordinary) else math.nan


def _warning_figures(buggy: Flags, total_hazard: Floats, unfix: Floats, calibration: Calibration) -> Figures:
    risk = calibrated_risk(total_hazard, calibration)
    warned = (risk >= calibration.elevated) | (unfix >= calibration.unfix)
    return {
        "mean_risk": _mean(risk),
        "warned": _mean(warned),
        "buggy_when_warned": _mean(buggy[warned]),
        "buggy_when_quiet": _mean(buggy[~warned]),
    }


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else math.nan
