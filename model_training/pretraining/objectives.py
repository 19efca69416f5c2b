"""What each objective hides, and the loss on predicting it."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ccbert_hook.encoding.units import EQUAL, HIDDEN_ACTION
from ccbert_hook.encoding.vocabulary import MASK, NULL
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.network import Batch, Network, Shapes, linear_shapes, norm_shapes


class Objective(NamedTuple):
    hides: tuple[str, ...]
    share: float  # of the units
    edit_weight: float = 1.0  # how much likelier an edited unit is to be hidden


PAPER_OBJECTIVES = {
    "masked_unit": Objective(("old", "new", "action"), 0.15),
    "masked_new": Objective(("new",), 0.15),
    "masked_old": Objective(("old",), 0.15),
    "masked_edit": Objective(("action",), 1.0),
}
# These hide disjoint units in one pass. They favour edits, since an unchanged token can be copied from the other side.
SHARED_PASS_OBJECTIVES = {
    "masked_unit": Objective(("old", "new", "action"), 0.15, 1.5),
    "masked_new": Objective(("new",), 0.05, 8.0),
    "masked_old": Objective(("old",), 0.03, 8.0),
    "masked_edit": Objective(("action",), 0.02, 2.0),
}
_FILLERS = {"old": MASK, "new": MASK, "action": HIDDEN_ACTION}


def prediction_head_shapes(architecture: Architecture) -> Shapes:
    width = architecture.width
    shapes = linear_shapes("predict.action", width, HIDDEN_ACTION)
    for side in ("old", "new"):
        shapes |= linear_shapes(f"predict.{side}", width, width) | norm_shapes(f"predict.{side}.norm", width)
        shapes[f"predict.{side}.token_bias"] = (architecture.vocabulary_size,)
    return shapes


def choose_hidden(batch: Batch, objectives: Mapping[str, Objective], units: int) -> dict[str, Tensor]:
    """Disjoint flat positions for each objective. Counts are fixed beforehand, so that the GPU is never waited for."""
    free = batch.present.flatten().clone()
    edited = (batch.action != EQUAL).flatten()
    chosen = {}
    for name, objective in objectives.items():
        weight = torch.where(edited, objective.edit_weight, 1.0)
        if len(objective.hides) == 1 and objective.hides != ("action",):  # an empty side has no token to hide
            weight = torch.where(getattr(batch, objective.hides[0]).flatten() == NULL, 1e-6, weight)
        lottery = torch.where(free, weight / torch.empty_like(weight).exponential_(), -1.0)
        chosen[name] = lottery.topk(max(1, int(objective.share * units)), sorted=False).indices
        free.index_fill_(0, chosen[name], False)
    return chosen


def masked_losses(network: Network, batch: Batch, objectives: Mapping[str, Objective], units: int) -> dict[str, Tensor]:
    """One forward pass. `units` counts the batch's units, without padding."""
    chosen = choose_hidden(batch, objectives, units)
    truth = {part: getattr(batch, part).flatten() for part in _FILLERS}
    shown = {part: ids.clone() for part, ids in truth.items()}
    for name, positions in chosen.items():
        for part in objectives[name].hides:
            shown[part].index_fill_(0, positions, _FILLERS[part])
    old, new, action = (ids.view_as(batch.action) for ids in shown.values())
    last_layer = network.encode(old, new, action, batch.present).flatten(0, 1)
    losses = {}
    for name, positions in chosen.items():
        hidden = last_layer.index_select(0, positions)
        parts = [
            cross_entropy(_predict(network, part, hidden), truth[part][positions]) for part in objectives[name].hides
        ]
        losses[name] = torch.stack(parts).sum()
    return losses


def _predict(network: Network, part: str, hidden: Tensor) -> Tensor:
    logits: Tensor = network.linear(f"predict.{part}", hidden)
    if part != "action":  # scored against the embedding table
        transformed = network.norm(f"predict.{part}.norm", network.ops.gelu(logits))
        logits = network.ops.linear(
            transformed, network.weights["tokens"], network.weights[f"predict.{part}.token_bias"]
        )
    return logits
