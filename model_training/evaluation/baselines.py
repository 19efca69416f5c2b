"""Scorers without an encoder, trained on the same folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression

from ccbert_hook.assess.probability import Floats
from ccbert_hook.encoding.units import EQUAL
from model_training.evaluation.metrics import selection_score
from model_training.labelled.examples import Examples
from model_training.labelled.folds import Fold

_BAG_STRENGTHS = (0.3, 1, 3, 10, 30, 100)
_TOKEN_IDS = 1 << 16
_SUREST = 1e-4


def lines_added(data: Examples, folds: Sequence[Fold]) -> Floats:
    """LApredict: a logistic regression on that one number, which also learns its direction."""
    features = np.log1p(data.columns["change.lines_added"].astype(np.float64))[:, None]
    return np.concatenate([_fit_and_score(LogisticRegression(), features, data, fold) for fold in folds])


def bag_of_tokens(data: Examples, folds: Sequence[Fold]) -> Floats:
    """Logistic regression on TF-IDF of added, removed and unchanged tokens, counted apart."""
    counts = _token_counts(data)
    scores = []
    for fold in folds:
        features = TfidfTransformer(sublinear_tf=True).fit(counts[fold.training]).transform(counts)
        fitted = [
            LogisticRegression(C=strength, solver="liblinear").fit(features[fold.training], data.labels[fold.training])
            for strength in _BAG_STRENGTHS
        ]
        merits = [
            selection_score(data.labels[fold.validation], model.predict_proba(features[fold.validation])[:, 1])
            for model in fitted
        ]
        scores.append(fitted[int(np.argmax(merits))].predict_proba(features[fold.test])[:, 1])
    return np.concatenate(scores)


def measures_alone(data: Examples, folds: Sequence[Fold]) -> Floats:
    """Boosted trees and a random forest on size, and on history where the label file gives it."""
    features = np.nan_to_num(data.columns["change.measures"], nan=-1)
    models = (
        HistGradientBoostingClassifier(
            max_depth=4, learning_rate=0.04, max_iter=150, min_samples_leaf=30, early_stopping=False, random_state=0
        ),
        RandomForestClassifier(300, min_samples_leaf=5, random_state=0),
    )
    return joined(
        *(np.concatenate([_fit_and_score(model, features, data, fold) for fold in folds]) for model in models)
    )


def joined(*probabilities: Floats) -> Floats:
    """The mean of the log odds. Validation sets are too small to fit weights on."""
    return np.asarray(expit(logit(np.clip(probabilities, _SUREST, 1 - _SUREST)).mean(axis=0)))


def _fit_and_score(model: Any, features: Any, data: Examples, fold: Fold) -> Floats:
    model.fit(features[fold.training], data.labels[fold.training])
    return np.asarray(model.predict_proba(features[fold.test])[:, 1])


def _token_counts(data: Examples) -> Any:
    columns = data.columns
    change = np.repeat(columns["window.change"], columns["window.length"])
    edited = columns["unit.flags"] != EQUAL
    new_side = columns["unit.new"] + _TOKEN_IDS * edited.astype(np.int32)
    old_side = columns["unit.old"][edited].astype(np.int32) + 2 * _TOKEN_IDS
    rows, tokens = np.concatenate([change, change[edited]]), np.concatenate([new_side, old_side])
    counts = sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, tokens)), shape=(len(data), 3 * _TOKEN_IDS))
    return counts[:, np.unique(counts.indices)]
