"""Sets that arrive one after another: cut from a corpus, or a label file each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.languages import LANGUAGES
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Task
from ccbert_hook.model.lineage import recognised
from model_training.batches import Indexes
from model_training.checkpoint import Weights
from model_training.continual.learning import Learner
from model_training.corpus.layout import Corpus, language_key
from model_training.dataset import Dataset
from model_training.labelled.folds import Fold, folds_of
from model_training.labelled.labelled_set import LabelledSet, joined_sets
from model_training.loop import initial_weights
from model_training.tasks.calibration import calibration_sample
from model_training.tasks.classification import Classification, classifier_weights
from model_training.tasks.commit_risk import CommitRisk
from model_training.token_counts import token_counts
from model_training.window_store import WindowStore

SETS = 5
_TRAINING_SHARE, _VALIDATION_SHARE = 0.7, 0.1


@dataclass(frozen=True)
class Material:
    """What the streams of one experiment share."""

    learner: Learner
    start: Callable[[int], Weights]  # by seed
    token_counts: Any
    lines_added: np.ndarray
    unseen: Indexes


Stream = dict[str, Fold]  # by title, in order of arrival


def streams_of_corpus(
    corpus: Corpus, encoder: Bundle, kinds: Sequence[str], device: str
) -> tuple[Material, dict[str, Stream]]:
    """The heads start from nothing, as trained ones would have little left to learn or to forget."""
    corpus.require_match(encoder)
    known_as = {name: recognised(encoder, [name], corpus.commit_ids(name)) for name in corpus.roles}
    names = [name for name in corpus.roles if "train" not in map(encoder.seen.get, known_as[name])]
    if not (arriving := [number for number, name in enumerate(names) if corpus.roles[name] != "unseen"]):
        raise CcbertError(
            f"{corpus.folder} has no `train` or `validation` repository that {encoder.name} was not trained on; "
            "add some, and build it again."
        )
    data = calibration_sample(Dataset.of(corpus, names, device))
    data = data.subset(data.labelled)
    data.require_both_labels()
    in_stream = np.isin(data["change.repository"], arriving)
    streams = {kind: _checked(kind, _CUTS[kind](data, np.flatnonzero(in_stream)), data) for kind in kinds}
    learner = CommitRisk(data, encoder)
    material = Material(
        learner,
        lambda seed: initial_weights(learner.shapes, {}, device, seed),
        token_counts(data.windows, data["window.change"], len(learner.labels)),
        data.lines_added,
        np.flatnonzero(~in_stream),
    )
    return material, streams


def stream_of_files(
    sets: dict[str, LabelledSet], unseen: LabelledSet | None, task: Task, start: Bundle, device: str
) -> tuple[Material, dict[str, Stream]]:
    """Each file is divided as `finetune` divides it, or as its first fold."""
    data = joined_sets([*sets.values(), *([unseen] if unseen else [])])
    stream, first = {}, 0
    for title, one in sets.items():
        training, validation, test = (part + first for part in folds_of(one, task)[0])
        stream[title], first = Fold(training[data.has_text[training]], validation, test), first + len(one)
    store = WindowStore([data.columns], start.architecture, device)
    everything = np.concatenate([fold.training for fold in stream.values()])
    material = Material(
        Classification(data, everything, everything[:0], store),
        lambda seed: classifier_weights(task, start, device, seed),
        token_counts(store, data.columns["window.change"], len(data)),
        data.columns["change.lines_added"],
        np.arange(first, len(data)),
    )
    return material, {"file": stream}


def _by_project(data: Dataset, commits: Indexes) -> dict[str, Indexes]:
    repository = data["change.repository"][commits]
    present = np.unique(repository)
    return {
        ", ".join(data.repositories[one] for one in group): commits[np.isin(repository, group)]
        for group in np.array_split(present, min(SETS, len(present)))
    }


def _by_language(data: Dataset, commits: Indexes) -> dict[str, Indexes]:
    language, names = data["change.language"][commits], {language_key(name): name for name in LANGUAGES}
    commonest = Counter(key for key in language.tolist() if key in names).most_common(SETS)
    return {names[key]: commits[language == key] for key, _ in commonest}


def _by_period(data: Dataset, commits: Indexes) -> dict[str, Indexes]:
    time = data["change.time"]
    periods = np.array_split(commits[np.argsort(time[commits], kind="stable")], min(SETS, len(commits)))
    return {f"from {np.datetime64(int(time[period[0]]), 's').astype('M8[D]')}": period for period in periods}


_CUTS = {"project": _by_project, "language": _by_language, "period": _by_period}


def _checked(kind: str, sets: dict[str, Indexes], data: Dataset) -> Stream:
    if len(sets) < 2:
        raise CcbertError(f"the corpus has only one {kind} to learn from; add repositories, or give another --by.")
    stream = {title: _divided(commits, data["change.buggy"]) for title, commits in sets.items()}
    for title, fold in stream.items():
        if any(len(set(data["change.buggy"][part])) < 2 for part in fold):
            raise CcbertError(f"{title} has too few buggy or clean commits to divide; add more, or give another --by.")
    return stream


def _divided(commits: Indexes, labels: np.ndarray) -> Fold:
    """At random, with both labels in proportion. It is the same for every method and seed."""
    random, ends = np.random.default_rng(0), np.cumsum([_TRAINING_SHARE, _VALIDATION_SHARE])
    classes = (random.permutation(commits[labels[commits] == label]) for label in (0, 1))
    parts = zip(*(np.split(members, (ends * len(members)).astype(int)) for members in classes), strict=True)
    return Fold(*map(np.concatenate, parts))
