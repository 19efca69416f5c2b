"""Fits the `unfix` head once more, on the finished encoder's vectors of one-hunk changes.

A flipped condition can seldom be told from the fix for one. While both are held against each other, neither outscores
the threshold. So here the fix is left out, and the hook flags most of both.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.torch_backend import bundle_network
from model_training.batches import Indexes, drawn
from model_training.evaluation.figures import one_hunk_changes
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import Schedule
from model_training.tasks.defect_draws import Draws
from model_training.window_store import frozen_vectors

_SCHEDULE = Schedule(128, 7.5e-4, warm_up=0.02, dropout=0.0, passes=3, weight_decay=0.05, validations=1)


class _UnfixTask:
    chances: Floats | None = None

    def __init__(self, draws: Draws, encoder: Network, seed: int) -> None:
        sorts = one_hunk_changes(draws.data)
        del sorts["mended_flipped_condition"]
        windows = drawn(draws.windows, draws.chances, (seed + 1, 0))
        windows = windows[np.any(list(sorts.values()), axis=0)[draws.data["window.change"][windows]]]
        self._vectors, self._targets = frozen_vectors(encoder, draws.data.windows, windows), draws.targets(windows)
        self.examples, self.lengths = np.arange(len(windows)), np.zeros(len(windows), dtype=np.intp)
        self.identity = str(draws.data.repositories)
        self.speeds: dict[str, float] = {}

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        logits = network.unfix(self._vectors[examples]).float() + self._targets["unfix_offset"][examples]
        return {"unfix": binary_cross_entropy_with_logits(logits, self._targets["unfix"][examples])}

    def validate(self, network: Network) -> dict[str, float]:
        """The run is too short to need choosing among."""
        return {"score": 0.0}


def with_unfix_refitted(bundle: Bundle, draws: Draws, out: Path, seed: int) -> Bundle:
    device = draws.data.windows.device
    encoder = bundle_network(bundle, device)
    task = _UnfixTask(draws, encoder, seed)
    if not len(task.examples):
        return bundle
    shapes = {name: weight.shape for name, weight in bundle.weights.items() if name.startswith("unfix.")}
    weights = initial_weights(shapes, dict(encoder.weights), device, seed)
    best = train(task, bundle.architecture, weights, replace(_SCHEDULE, seed=seed), out)
    return replace(bundle, weights=bundle.weights | for_bundle(best, shapes))
