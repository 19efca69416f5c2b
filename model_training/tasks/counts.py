"""Trains the heads that read only counts, of size and of history. With no encoder to run, they see every commit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, Shapes, defect_head_shapes
from ccbert_hook.model.risk import Floats, hazard
from ccbert_hook.model.torch_backend import bundle_weights
from model_training.batches import Indexes
from model_training.checkpoint import Weights
from model_training.dataset import Dataset
from model_training.evaluation.metrics import selection_score
from model_training.loop import initial_weights, train
from model_training.presets import Schedule
from model_training.tasks.commit_labels import CommitLabels

_SCHEDULE = Schedule(passes=3, batch_size=512, learning_rate=4e-3, warm_up=0.02, dropout=0, weight_decay=0.05)
_FEWEST_STEPS = 300  # for heads that start from nothing
_VALIDATIONS = 10  # a small corpus is soon memorised
_RATE_OF_TRAINED_HEADS = 5e-4
_WINDOWS_PER_BATCH = 1 << 16
_HEADS = ("size_risk", "history_size_risk")


@torch.no_grad()
def logits_by_counts(network: Network, data: Dataset) -> tuple[Floats, Floats]:
    """Of every window: without history, and with it where there is any."""
    windows = np.arange(len(data.windows.lengths))
    parts = [_logits(network, data, some) for some in np.array_split(windows, len(windows) // _WINDOWS_PER_BATCH + 1)]
    without, with_history = torch.cat(parts, dim=1).cpu().numpy()
    return without, np.asarray(np.where(data.per_window("change.has_facts"), with_history, without))


class CountsTask:
    chances: Floats | None = None

    def __init__(self, data: Dataset, held_out: Dataset) -> None:
        self._data, self._labels = data, CommitLabels(data)
        self._held_out = held_out.subset(held_out.labelled)
        self.examples = np.flatnonzero(data.labelled)
        self.lengths = np.zeros(len(data.labelled), dtype=np.intp)  # commits of one size would make lopsided batches
        self.identity = str(data.repositories)
        sizes = {"scale": (2,), "offsets": (len(data.repositories),)}
        self.training_only_shapes: Shapes = {f"{head}.{name}": size for head in _HEADS for name, size in sizes.items()}
        self.speeds = dict.fromkeys(self.training_only_shapes, 4.0)

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        """An offset absorbs each repository's own rate of blame, so that the heads learn to rank within one."""
        data, commits = self._data, self._labels.gathered(examples)
        repositories = data.windows.to_device(data["change.repository"][examples][commits.place])
        losses = {}
        for head, logits in zip(_HEADS, _logits(network, data, commits.windows), strict=True):
            offsets, scale = (network.weights[f"{head}.{name}"] for name in ("offsets", "scale"))
            losses[head] = commits.loss(logits + offsets[repositories] - offsets.mean(), scale, head != _HEADS[0])
        return losses

    def validate(self, network: Network) -> dict[str, float]:
        data, figures = self._held_out, {}
        buggy, repository = data["change.buggy"] == 1, data["change.repository"]
        for head, logits in zip(_HEADS, logits_by_counts(network, data), strict=True):
            risks = -np.expm1(-np.bincount(data["window.change"], hazard(np, logits.astype(np.float64))))
            merits = [selection_score(buggy[repository == one], risks[repository == one]) for one in set(repository)]
            figures[f"auc_{head}"] = float(np.mean(merits))
        return {"score": sum(figures.values()), **figures}


def _logits(network: Network, data: Dataset, windows: Indexes) -> Tensor:
    """A row for each of the heads."""
    measures, facts = data.counts(windows)
    with torch.autocast(measures.device.type, enabled=False):  # so small a network gains nothing from bfloat16
        return torch.stack([network.risk_by_counts(measures, known) for known in (None, facts)])


def fit_counts_heads(data: Dataset, held_out: Dataset, start: Bundle, out: Path, device: str, seed: int) -> Weights:
    task = CountsTask(data, held_out)
    shapes = {name: shape for name, shape in defect_head_shapes(start.architecture).items() if name.startswith(_HEADS)}
    schedule = replace(_SCHEDULE, seed=seed, validations=_VALIDATIONS)
    if start.history_calibration:
        schedule = replace(schedule, learning_rate=_RATE_OF_TRAINED_HEADS)
    elif schedule.passes * len(task.examples) < _FEWEST_STEPS * schedule.batch_size:
        schedule = replace(schedule, steps=_FEWEST_STEPS)
    kept = bundle_weights(start, device) if start.history_calibration else {}
    weights = initial_weights(shapes | task.training_only_shapes, kept, device, seed)
    best = train(task, start.architecture, weights, schedule, out)
    return {name: best[name] for name in shapes}
