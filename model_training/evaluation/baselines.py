"""Scorers without an encoder, trained on the same folds."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ccbert_hook.model.risk import Floats
from model_training.evaluation.metrics import selection_score
from model_training.labelled.folds import Fold
from model_training.labelled.labelled_set import LabelledSet
from model_training.presets import PRESETS
from model_training.token_counts import token_counts
from model_training.window_store import WindowStore

_BAG_STRENGTHS = (0.3, 1, 3, 10, 30, 100)
_WIDEST = PRESETS["paper"].architecture  # its windows hold those of any model
_PRIOR_COMMITS = 3  # a place with few commits stays near the overall rate
_SUREST = 1e-4


def lines_added(data: LabelledSet, folds: Sequence[Fold]) -> Floats:
    """LApredict: a logistic regression on that one number, which also learns its direction."""
    features = np.log1p(data.columns["change.lines_added"].astype(np.float64).clip(0))[:, None]
    return np.concatenate([_fit_and_score(LogisticRegression(), features, data, fold) for fold in folds])


def bag_of_tokens(data: LabelledSet, folds: Sequence[Fold]) -> Floats:
    """Logistic regression on TF-IDF of added, removed and unchanged tokens, counted apart."""
    store = WindowStore([data.columns], _WIDEST, "cpu")
    counts = token_counts(store, data.columns["window.change"], len(data))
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


def measures_alone(data: LabelledSet, folds: Sequence[Fold]) -> Floats:
    """Boosted trees, a random forest and a logistic regression, on size and history."""
    models = (
        HistGradientBoostingClassifier(
            max_depth=4, learning_rate=0.04, max_iter=150, min_samples_leaf=30, early_stopping=False, random_state=0
        ),
        RandomForestClassifier(300, min_samples_leaf=5, random_state=0),
        make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500)),
    )
    given = np.nan_to_num(data.columns["change.measures"])
    scores = []
    for fold in folds:
        features = np.arcsinh(np.hstack([given, past_defect_rates(data, fold)]))
        scores.append(mean_by_log_odds(*(_fit_and_score(model, features, data, fold) for model in models)))
    return np.concatenate(scores)


def past_defect_rates(data: LabelledSet, fold: Fold) -> Floats:
    """How often earlier training commits to the same files, folders and file endings were buggy."""
    commits: Counter[str] = Counter()
    buggy: Counter[str] = Counter()
    prior, training = _PRIOR_COMMITS * data.labels[fold.training].mean(), set(fold.training.tolist())
    rates = np.zeros((len(data), 3, 3))
    for change in data.oldest_first.tolist():
        paths = [PurePosixPath(path) for path in data.listing.paths[change] or [""]]
        kinds = (
            {str(path) for path in paths},
            {f"{path.parent}/" for path in paths},
            {f"*{path.suffix}" for path in paths},
        )
        for kind, places in enumerate(kinds):
            known = sorted((buggy[place] + prior) / (commits[place] + _PRIOR_COMMITS) for place in places)
            rates[change, kind] = sum(known) / len(known), known[-1], sum(known)
            if change in training:
                commits.update(places)
                buggy.update(places if data.labels[change] else ())
    return rates.reshape(len(data), -1)


def mean_by_log_odds(*probabilities: Floats) -> Floats:
    """The mean of the log odds. Validation sets are too small to fit weights on."""
    return np.asarray(expit(logit(np.clip(probabilities, _SUREST, 1 - _SUREST)).mean(axis=0)))


def _fit_and_score(model: Any, features: Any, data: LabelledSet, fold: Fold) -> Floats:
    model.fit(features[fold.training], data.labels[fold.training])
    return np.asarray(model.predict_proba(features[fold.test])[:, 1])
