"""What the risk heads are trained towards, for windows and for whole commits."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ccbert_hook.model.risk import Floats, hazard, risk_logit
from model_training.batches import Indexes, first_members, members
from model_training.dataset import Dataset

_REWRITTEN_SHARE = 0.25


def window_labels(data: Dataset) -> Floats:
    return mixed_labels(data["window.blamed"], data["window.rewritten"])


class Commits(NamedTuple):
    """A batch of them, with all their windows."""

    windows: Indexes
    place: Indexes  # of each window's commit, in the batch
    labels: Tensor
    window_labels: Tensor
    has_facts: Tensor

    def loss(self, logits: Tensor, scale: Tensor, needs_facts: bool) -> Tensor:
        """On each commit's risk, as the hook combines and calibrates it, and on the windows' own."""
        weights = self.has_facts if needs_facts else torch.ones_like(self.labels)
        slope, intercept = scale
        place = torch.from_numpy(self.place).to(logits.device)
        hazards = torch.zeros_like(self.labels).index_add(0, place, hazard(torch, logits))
        combined = risk_logit(torch, hazards, 1 + slope, intercept)
        shares = torch.from_numpy(np.bincount(self.place) ** -0.5).to(weights) * weights
        by_window = binary_cross_entropy_with_logits(logits, self.window_labels, shares[self.place], reduction="sum")
        return binary_cross_entropy_with_logits(combined, self.labels, weights) + by_window / len(self.labels)


class CommitLabels:
    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._first_windows = first_members(np.bincount(data["window.change"]))
        self._of_windows = window_labels(data)
        self._of_commits = mixed_labels(
            *(np.bincount(data["window.change"], data[f"window.{label}"]) > 0 for label in ("blamed", "rewritten"))
        )

    def gathered(self, commits: Indexes) -> Commits:
        windows, place = members(self._first_windows, commits)
        columns = self._of_commits[commits], self._of_windows[windows], self._data["change.has_facts"][commits]
        return Commits(windows, place, *(self._data.windows.to_device(one.astype(np.float32)) for one in columns))


def mixed_labels(blamed: np.ndarray, rewritten: np.ndarray) -> Floats:
    """Blaming one commit for each fix is the surer label, and blaming every rewritten line the fuller one."""
    return np.asarray((1 - _REWRITTEN_SHARE) * blamed + _REWRITTEN_SHARE * rewritten)
