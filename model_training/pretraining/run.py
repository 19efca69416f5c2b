"""Pre-trains an encoder from random weights."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, encoder_shapes
from ccbert_hook.model.risk import Floats
from model_training import processes
from model_training.batches import Indexes, shuffled_batches
from model_training.corpus.layout import Corpus
from model_training.dataset import Dataset
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import PRESETS, Schedule
from model_training.pretraining.objectives import Objectives, forward_passes, masked_losses, prediction_head_shapes

_VALIDATION_BATCHES = 32
_CHANGES_PER_HELD_OUT = 50


class Pretraining:
    chances: Floats | None = None

    def __init__(self, corpus: Corpus, passes: Sequence[Objectives], batch_size: int, device: str) -> None:
        self.data = Dataset.of_role(corpus, "train", device)
        self.examples, self.lengths = _usable_windows(self.data), self.data.windows.lengths
        self.identity = f"{self.data.repositories} for {[list(objectives) for objectives in passes]}"
        self.speeds: dict[str, float] = {}
        self._passes = passes
        if corpus.repositories("validation"):
            self._held_out = Dataset.of_role(corpus, "validation", device)
            held_out = _usable_windows(self._held_out)
        else:
            self._held_out = self.data
            change = np.unique(self.data["window.change"][self.examples], return_inverse=True)[1]
            is_held_out = change % _CHANGES_PER_HELD_OUT == 0
            self.examples, held_out = self.examples[~is_held_out], self.examples[is_held_out]
        if not (len(self.examples) and len(held_out)):
            raise CcbertError(f"{corpus.folder} has too few changes to train and validate on; add more sources.")
        batches = shuffled_batches(held_out, self._held_out.windows.lengths, batch_size, [0])
        self._held_out_batches = batches[:_VALIDATION_BATCHES]

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        return self._losses_on(self.data, network, examples)

    def validate(self, network: Network) -> dict[str, float]:
        torch.manual_seed(0)
        results = [self._losses_on(self._held_out, network, windows) for windows in self._held_out_batches]
        means = {name: torch.stack([result[name] for result in results]).mean().item() for name in results[0]}
        return {"score": -sum(means.values()), **means}

    def _losses_on(self, data: Dataset, network: Network, windows: Indexes) -> dict[str, Tensor]:
        batch, _, counts = data.windows.load(windows)
        return masked_losses(network, batch, self._passes, counts)


def pretrain(
    corpus: Corpus,
    schedule: Schedule,
    out: Path,
    device: str,
    compiled: bool,
    without: Collection[str] = (),
    ccmlm: bool = False,
) -> Bundle:
    passes = forward_passes(PRESETS[corpus.require_preset()].shared_pass, without, ccmlm)
    architecture = replace(corpus.architecture, concatenated=ccmlm)
    task = Pretraining(replace(corpus, architecture=architecture), passes, schedule.batch_size, device)
    shapes = encoder_shapes(architecture)
    weights = initial_weights(shapes | prediction_head_shapes(architecture, passes), {}, device, schedule.seed)
    best = train(task, architecture, weights, schedule, out, compiled)
    bundle = Bundle(out.resolve().name, architecture, corpus.load_vocabulary(), for_bundle(best, shapes), None, {})
    bundle = corpus.seen_by(bundle)
    if processes.is_first():
        bundle.save(out)
    return bundle


def _usable_windows(data: Dataset) -> Indexes:
    return np.flatnonzero(data["change.is_real"][data["window.change"]] & data.trainable_windows)
