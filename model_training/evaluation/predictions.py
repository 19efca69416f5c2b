"""A network's outputs on a dataset, gathered by hunk and by change as the hook gathers them."""

from dataclasses import dataclass

import numpy as np
import torch

from ccbert_hook.assess.probability import Floats, hazard, unfix_evidence
from ccbert_hook.model.network import Network
from ccbert_hook.report.progress import with_progress
from model_training.batches import batches_by_length
from model_training.dataset import Dataset

_WINDOWS_PER_BATCH = {"cuda": 2048, "cpu": 32}


@dataclass(frozen=True)
class Predictions:
    hunk_hazard: Floats
    hunk_size_hazard: Floats  # without the encoder
    hazard: Floats  # per change, as are the rest
    size_hazard: Floats
    unfix: Floats


@torch.no_grad()
def predict(network: Network, data: Dataset) -> Predictions:
    store = data.windows
    batches = batches_by_length(np.arange(len(store.lengths)), store.lengths, _WINDOWS_PER_BATCH[store.device])
    # Filled in place: small results kept between ever larger batches would stop the heap from being reused.
    outputs = torch.empty(3, len(store.lengths), device=store.device)
    for windows in with_progress(iter(batches), len(batches)):
        logits = network(store.load(windows).batch)
        outputs[:, windows] = torch.stack([logits.risk, logits.size_risk, logits.unfix]).float()
    risk, size_risk, unfix = outputs.cpu().numpy()

    hunk, change = data["window.hunk"], data["hunk.change"]
    hunk_hazard, hunk_size_hazard = (_sum_by(hunk, hazard(logit), len(change)) for logit in (risk, size_risk))
    hunk_unfix = _max_by(hunk, unfix, len(change))
    evidence = unfix_evidence(hunk_unfix, data["hunk.changed_lines"], np.bincount(change)[change])
    changes = len(data["change.id"])
    return Predictions(
        hunk_hazard,
        hunk_size_hazard,
        hazard=_sum_by(change, hunk_hazard, changes),
        size_hazard=_sum_by(change, hunk_size_hazard, changes),
        unfix=_max_by(change, evidence, changes),
    )


def _sum_by(group: np.ndarray, values: np.ndarray, groups: int) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64)


def _max_by(group: np.ndarray, values: np.ndarray, groups: int) -> Floats:
    largest = np.full(groups, -np.inf)
    np.maximum.at(largest, group, values)
    return largest
