"""The loss that puts a line that needed a fix first among its commit's."""

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.risk import hazard
from model_training.batches import Indexes
from model_training.dataset import Dataset
from model_training.tasks.commit_labels import mixed_labels

_LEAST_LOGIT, _LEAST_HAZARD = -30, 1e-12  # or a logarithm could be taken of nothing


class LineRanking:
    """Among the lines of some windows of each commit. A window that was drawn seldom stands for the others too."""

    def __init__(self, data: Dataset, windows: Indexes, chances: Tensor) -> None:
        lines, places = data.lines_of(windows)
        commits = np.unique(data["window.change"][windows], return_inverse=True)[1][places]
        labels, weights = (
            mixed_labels(data["line.blamed"][lines], data["line.rewritten"][lines]),
            np.zeros(len(windows)),
        )
        np.maximum.at(weights, commits, labels)  # a commit counts as much as its surest line
        guilt = labels / weights.clip(_LEAST_HAZARD)[commits]
        self._windows, self._commits = map(data.windows.to_device, (places, commits))
        self._weights, self._guilt = (data.windows.to_device(one.astype(np.float32)) for one in (weights, guilt))
        self._chances = chances

    def loss(self, window_logits: Tensor, log_shares: Tensor) -> Tensor:
        """Minus the log of the share of each commit's hazard that falls on such lines. Any one of them will do."""
        of_windows: Tensor = hazard(torch, window_logits.clamp(min=_LEAST_LOGIT)) / self._chances
        of_lines = of_windows[self._windows] * log_shares.exp()
        of_all, of_guilty = (
            torch.full_like(of_windows, _LEAST_HAZARD).index_add(0, self._commits, counted).log()
            for counted in (of_lines, of_lines * self._guilt)
        )
        return (self._weights * (of_all - of_guilty)).mean()
