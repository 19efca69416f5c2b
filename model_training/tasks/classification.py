"""Fine-tunes the encoder and a linear classifier on labels of whole changes."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Task
from ccbert_hook.model.network import Network, classifier_shapes, encoder_shapes
from ccbert_hook.model.risk import Floats, change_logit, classifier_probability, window_odds
from ccbert_hook.model.torch_backend import bundle_weights
from model_training.batches import Indexes
from model_training.checkpoint import Weights
from model_training.evaluation.metrics import selection_score
from model_training.labelled.labelled_set import LabelledSet
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import Schedule
from model_training.tuning import bfloat16_where_fast
from model_training.window_store import WindowStore

_WINDOWS_PER_STEP = 4  # of one change; a fresh sample stands for it at each step
# The classifier starts from nothing, and a project's own words are each seen only a few times.
_SPEEDS = {"classify.weight": 5.0, "classify.bias": 5.0, "classify.count": 100.0, "tokens": 15.0}


class Classification:
    chances: Floats | None = None

    def __init__(self, data: LabelledSet, training: Indexes, validation: Indexes, store: WindowStore) -> None:
        self._data, self._store, self._validation = data, store, validation
        self.labels = data.labels
        self.examples = training[data.has_text[training]]
        self.identity = f"{data.checksum} {zlib.crc32(training.tobytes())}"
        changes = data.columns["window.change"]
        stored = np.bincount(changes, minlength=len(data)).clip(1)
        units = np.bincount(changes, store.lengths, len(data))
        self.lengths = (units * np.minimum(_WINDOWS_PER_STEP / stored, 1)).astype(np.intp)
        self.speeds = dict(_SPEEDS)
        unread = data.labels[training[~data.has_text[training]]]
        self._score_without_text = (unread.sum() + data.labels[training].mean()) / (len(unread) + 1)

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        stored = [self._data.windows_of(change) for change in examples]
        sampled = [windows[torch.randperm(len(windows))[:_WINDOWS_PER_STEP].numpy()] for windows in stored]
        vectors = window_vectors(network, self._store, np.concatenate(sampled))
        odds = window_odds(torch, network.weights, vectors)
        mean_odds = torch.stack([part.mean() for part in odds.split(list(map(len, sampled)))])
        windows, labels = (
            self._store.to_device(self._data.columns[name][examples]).float()
            for name in ("change.windows", "change.label")
        )
        logits = change_logit(torch, network.weights, mean_odds, windows)
        return {"cross_entropy": binary_cross_entropy_with_logits(logits, labels)}

    def validate(self, network: Network) -> dict[str, float]:
        return {"score": selection_score(self.labels[self._validation], self.scores(network, self._validation))}

    @torch.no_grad()
    def scores(self, network: Network, examples: Indexes) -> Floats:
        """A change with no text to read, such as a rename, gets the rate among its like in training."""
        if not len(examples):
            return np.empty(0)
        stored = [self._data.windows_of(change) for change in examples]
        with bfloat16_where_fast(self._store.device):
            vectors = window_vectors(network, self._store, np.concatenate(stored))
        odds = window_odds(torch, network.weights, vectors).double().cpu().numpy()
        parts = np.split(odds, np.cumsum(list(map(len, stored)))[:-1])
        head = {"classify.count": network.weights["classify.count"].detach().cpu().numpy()}
        counts = self._data.columns["change.windows"][examples]
        return np.array(
            [
                classifier_probability(head, part, count) if count else self._score_without_text
                for part, count in zip(parts, counts, strict=True)
            ]
        )


def window_vectors(network: Network, store: WindowStore, windows: Indexes) -> Tensor:
    """In the order given, though run in batches of like length."""
    if not len(windows):
        return torch.empty(0, network.architecture.width, device=store.device)
    batches, vectors = zip(*store.run(windows, network.vectors), strict=True)
    return torch.cat(vectors)[store.to_device(np.argsort(np.concatenate(batches)))].float()


def fit_classifier(
    task: Classification, name: Task, start: Bundle, schedule: Schedule, out: Path, device: str, compiled: bool = False
) -> Bundle:
    weights = classifier_weights(name, start, device, schedule.seed)
    best = train(task, start.architecture, weights, schedule, out, compiled)
    return replace(start, weights=for_bundle(best, weights), calibration=None, history_calibration=None, task=name)


def classifier_weights(name: Task, start: Bundle, device: str, seed: int) -> Weights:
    """Those that `start` lacks begin at random."""
    encoder = encoder_shapes(start.architecture)
    kept = {key: w for key, w in bundle_weights(start, device).items() if key in encoder or start.task == name}
    return initial_weights(encoder | classifier_shapes(start.architecture), kept, device, seed)
