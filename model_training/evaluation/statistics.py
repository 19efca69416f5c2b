"""Accuracy on a labelled set, with intervals and tests of differences."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold

from ccbert_hook.model.risk import Floats
from model_training.batches import Flags
from model_training.evaluation.metrics import Figures, auc

MODEL = "model"
Scored = tuple[Flags, Mapping[str, Floats]]  # labels, and each scorer's probabilities
_RESAMPLES = 1000
_SLICES = 20


def compare(sets: Sequence[Scored]) -> dict[str, Figures]:
    """Each scorer's figures, averaged over the sets. A `lead` is the model's AUC minus the scorer's."""
    scorers = [name for name in sets[0][1] if all(name in scores for _, scores in sets)]
    resampled = {
        name: np.mean([_resampled_auc(labels, scores[name]) for labels, scores in sets], 0) for name in scorers
    }
    sliced = {name: np.concatenate([_sliced_auc(labels, scores[name]) for labels, scores in sets]) for name in scorers}
    compared = {}
    for name in scorers:
        measured = [_metrics(labels, scores[name]) for labels, scores in sets]
        compared[name] = {key: float(np.mean([figures[key] for figures in measured])) for key in measured[0]}
        compared[name] |= _interval("auc", resampled[name])
    for name in scorers:
        if name != MODEL:
            compared[name]["lead"] = compared[MODEL]["auc"] - compared[name]["auc"]
            compared[name] |= _interval("lead", resampled[MODEL] - resampled[name])
            compared[name]["wilcoxon_p"] = _wilcoxon(sliced[MODEL] - sliced[name])
    return compared


def _metrics(labels: Flags, scores: Floats) -> Figures:
    return {
        "auc": auc(labels, scores),
        "average_precision": float(average_precision_score(labels, scores)) if labels.any() else math.nan,
        "accuracy": float(np.mean(labels == (scores >= 0.5))),
        "f1": float(f1_score(labels, scores >= 0.5, zero_division=0)),
    }


def _resampled_auc(labels: Flags, scores: Floats) -> Floats:
    """Each class is resampled apart. The seed is fixed, so every scorer meets the same draws."""
    if min(labels.sum(), (~labels).sum()) < 2:
        return np.full(_RESAMPLES, math.nan)
    classes = (scores[labels], scores[~labels])
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        result = stats.bootstrap(classes, _auc_by_ranks, n_resamples=_RESAMPLES, batch=100, method="percentile", rng=0)
    return np.asarray(result.bootstrap_distribution)


def _auc_by_ranks(positive: NDArray[Any], negative: NDArray[Any], axis: int) -> Floats:
    """SciPy puts the examples on the last axis."""
    count = positive.shape[axis]
    ranks = stats.rankdata(np.concatenate([positive, negative], axis), axis=axis)[..., :count]
    return np.asarray((ranks.mean(axis) - (count + 1) / 2) / negative.shape[axis])


def _interval(name: str, resampled: Floats) -> Figures:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {f"{name}_low": float(low), f"{name}_high": float(high)}


def _sliced_auc(labels: Flags, scores: Floats) -> Floats:
    """Disjoint slices give independent pairs. Five folds are too few for the test ever to reach 0.05."""
    if (slices := min(_SLICES, int(labels.sum()), int((~labels).sum()))) < 2:
        return np.empty(0)
    parts = StratifiedKFold(slices, shuffle=True, random_state=0).split(scores, labels)
    return np.array([auc(labels[part], scores[part]) for _, part in parts])


def _wilcoxon(differences: Floats) -> float:
    differences = differences.round(12)  # or rounding errors would break ties
    if not differences.any():
        return 1.0 if len(differences) else math.nan
    return float(stats.wilcoxon(differences).pvalue)
