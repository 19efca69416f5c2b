"""Trains the heads that read only counts, of size and of history. With no encoder to run, they see every commit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from ccbert_hook.assess.probability import Floats
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, defect_head_shapes
from ccbert_hook.model.torch_backend import bundle_weights
from model_training.batches import Indexes
from model_training.checkpoint import Weights
from model_training.dataset import Dataset
from model_training.loop import initial_weights, train
from model_training.presets import Schedule

_SCHEDULE = Schedule(passes=2, batch_size=512, learning_rate=4e-3, warm_up=0.02, dropout=0, weight_decay=0.05)
_FEWEST_STEPS = 300  # for heads that start from nothing
_VALIDATIONS = 20  # a small corpus is soon memorised
_RATE_OF_TRAINED_HEADS = 5e-4
_REWRITTEN_SHARE = 0.5
_WINDOWS_PER_BATCH = 1 << 16
_HEADS = ("size_risk", "history_size_risk")


def window_labels(data: Dataset) -> Floats:
    """Blaming one commit for each fix is the surer label, and blaming every rewritten line the fuller one."""
    return np.asarray((1 - _REWRITTEN_SHARE) * data["window.blamed"] + _REWRITTEN_SHARE * data["window.rewritten"])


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


class _Commits:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.examples = np.flatnonzero(data.labelled)
        self._windows = np.bincount(data["window.change"])
        self._first_windows = self._windows.cumsum() - self._windows
        self._window_labels = window_labels(data).astype(np.float32)
        blamed, rewritten = (
            np.bincount(data["window.change"], data[f"window.{label}"]) > 0 for label in ("blamed", "rewritten")
        )
        self._labels = ((1 - _REWRITTEN_SHARE) * blamed + _REWRITTEN_SHARE * rewritten).astype(np.float32)

    def losses(self, network: Network, commits: Indexes) -> dict[str, Tensor]:
        """On each commit's risk, as the hook combines it from the windows', and on the windows' own."""
        to_device, sizes = self.data.windows.to_device, self._windows[commits]
        place = np.repeat(np.arange(len(commits)), sizes)
        windows = np.arange(len(place)) + (self._first_windows[commits] - sizes.cumsum() + sizes)[place]
        measures, facts = self.data.counts(windows)
        labels, of_windows = to_device(self._labels[commits]), to_device(self._window_labels[windows])
        commit, has_facts = to_device(place), to_device(self.data["change.has_facts"][commits]).float()
        shares = to_device(sizes).float().rsqrt()[commit]
        losses = {}
        for head, known, weights in zip(_HEADS, (None, facts), (torch.ones_like(has_facts), has_facts), strict=True):
            with torch.autocast(labels.device.type, enabled=False):  # so small a network gains nothing from bfloat16
                logits = network.risk_without_encoder(measures, known)
            slope, intercept = network.weights[f"{head}.scale"]
            hazards = torch.zeros_like(labels).index_add(0, commit, softplus(logits))
            by_commit = binary_cross_entropy_with_logits((1 + slope) * hazards.log() + intercept, labels, weights)
            by_window = binary_cross_entropy_with_logits(logits, of_windows, weights[commit] * shares, reduction="sum")
            losses[head] = by_commit + by_window / len(commits)
        return losses


class CountsTask:
    chances: Floats | None = None

    def __init__(self, data: Dataset, held_out: Dataset) -> None:
        training, self._held_out = _Commits(data), _Commits(held_out)
        self.examples, self.losses = training.examples, training.losses
        self.lengths = np.zeros(len(data.labelled), dtype=np.intp)
        self.identity = str(data.repositories)
        self.speeds = {f"{head}.scale": 4.0 for head in _HEADS}

    def validate(self, network: Network) -> dict[str, float]:
        losses = {name: loss.item() for name, loss in self._held_out.losses(network, self._held_out.examples).items()}
        return {"score": -sum(losses.values()), **losses}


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
