"""Divides a labelled set into what is trained on, what picks the weights, and what is scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.config import Task
from model_training.batches import Indexes
from model_training.labelled.label_file import TEST, TRAIN, VALIDATION
from model_training.labelled.labelled_set import LabelledSet

FOLDS = 5
_INNER_FOLDS = 10
_TRAINING_SHARE, _VALIDATION_SHARE = 0.75, 0.05  # the paper's; the newest fifth is the test set


class Fold(NamedTuple):
    training: Indexes
    validation: Indexes
    test: Indexes


def folds_of(data: LabelledSet, task: Task, by_bug: bool = False) -> list[Fold]:
    """One fold for a set that has its own split or is divided by time, and otherwise five."""
    if any(data.listing.splits):
        folds = [_as_listed(data)]
    elif task == "defect":
        validation = round(_TRAINING_SHARE * len(data))
        test = validation + max(round(_VALIDATION_SHARE * len(data)), 1)
        folds = [Fold(*np.split(data.oldest_first, [validation, test]))]
    else:
        groups = _groups(data, by_bug)
        parts = _stratified(data, groups, np.arange(len(data)), FOLDS)
        folds = [Fold(*_stratified(data, groups, rest, _INNER_FOLDS)[0], scored) for rest, scored in parts]
    for fold in folds:
        if len(set(data.labels[fold.training[data.has_text[fold.training]]])) < 2 or not all(map(len, fold)):
            raise _too_few(data)
    return folds


def whole_set(data: LabelledSet, by_bug: bool) -> Fold:
    """For the model that is kept. The folds only measure the method."""
    everything = np.arange(len(data))
    return Fold(*_stratified(data, _groups(data, by_bug), everything, _INNER_FOLDS)[0], everything[:0])


def _as_listed(data: LabelledSet) -> Fold:
    splits = np.array(data.listing.splits)
    training, validation, test = (np.flatnonzero(splits == name) for name in (TRAIN, VALIDATION, TEST))
    if not (len(training) and len(test)):
        raise CcbertError("the `split` column needs both train and test rows that can be found; or leave it out.")
    if not len(validation):
        training = data.oldest_first[splits[data.oldest_first] == TRAIN]
        held_out = max(round(len(training) * _VALIDATION_SHARE / (_TRAINING_SHARE + _VALIDATION_SHARE)), 1)
        training, validation = training[:-held_out], training[-held_out:]
    return Fold(training, validation, test)


def _groups(data: LabelledSet, by_bug: bool) -> Sequence[str]:
    if by_bug and not all(data.listing.bugs):
        raise CcbertError("some patches name no `bug`; add that field, or leave out --folds-by-bug.")
    return data.listing.bugs if by_bug else data.listing.change_keys


def _stratified(data: LabelledSet, groups: Sequence[str], among: Indexes, count: int) -> list[tuple[Indexes, Indexes]]:
    labels, grouped = data.labels[among], np.array(groups)[among]
    count = min(count, *(len(set(grouped[labels == label])) for label in (False, True)))
    if count < 2:
        raise _too_few(data)
    parts = StratifiedGroupKFold(count, shuffle=True, random_state=0).split(among, labels, grouped)
    return [(among[rest], among[held_out]) for rest, held_out in parts if len(held_out)]


def _too_few(data: LabelledSet) -> CcbertError:
    positive = int(data.labels.sum())
    return CcbertError(
        f"{positive:,} examples labelled 1 and {len(data) - positive:,} labelled 0 do not give both labels to train "
        "on and others to test on; list more of each."
    )
