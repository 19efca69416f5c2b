"""The loss that puts the lines that needed a fix first among their commit's."""

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.risk import hazard
from model_training.batches import Indexes
from model_training.dataset import Dataset
from model_training.tasks.commit_labels import mixed_labels

_LEAST_LOGIT = -30  # or a commit's total could round to nothing
ANY = False


class LineRanking:
    """Among the lines of some windows of each commit. A window that was drawn seldom stands for the others too."""

    def __init__(self, data: Dataset, windows: Indexes, chances: Tensor) -> None:
        lines, places = data.lines_of(windows)
        commits = np.unique(data["window.change"][windows], return_inverse=True)[1][places]
        labels, most = mixed_labels(data, "line", lines), np.zeros(len(windows))
        np.maximum.at(most, commits, labels)
        # A commit counts as much as its guiltiest line, however many were rewritten.
        weights = labels * (most / np.bincount(commits, labels, len(most)).clip(1e-6))[commits]
        self._windows, self._commits = map(data.windows.to_device, (places, commits))
        self._weights = data.windows.to_device(weights.astype(np.float32))
        self._stands_for = -chances.log()
        self._most, self._rel = (
            data.windows.to_device(x.astype(np.float32)) for x in (most, labels / most.clip(1e-6)[commits])
        )

    def loss(self, window_logits: Tensor, log_shares: Tensor) -> Tensor:
        """Cross-entropy, when a commit's hazard is shared among its lines as the hook shares it."""
        scores = (hazard(torch, window_logits.clamp(min=_LEAST_LOGIT)).log() + self._stands_for)[
            self._windows
        ] + log_shares
        totals = torch.zeros_like(window_logits).index_add(0, self._commits, scores.exp())
        if ANY:
            own = torch.zeros_like(window_logits).index_add(0, self._commits, scores.exp() * self._rel)
            return (self._most * ((totals + 1e-12).log() - (own + 1e-12).log())).sum() / len(window_logits)
        return (self._weights * (totals[self._commits].log() - scores)).sum() / len(window_logits)
