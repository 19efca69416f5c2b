"""Metrics of ranking. NaN marks a figure that there are too few labels for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ccbert_hook.backtest.metrics import size_bands
from ccbert_hook.model.risk import Floats
from model_training.batches import Flags, Indexes

Figures = dict[str, float]


def auc(labels: Flags, scores: NDArray[Any]) -> float:
    return float(roc_auc_score(labels, scores)) if 0 < labels.sum() < len(labels) else math.nan


def selection_score(labels: Flags, probabilities: Floats) -> float:
    """AUC; or, for a validation set so small that it has one label, the mean probability given to that label."""
    return (
        mean(np.where(labels, probabilities, 1 - probabilities)) if len(set(labels)) < 2 else auc(labels, probabilities)
    )


def same_size_auc(labels: Flags, scores: NDArray[Any], lines_added: NDArray[Any]) -> float:
    """AUC among commits whose lines added + 1 share a power of two, weighted by buggy commits."""
    size = size_bands(lines_added)
    bands = [(auc(labels[size == band], scores[size == band]), labels[size == band].sum()) for band in np.unique(size)]
    bands = [(value, weight) for value, weight in bands if not math.isnan(value)]
    return float(sum(value * weight for value, weight in bands) / sum(w for _, w in bands)) if bands else math.nan


def buggy_among_top(group: Indexes, scores: NDArray[Any], is_buggy: Flags, places: int) -> Floats:
    """For each group, how many of its members with the highest scores are buggy. Ties are broken at random."""
    order = np.lexsort((np.random.default_rng(0).random(len(scores)), -scores.astype(np.float64), group))
    _, firsts, owner = np.unique(group[order], return_index=True, return_inverse=True)
    return np.bincount(owner, is_buggy[order] & (np.arange(len(order)) - firsts[owner] < places)).astype(np.float64)


def precision_of_top(labels: Flags, scores: NDArray[Any], share: float) -> float:
    places = round(share * len(labels))
    return (
        buggy_among_top(np.zeros(len(labels), np.intp), scores, labels, places).item() / places if places else math.nan
    )


def mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else math.nan
