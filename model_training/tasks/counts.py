"""Trains the heads that read only counts, of size and of history. With no encoder to run, they see every commit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.assess.probability import Floats
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, defect_head_shapes
from ccbert_hook.model.torch_backend import bundle_weights
from model_training.batches import Indexes
from model_training.checkpoint import Weights
from model_training.dataset import Dataset
from model_training.loop import initial_weights, train
from model_training.presets import Schedule
from model_training.tasks.commit_labels import CommitLabels, Commits

_SCHEDULE = Schedule(passes=2, batch_size=512, learning_rate=4e-3, warm_up=0.02, dropout=0, weight_decay=0.05)
_FEWEST_STEPS = 300  # for heads that start from nothing
_VALIDATIONS = 20  # a small corpus is soon memorised
_RATE_OF_TRAINED_HEADS = 5e-4
_WINDOWS_PER_BATCH = 1 << 16
_HEADS = ("size_risk", "history_size_risk")


@torch.no_grad()
def logits_without_encoder(network: Network, data: Dataset) -> tuple[Floats, Floats]:
    """Of every window: without history, and with it where there is any."""
    windows = np.arange(len(data.windows.lengths))
    parts = []
    for batch in np.array_split(windows, len(windows) // _WINDOWS_PER_BATCH + 1):
        measures, facts = data.counts(batch)
        parts.append(torch.stack([network.risk_without_encoder(measures, known) for known in (None, facts)]))
    without, with_history = torch.cat(parts, dim=1).cpu().numpy()
    return without, np.asarray(np.where(data.per_window("change.has_facts"), with_history, without))


class CountsTask:
    chances: Floats | None = None

    def __init__(self, data: Dataset, held_out: Dataset) -> None:
        self._data, self._labels = data, CommitLabels(data)
        self._held_out, self._held_out_commits = (
            held_out,
            CommitLabels(held_out).gathered(np.flatnonzero(held_out.labelled)),
        )
        self.examples = np.flatnonzero(data.labelled)
        self.lengths = np.zeros(len(data.labelled), dtype=np.intp)  # commits of one size would make lopsided batches
        self.identity = str(data.repositories)
        self.speeds = {f"{head}.scale": 4.0 for head in _HEADS}

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        return _losses(network, self._data, self._labels.gathered(examples))

    def validate(self, network: Network) -> dict[str, float]:
        losses = {name: loss.item() for name, loss in _losses(network, self._held_out, self._held_out_commits).items()}
        return {"score": -sum(losses.values()), **losses}


def _losses(network: Network, data: Dataset, commits: Commits) -> dict[str, Tensor]:
    measures, facts = data.counts(commits.windows)
    with torch.autocast(measures.device.type, enabled=False):  # so small a network gains nothing from bfloat16
        return {
            head: commits.loss(
                network.risk_without_encoder(measures, known), network.weights[f"{head}.scale"], known is facts
            )
            for head, known in zip(_HEADS, (None, facts), strict=True)
        }


def fit_counts_heads(data: Dataset, held_out: Dataset, start: Bundle, out: Path, device: str, seed: int) -> Weights:
    task = CountsTask(data, held_out)
    shapes = {name: shape for name, shape in defect_head_shapes(start.architecture).items() if name.startswith(_HEADS)}
    schedule = replace(_SCHEDULE, seed=seed, validations=_VALIDATIONS)
    if start.history_calibration:
        schedule = replace(schedule, learning_rate=_RATE_OF_TRAINED_HEADS)
    elif schedule.passes * len(task.examples) < _FEWEST_STEPS * schedule.batch_size:
        schedule = replace(schedule, steps=_FEWEST_STEPS)
    kept = bundle_weights(start, device) if start.history_calibration else {}
    weights = initial_weights(shapes | dict.fromkeys(task.speeds, (2,)), kept, device, seed)
    best = train(task, start.architecture, weights, schedule, out)
    return {name: best[name] for name in shapes}
