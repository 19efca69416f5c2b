"""The few old examples that are remembered."""

import warnings
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from ccbert_hook.model.risk import Floats
from model_training.batches import Flags, Indexes
from model_training.continual.methods import Method

Memory = list[Indexes]  # the exemplars of each set so far, those to keep longest first
_CANDIDATES_PER_PLACE = 5


def choose_exemplars(tf_idf: Any, labels: Flags, losses: Floats, places: int, method: Method, seed: int) -> Indexes:
    """Rows of the arguments. Clusters give variety, and a low loss makes a wrong label less likely."""
    random = np.random.default_rng(seed)
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    chosen, turns = [], []
    for members, quota in zip(classes, _quotas(classes, places), strict=True):
        clusters = _clustered(tf_idf, members, method.clusters, seed)
        drawn = []
        for cluster, share in zip(clusters, _quotas(clusters, quota), strict=True):
            surest = cluster[np.argsort(losses[cluster], kind="stable")[: _CANDIDATES_PER_PLACE * share]]
            drawn.append(random.choice(surest if method.prefers_low_loss else cluster, share, replace=False))
        of_class = random.permutation(np.concatenate(drawn))
        chosen.append(of_class[np.argsort(losses[of_class])] if method.prefers_low_loss else of_class)
        # The classes take turns. By loss alone, a shrinking memory would lose the rare one first.
        turns.append((np.arange(quota) + 0.5) / max(quota, 1))
    return np.asarray(np.concatenate(chosen)[np.argsort(np.concatenate(turns), kind="stable")])


def share_of_memory(size: int, sets: int) -> int:
    return max(size // sets, 1)


def remembered(memory: Memory, newest: Indexes, size: int) -> Memory:
    """Every set keeps an equal share. Once that is under one exemplar, the oldest sets go."""
    sets = [*memory, newest][-size:]
    return [exemplars[: share_of_memory(size, len(sets))] for exemplars in sets]


def _clustered(tf_idf: Any, members: Indexes, count: int, seed: int) -> list[Indexes]:
    if min(count, len(members)) < 2:
        return [members]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # copies leave a cluster empty
        cluster = KMeans(min(count, len(members)), random_state=seed).fit_predict(tf_idf[members])
    return [members[cluster == number] for number in np.unique(cluster)]


def _quotas(groups: list[Indexes], places: int) -> list[int]:
    """In proportion to their sizes, and adding up exactly."""
    ends = np.cumsum([0, *map(len, groups)])
    return list(map(int, np.diff(ends * min(places, ends[-1]) // ends[-1])))
