"""Which windows the encoder is fine-tuned on, and what it should say of each.

Most windows are plainly harmless, and teach it nothing. So each is drawn about as often as the counts alone suspect
it, and the loss is corrected for that (local case-control sampling). A commit's windows come in one batch, so that
its lines can be ranked.
"""

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.network import Network
from ccbert_hook.model.risk import Floats, sigmoid
from model_training.batches import Indexes, first_members, members
from model_training.dataset import Dataset
from model_training.tasks.commit_labels import window_labels
from model_training.tasks.counts import logits_by_counts

_YEAR_SECONDS = 365 * 24 * 3600
_CLEAN_PER_BUGGY = 1.5
_WINDOWS_DRAWN_BLIND = 10_000  # so a small corpus is read whole
_PRIOR_WINDOWS = 10  # a period with few stays near the rest
# The chances of a small change's windows. Every real fix run backwards is drawn.
_OF_FIX, _OF_ORDINARY, _OF_ORDINARY_UNDONE, _OF_MUTATION = 0.5, 0.45, 0.2, 0.25
_UNFIX_WEIGHT_OF_LARGER_CHANGES = 0.2


class Draws:
    def __init__(self, data: Dataset, counts_heads: Network) -> None:
        self.data = data
        labelled, small = data.labelled[data["window.change"]], data.per_window("change.is_small")
        is_fix, is_backwards = data.per_window("change.is_fix"), data.per_window("change.is_backwards")
        is_committed = data.per_window("change.mutation") == 0
        self.windows = np.flatnonzero((labelled | small) & data.trainable_windows)

        # How often code is blamed, or a commit is called a fix, differs by project and year with their habits of
        # writing messages. Offsets absorb that, so that the encoder gains nothing by recognising a project.
        year = data.per_window("change.time") // _YEAR_SECONDS
        _, period = np.unique(year * len(data.repositories) + data.per_window("change.repository"), False, True)
        label = window_labels(data)
        logits = dict(zip(("risk", "history_risk"), logits_by_counts(counts_heads, data), strict=True))
        offsets = {head: _offsets(period, label, labelled * sigmoid(logit)) for head, logit in logits.items()}
        forwards = small & is_committed & ~is_backwards
        unfix_offset = _offsets(period, forwards & is_fix, forwards * is_fix[forwards].sum() / max(forwards.sum(), 1))

        for_unfix = np.select(
            [~small, ~is_committed, is_fix & is_backwards, is_fix, is_backwards],
            [0, _OF_MUTATION, 1, _OF_FIX, _OF_ORDINARY_UNDONE],
            _OF_ORDINARY,
        ) / np.sqrt(np.bincount(data["window.change"])[data["window.change"]])
        for_risk = labelled * _CLEAN_PER_BUGGY * sigmoid(logits["history_risk"] + offsets["history_risk"])
        if_clean = np.maximum(for_unfix, for_risk).clip(min(_WINDOWS_DRAWN_BLIND / len(self.windows), 1), 1)
        chances = np.where(label > 0, 1, if_clean)
        self.chances = chances[self.windows]
        self.commits, owner = np.unique(data["window.change"][self.windows], return_inverse=True)
        self.commit_chances = np.bincount(owner, self.chances).clip(max=1).astype(np.float64)
        self._chances_in_commit = self.chances / self.commit_chances[owner]
        self._first_windows = first_members(np.bincount(owner))

        targets = {f"{head}_offset": offset - np.log(if_clean) for head, offset in offsets.items()} | {
            "chance": chances,
            "buggy": label,
            # A window that is only partly buggy is always drawn, so its clean part counts for less.
            "clean": labelled * (1 - label) * np.where(label > 0, if_clean, 1),
            "has_facts": data.per_window("change.has_facts"),
            "unfix": is_fix & is_backwards,
            "unfix_offset": unfix_offset * is_committed,
            "unfix_weight": np.where(small, 1, _UNFIX_WEIGHT_OF_LARGER_CHANGES),
            "kind": np.stack([is_fix, is_backwards], axis=1),
            "small": small,
        }
        self._targets = {name: data.windows.to_device(values.astype(np.float32)) for name, values in targets.items()}

    def windows_of(self, commits: Indexes) -> Indexes:
        """A fresh draw, and never none. The commits are places in `self.commits`."""
        rows, _ = members(self._first_windows, commits)
        luck = torch.rand(len(rows)).numpy() / self._chances_in_commit[rows]
        return np.asarray(self.windows[rows[(luck < 1) | (luck == luck.min())]])

    def targets(self, windows: Indexes) -> dict[str, Tensor]:
        rows = self.data.windows.to_device(windows)
        return {name: values[rows] for name, values in self._targets.items()}


def _offsets(period: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> Floats:
    seen, foreseen = (np.bincount(period, amounts) + _PRIOR_WINDOWS for amounts in (observed, expected))
    return np.asarray(np.log(seen / foreseen)[period])
