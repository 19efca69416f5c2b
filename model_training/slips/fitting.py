"""Fits the ranker on some repositories, and sets its threshold on others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.findings.slips.proposers import PROPOSERS
from ccbert_hook.model.ranker import TERM_BUCKETS, Ranker
from ccbert_hook.model.risk import Floats
from model_training.slips.table import ELSEWHERE, MENDS, REAL_FIX, UNTOUCHED, Table

_SLIPS_PER_UNTOUCHED = 0.3  # by weight
# Planted slips of a kind may be easier or harder to see than real ones. These were chosen on development slips.
_KIND_WEIGHTS = {"paste": 1.4, "stale-use": 0.8, "dropped-await": 0.8, "dropped-handling": 0.4, "dropped-release": 0.4}
_USUAL_CANDIDATES = 40  # a commit with more is still only one false alarm
_FOLDS = 4
_TREES = {"learning_rate": 0.06, "max_leaf_nodes": 31, "max_depth": 10, "l2_regularization": 3.0, "max_features": 0.2}
_ROWS_PER_RUN = 20_000


class Figures(NamedTuple):
    false_alarms: float  # the share of untouched commits with a finding
    named: dict[str, float]  # the share of planted slips, by kind


class Forest(NamedTuple):
    """The trees of one kind of finding."""

    gate: int  # the column that marks its candidates
    columns: NDArray[np.intp]  # those that it reads
    boosted: Any


def fit(tables: Sequence[Table], trees: int) -> Ranker:
    """With no threshold yet."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    names = sorted({name for table in tables for name in table.names.tolist()})
    is_slip, weights = np.concatenate([table.labels for table in tables]) != ELSEWHERE, weights_of(tables)
    term_weights, sums = _fit_terms(tables, is_slip, weights)
    rows = np.column_stack([np.concatenate([table.rows_with(names) for table in tables]), sums.astype(np.float32)])
    forests = []
    for gate in (at for at, name in enumerate(names) if name in {one.KIND.name for one in PROPOSERS}):
        own = (rows[:, gate] == 1) & (weights > 0)
        if len(set(is_slip[own].tolist())) == 2:
            columns = np.flatnonzero(np.ptp(rows[own], axis=0))
            boosted = HistGradientBoostingClassifier(max_iter=trees, early_stopping=False, random_state=0, **_TREES)
            forests.append(Forest(gate, columns, boosted.fit(rows[own][:, columns], is_slip[own], weights[own])))
    if not forests:
        raise CcbertError("the train repositories give too few candidates to learn from; list more, or larger ones.")
    return exported(names, forests, term_weights)


def calibrated(ranker: Ranker, tables: Sequence[Table], false_alarms: float) -> Ranker:
    worst = np.concatenate(
        [best_by_trial(table, scores_of(ranker, table))[table.kinds == UNTOUCHED] for table in tables]
    )
    return replace(ranker, threshold=threshold_for(worst, false_alarms))


def threshold_for(worst: Floats, false_alarms: float) -> float:
    """Just above the score that would let one commit too many through."""
    ranked = np.sort(worst[np.isfinite(worst)])[::-1]
    if not len(ranked):
        raise CcbertError("the validation repositories give no candidates to set a threshold by; list larger ones.")
    return float(ranked[min(int(false_alarms * len(worst)), len(ranked) - 1)]) + 1e-6


def figures_of(tables: Sequence[Table], scores: Sequence[Floats], false_alarms: float) -> Figures:
    """At the threshold which gives that share."""
    kinds = np.concatenate([table.kinds for table in tables])
    counted = (
        (table, np.where((table.labels != ELSEWHERE) | (table.kinds[table.trial] == UNTOUCHED), its, -np.inf))
        for table, its in zip(tables, scores, strict=True)
    )
    best = np.concatenate([best_by_trial(*pair) for pair in counted])
    is_found = best >= threshold_for(best[kinds == UNTOUCHED], false_alarms)
    shares = {kind: float(is_found[kinds == kind].mean()) for kind in sorted(set(kinds.tolist()))}
    return Figures(shares.pop(UNTOUCHED), shares)


def best_by_trial(table: Table, scores: Floats) -> Floats:
    best = np.full(len(table.kinds), -np.inf)
    np.maximum.at(best, table.trial, scores)
    return best


def scores_of(ranker: Ranker, table: Table) -> Floats:
    sums = _term_matrix([table]) @ ranker.term_weights.astype(np.float64)
    rows = np.column_stack([table.rows_with(ranker.features), sums.astype(np.float32)])
    return np.concatenate([ranker.of_rows(part) for part in np.array_split(rows, len(rows) // _ROWS_PER_RUN + 1)])


def weights_of(tables: Sequence[Table]) -> Floats:
    """A kind of planted slip has its own weight, however many there are of it."""
    kinds, counts = np.unique(np.concatenate([table.kinds for table in tables]), return_counts=True)
    trials = dict(zip(kinds.tolist(), counts.tolist(), strict=True))
    share = _SLIPS_PER_UNTOUCHED * trials.get(UNTOUCHED, 1)
    of_kind = {
        kind: min(share / count, 1) if kind == REAL_FIX else min(share / count, 3) for kind, count in trials.items()
    }
    of_kind = {kind: weight * _KIND_WEIGHTS.get(kind, 1) for kind, weight in of_kind.items()}
    found = []
    for table in tables:
        is_untouched = table.kinds[table.trial] == UNTOUCHED
        crowd = np.bincount(table.trial, minlength=len(table.kinds))[table.trial]
        of_slip = np.array([of_kind[kind] for kind in table.kinds.tolist()])[table.trial]
        of_slip *= table.labels == MENDS  # the other candidates of a trial with a slip teach nothing
        found.append(np.where(is_untouched, np.sqrt(np.minimum(_USUAL_CANDIDATES / crowd, 1)), of_slip))
    return np.concatenate(found)


def _term_matrix(tables: Sequence[Table]) -> Any:
    from scipy.sparse import csr_matrix

    terms, ends = (
        np.concatenate([one.terms for one in tables]),
        np.concatenate([[0], *(one.term_counts for one in tables)]).cumsum(),
    )
    return csr_matrix((np.ones(len(terms)), terms, ends), shape=(len(ends) - 1, TERM_BUCKETS))


def _fit_terms(
    tables: Sequence[Table], is_slip: NDArray[np.bool], weights: Floats
) -> tuple[NDArray[np.float16], Floats]:
    """The trees get each repository's sums from weights that never saw it, as they will in use."""
    from sklearn.linear_model import LogisticRegression

    matrix, sums = _term_matrix(tables), np.zeros(len(is_slip))
    fold = np.repeat(np.arange(len(tables)) % _FOLDS, [len(table.labels) for table in tables])
    fitted = [np.zeros(TERM_BUCKETS)] * (len(tables) == 1)
    for held_out in np.unique(fold):
        if len(set(is_slip[seen := fold != held_out].tolist())) == 2:
            model = LogisticRegression(C=0.3, solver="liblinear").fit(matrix[seen], is_slip[seen], weights[seen])
            sums[~seen] = matrix[~seen] @ model.coef_[0]
            fitted.append(model.coef_[0])
    return np.mean(fitted or [np.zeros(TERM_BUCKETS)], axis=0).astype(np.float16), sums


def exported(names: list[str], forests: Sequence[Forest], term_weights: NDArray[np.float16]) -> Ranker:
    trees, gates = [], []
    for gate, columns, boosted in forests:
        for number, (predictor,) in enumerate(boosted._predictors):  # scikit-learn has no public view of them
            tree = predictor.nodes.copy()
            tree["feature_idx"] = columns[tree["feature_idx"]]
            tree["value"] += 0 if number else boosted._baseline_prediction.item()
            trees.append(tree)
            gates.append(gate)
    sizes = [len(tree) for tree in trees]
    roots, nodes = np.cumsum([0, *sizes[:-1]]), np.concatenate(trees)
    children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
    return Ranker(
        names,
        threshold=0,
        roots=roots.astype(np.int32),
        gates=np.array(gates, dtype=np.int16),
        feature=nodes["feature_idx"].astype(np.int16),
        split=nodes["num_threshold"].astype(np.float32),
        children=np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children).astype(np.int32),
        value=nodes["value"].astype(np.float32),
        term_weights=term_weights,
    )
