"""Trains the hook's risk heads on whole commits. The encoder stays as it is, and so runs only once."""

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, Shapes
from ccbert_hook.model.risk import (
    Floats,
    change_risk,
    hazard_kept,
    risk_logit,
    sigmoid,
    window_hazards,
)
from ccbert_hook.model.torch_backend import bundle_network, bundle_weights
from model_training.batches import Indexes
from model_training.checkpoint import Weights
from model_training.dataset import Dataset
from model_training.tasks.commit_labels import CommitLabels, Commits
from model_training.window_store import frozen_vectors

_SCALE = "scale"  # a calibration that is learnt along the way, and not kept
# Where a repository is blamed more or less often than usual, these move first.
_SPEEDS = dict.fromkeys((_SCALE, "risk.out.bias", "history_risk.out.bias"), 30.0)


class CommitRisk:
    def __init__(self, data: Dataset, bundle: Bundle) -> None:
        """Every change of `data` must be labelled."""
        require_risk_heads(bundle)
        self._data, self._bundle, self._commits = data, bundle, CommitLabels(data)
        windows = np.arange(len(data.windows.lengths))
        self._vectors = frozen_vectors(bundle_network(bundle, data.windows.device), data.windows, windows)
        self._kept = hazard_kept(data["window.measures"])
        self.labels = np.asarray(data["change.buggy"] == 1)
        self.lengths = np.zeros(len(self.labels), dtype=np.intp)  # commits of one size would make lopsided batches
        self.speeds = dict(_SPEEDS)
        self.head_shapes: Shapes = {name: shape for name, shape in bundle.shapes.items() if "risk." in name}
        self.shapes = self.head_shapes | {_SCALE: (2,)}

    def bundle_heads(self) -> Weights:
        device, calibration = self._data.windows.device, self._bundle.require_calibration()
        weights = bundle_weights(self._bundle, device)
        scale = torch.tensor([calibration.slope - 1, calibration.intercept], device=device)
        return {name: weights[name] for name in self.head_shapes} | {_SCALE: scale}

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        commits = self._commits.gathered(examples)
        discount = self._data.windows.to_device(np.log(self._kept[commits.windows], dtype=np.float32))
        without, with_history = self._logits(network, commits) + discount
        scale = network.weights[_SCALE]
        return {"risk": commits.loss(without, scale, False), "history_risk": commits.loss(with_history, scale, True)}

    def scores(self, network: Network, examples: Indexes) -> Floats:
        slope, intercept = network.weights[_SCALE].tolist()
        return sigmoid(risk_logit(np, self.hazards(network, examples)[1], 1 + slope, intercept))

    def risks(self, bundle: Bundle, examples: Indexes) -> Floats:
        """As the hook would give them, with a bundle that has the same encoder."""
        _, hazards = self.hazards(bundle_network(bundle, self._data.windows.device), examples)
        return change_risk(bundle, hazards, self._data["change.has_facts"][examples])

    @torch.no_grad()
    def hazards(self, network: Network, examples: Indexes) -> tuple[Floats, Floats]:
        """Of each commit: without history, and with it where there is any."""
        commits = self._commits.gathered(examples)
        of_windows = window_hazards(self._logits(network, commits).cpu().numpy(), self._kept[commits.windows])
        without, with_history = (np.bincount(commits.place, row).astype(np.float64) for row in of_windows)
        return without, np.where(self._data["change.has_facts"][examples], with_history, without)

    def _logits(self, network: Network, commits: Commits) -> Tensor:
        measures, facts = self._data.counts(commits.windows)
        vectors = self._vectors[commits.windows]
        with torch.autocast(measures.device.type, enabled=False):
            return torch.stack([network.risks(vectors, measures, known).model for known in (None, facts)])


def require_risk_heads(bundle: Bundle) -> None:
    if not bundle.history_calibration:
        raise CcbertError(
            f"the model {bundle.name} has no risk heads that read history; use the shipped one, "
            "or one from `ccbert-train finetune defect` on a corpus."
        )
