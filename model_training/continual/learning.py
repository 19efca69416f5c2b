"""One step of continual learning: a new set, the exemplars and the penalty, on the one training loop."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfTransformer
from torch import Tensor

from ccbert_hook.model.config import Architecture
from ccbert_hook.model.network import Network
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.torch_backend import TorchOperations
from model_training.batches import Flags, Indexes
from model_training.checkpoint import Weights
from model_training.continual.exemplars import Memory, choose_exemplars, remembered, share_of_memory
from model_training.continual.methods import Method
from model_training.evaluation.metrics import selection_score
from model_training.loop import train
from model_training.presets import Schedule


class Learner(Protocol):
    """A fine-tuning task, over the numbered examples of every set."""

    labels: Flags
    lengths: Indexes
    speeds: dict[str, float]

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]: ...

    def scores(self, network: Network, examples: Indexes) -> Floats: ...


@dataclass(frozen=True)
class Continual:
    learner: Learner
    token_counts: Any  # a sparse row for each example
    architecture: Architecture
    method: Method
    schedule: Schedule
    memory_size: int

    def learn(self, weights: Weights, memory: Memory, training: Indexes, validation: Indexes) -> Weights:
        """Leaves `weights` as they are."""
        exemplars = np.concatenate([training[:0], *memory])
        strength = self.strength(training, exemplars)
        anchor = _Anchor(weights, self.fisher(weights, exemplars), strength) if strength else None
        examples = np.concatenate([training, exemplars]) if self.method.replays else training
        step = _Step(self.learner, examples, validation, anchor)
        with TemporaryDirectory() as scratch:
            return train(step, self.architecture, _trainable(weights), self.schedule, Path(scratch), is_quiet=True)

    def remember(self, weights: Weights, memory: Memory, training: Indexes) -> Memory:
        if not self.method.keeps_exemplars:
            return []
        labels = self.learner.labels[training]
        losses = np.abs(labels - self.scores(weights, training))  # in the order of the cross-entropy
        places = share_of_memory(self.memory_size, len(memory) + 1)
        rows = choose_exemplars(self._tf_idf(training), labels, losses, places, self.method, self.schedule.seed)
        return remembered(memory, training[rows], self.memory_size)

    def scores(self, weights: Weights, examples: Indexes) -> Floats:
        return self.learner.scores(Network(self.architecture, weights, TorchOperations()), examples)

    def strength(self, training: Indexes, exemplars: Indexes) -> float:
        """Of the penalty. A set that is unlike the old ones is given more room."""
        if not len(exemplars):
            return 0.0
        if not self.method.scales_penalty:
            return self.method.penalty
        vectors = self._tf_idf(np.concatenate([training, exemplars]))
        new, old = (np.ravel(part.mean(axis=0)) for part in (vectors[: len(training)], vectors[len(training) :]))
        return self.method.penalty * float(new @ old / (np.linalg.norm(new) * np.linalg.norm(old) or 1))

    def fisher(self, weights: Weights, exemplars: Indexes) -> Weights:
        """The mean of each exemplar's squared gradient."""
        torch.manual_seed(self.schedule.seed)
        network = Network(self.architecture, own := _trainable(weights), TorchOperations())
        sums = {name: torch.zeros_like(weight) for name, weight in own.items()}
        for exemplar in exemplars[:, None]:
            loss = torch.stack(list(self.learner.losses(network, exemplar).values())).sum()
            gradients = torch.autograd.grad(loss, list(own.values()), materialize_grads=True)
            for total, gradient in zip(sums.values(), gradients, strict=True):
                total.addcmul_(gradient, gradient)
        return {name: total / len(exemplars) for name, total in sums.items()}

    def _tf_idf(self, examples: Indexes) -> Any:
        return TfidfTransformer().fit_transform(self.token_counts[examples])


@dataclass(frozen=True)
class _Anchor:
    weights: Weights
    fisher: Weights
    strength: float

    def penalty(self, network: Network) -> Tensor:
        moves = (self.fisher[name] * (network.weights[name] - old).square() for name, old in self.weights.items())
        return self.strength * torch.stack([move.sum() for move in moves]).sum()


class _Step:
    chances: Floats | None = None
    identity = "a step of continual learning"

    def __init__(self, learner: Learner, examples: Indexes, validation: Indexes, anchor: _Anchor | None) -> None:
        self._learner, self._validation, self._anchor = learner, validation, anchor
        self.examples, self.lengths, self.speeds = examples, learner.lengths, learner.speeds

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        losses = self._learner.losses(network, examples)
        return losses | {"penalty": self._anchor.penalty(network)} if self._anchor else losses

    def validate(self, network: Network) -> dict[str, float]:
        held_out = self._validation
        return {"score": selection_score(self._learner.labels[held_out], self._learner.scores(network, held_out))}


def _trainable(weights: Weights) -> Weights:
    return {name: torch.nn.Parameter(weight.detach().clone()) for name, weight in weights.items()}
