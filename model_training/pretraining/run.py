"""Pre-trains an encoder from random weights."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, encoder_shapes
from model_training.corpus.layout import Corpus
from model_training.dataset import Dataset, Indexes
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import Schedule
from model_training.pretraining.objectives import (
    PAPER_OBJECTIVES,
    SHARED_PASS_OBJECTIVES,
    masked_losses,
    prediction_head_shapes,
)

_VALIDATION_BATCHES = 32


class Pretraining:
    def __init__(self, corpus: Corpus, shared_pass: bool, batch_size: int, device: str) -> None:
        self.data = Dataset.of_role(corpus, "train", device)
        self.windows = _forward_windows(self.data)
        self.speeds: dict[str, float] = {}
        self._held_out = Dataset.of_role(corpus, "validation", device)
        self._held_out_batches = self._held_out.shuffled_batches(_forward_windows(self._held_out), batch_size, [0])
        separate_passes = [{name: objective} for name, objective in PAPER_OBJECTIVES.items()]
        self._passes = [SHARED_PASS_OBJECTIVES] if shared_pass else separate_passes

    def losses(self, network: Network, windows: Indexes) -> dict[str, Tensor]:
        return self._losses_on(self.data, network, windows)

    def validate(self, network: Network) -> dict[str, float]:
        torch.manual_seed(0)
        batches = self._held_out_batches[:_VALIDATION_BATCHES]
        results = [self._losses_on(self._held_out, network, windows) for windows in batches]
        means = {name: torch.stack([result[name] for result in results]).mean().item() for name in results[0]}
        return {"score": -sum(means.values()), **means}

    def _losses_on(self, data: Dataset, network: Network, windows: Indexes) -> dict[str, Tensor]:
        batch, _ = data.batch(windows)
        units = int(data["window.length"][windows].sum())
        losses: dict[str, Tensor] = {}
        for objectives in self._passes:
            losses |= masked_losses(network, batch, objectives, units)
        return losses


def pretrain(corpus: Corpus, shared_pass: bool, schedule: Schedule, out: Path, device: str, compiled: bool) -> None:
    architecture = corpus.architecture
    task = Pretraining(corpus, shared_pass, schedule.batch_size, device)
    shapes = encoder_shapes(architecture)
    weights = initial_weights(shapes | prediction_head_shapes(architecture), {}, device, schedule.seed)
    best = train(task, architecture, weights, schedule, out, compiled)
    name = out.resolve().name
    Bundle(name, architecture, corpus.load_vocabulary(), for_bundle(best, shapes), None, corpus.seen).save(out)


def _forward_windows(data: Dataset) -> Indexes:
    return np.flatnonzero(~data.per_window("change.is_backwards"))
