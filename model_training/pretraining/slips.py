"""Finding a planted slip's first wrong token, and putting the right one in its place."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from ccbert_hook.model.config import Architecture
from ccbert_hook.model.encoding import Batch
from ccbert_hook.model.network import Network, Shapes, linear_shapes
from ccbert_hook.model.vocabulary import NULL
from model_training.batches import Indexes
from model_training.corpus.layout import NO_SLIP
from model_training.dataset import Dataset
from model_training.pretraining.objectives import predicted, token_head_shapes

_FINDING_WEIGHT = 2.0
_FALSE_ALARM_RATE = 0.02  # of real windows
_NEAR_UNITS = 3


class Slips(NamedTuple):
    """Those of a batch."""

    units: Tensor  # for each window, or NO_SLIP
    positions: Tensor  # flat, and only of the windows that have one
    repairs: Tensor

    @classmethod
    def of(cls, data: Dataset, windows: Indexes, batch: Batch) -> "Slips":
        units = data["window.slip"][windows].astype(np.int64)
        rows = np.flatnonzero(units != NO_SLIP)
        positions, repairs = rows * batch.new.shape[1] + units[rows], data["window.repair"][windows[rows]]
        return cls(*map(data.windows.to_device, (units, positions, repairs.astype(np.int64))))


def slip_head_shapes(architecture: Architecture) -> Shapes:
    return linear_shapes("predict.slip", architecture.width, 1) | token_head_shapes(architecture, "repair")


def slip_logits(network: Network, last_layer: Tensor, batch: Batch) -> Tensor:
    """For each window: first that it has no slip, and then that each unit is one."""
    logits: Tensor = network.linear("predict.slip", last_layer)[..., 0].float()
    return pad(logits.where(batch.present & (batch.new != NULL), -torch.inf), (1, 0))


def slip_losses(network: Network, last_layer: Tensor, batch: Batch, slips: Slips) -> dict[str, Tensor]:
    repairs = predicted(network, "repair", last_layer.flatten(0, 1).index_select(0, slips.positions))
    return {
        "slip_finding": _FINDING_WEIGHT * cross_entropy(slip_logits(network, last_layer, batch), slips.units - NO_SLIP),
        "slip_repair": cross_entropy(repairs, slips.repairs, reduction="sum") / len(slips.units),
    }


def slips_found(network: Network, data: Dataset, windows: Indexes) -> float:
    """With nothing masked: the share that it points at more surely than at 98% of the real windows."""

    def likeliest(batch: Batch) -> Tensor:
        chance, unit = slip_logits(network, network.encode(*batch.inputs), batch).softmax(1)[:, 1:].max(1)
        return torch.stack([chance, unit.float()])

    rows, answers = zip(*data.windows.run(windows, likeliest), strict=True)
    (chance, unit), truth = torch.cat(answers, dim=1).cpu().numpy(), data["window.slip"][windows[np.concatenate(rows)]]
    is_real = truth == NO_SLIP
    if is_real.all() or not is_real.any():
        return 0.0
    is_found = (chance > np.quantile(chance[is_real], 1 - _FALSE_ALARM_RATE)) & (abs(unit - truth) <= _NEAR_UNITS)
    return float(is_found[~is_real].mean())
