"""What each objective hides, and the loss on predicting it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.encoding import Batch
from ccbert_hook.model.network import Network, Shapes, linear_shapes, norm_shapes
from ccbert_hook.model.surroundings import UNKNOWN
from ccbert_hook.model.units import EQUAL, HIDDEN_ACTION
from ccbert_hook.model.vocabulary import MASK, NULL
from model_training.presets import OBJECTIVE_NAMES


class Objective(NamedTuple):
    hides: tuple[str, ...]
    share: float
    edit_weight: float = 1.0  # how much likelier an edited unit is to be hidden
    share_of: str = "units"  # or the tokens of one side


Objectives = Mapping[str, Objective]
PAPER_OBJECTIVES = {
    "masked_unit": Objective(("old", "new", "action"), 0.15),
    "masked_new": Objective(("new",), 0.15, share_of="new"),
    "masked_old": Objective(("old",), 0.15, share_of="old"),
    "masked_edit": Objective(("action",), 1.0),
}
# These hide disjoint units in one pass. They favour edits, since an unchanged token can be copied from the other side.
SHARED_PASS_OBJECTIVES = {
    "masked_unit": Objective(("old", "new", "action"), 0.15, 1.5),
    "masked_new": Objective(("new",), 0.05, 8.0),
    "masked_old": Objective(("old",), 0.03, 8.0),
    "masked_edit": Objective(("action",), 0.02, 2.0),
}
# CCMLM's tokens all arrive on the new side.
CCMLM_OBJECTIVES = {"masked_token": Objective(("new",), 0.15, share_of="new")}
_FILLERS = {"old": MASK, "new": MASK, "action": HIDDEN_ACTION, "usage": UNKNOWN, "surprise": UNKNOWN}


def forward_passes(shared_pass: bool, without: Collection[str], ccmlm: bool) -> list[Objectives]:
    """The objectives of each pass. `without` holds the paper's short names."""
    if ccmlm:
        return [CCMLM_OBJECTIVES]
    kept = [name for short, name in OBJECTIVE_NAMES.items() if short not in without]
    if not kept:
        raise CcbertError("every objective is switched off; leave at least one.")
    if shared_pass:
        return [{name: SHARED_PASS_OBJECTIVES[name] for name in kept}]
    return [{name: PAPER_OBJECTIVES[name]} for name in kept]


def prediction_head_shapes(architecture: Architecture, passes: Sequence[Objectives]) -> Shapes:
    width = architecture.width
    parts = {part for objectives in passes for objective in objectives.values() for part in objective.hides}
    shapes = linear_shapes("predict.action", width, HIDDEN_ACTION) if "action" in parts else {}
    for side in (side for side in ("old", "new") if side in parts):
        shapes |= token_head_shapes(architecture, side)
    return shapes


def token_head_shapes(architecture: Architecture, part: str) -> Shapes:
    name, width = f"predict.{part}", architecture.width
    shapes = linear_shapes(name, width, width) | norm_shapes(f"{name}.norm", width)
    return shapes | {f"{name}.token_bias": (architecture.vocabulary_size,)}


def choose_hidden(
    batch: Batch, objectives: Objectives, counts: Mapping[str, int], spared: Tensor | None = None
) -> dict[str, Tensor]:
    """Disjoint flat positions for each objective. Counts are fixed beforehand, so that the GPU is never waited for."""
    free = batch.present.flatten().clone()
    if spared is not None:
        free.index_fill_(0, spared, False)
    edited = (batch.action != EQUAL).flatten()
    chosen = {}
    for name, objective in objectives.items():
        weight = torch.where(edited, objective.edit_weight, 1.0)
        if len(objective.hides) == 1 and objective.hides != ("action",):  # an empty side has no token to hide
            weight = torch.where(getattr(batch, objective.hides[0]).flatten() == NULL, 1e-6, weight)
        lottery = torch.where(free, weight / torch.empty_like(weight).exponential_(), -1.0)
        chosen[name] = lottery.topk(max(1, int(objective.share * counts[objective.share_of])), sorted=False).indices
        free.index_fill_(0, chosen[name], False)
    return chosen


def masked_losses(
    network: Network,
    batch: Batch,
    passes: Sequence[Objectives],
    counts: Mapping[str, int],
    spared: Tensor | None = None,
) -> tuple[dict[str, Tensor], Tensor]:
    """With the last layer. `spared` holds flat positions that are never hidden.

    Each pass masks its own copy of the batch. The copies run as one, since a GPU is idle on a small batch.
    """
    chosen = [choose_hidden(batch, objectives, counts, spared) for objectives in passes]
    truth = {part: getattr(batch, part).flatten() for part in _FILLERS}
    shown = {part: ids.repeat(len(passes), 1) for part, ids in truth.items()}
    masks = [
        (copy, name, objective.hides, chosen[copy][name])
        for copy, objectives in enumerate(passes)
        for name, objective in objectives.items()
    ]
    for copy, _, parts, positions in masks:
        for part in (*parts, "usage", "surprise"):  # which would give the token away
            shown[part][copy].index_fill_(0, positions, _FILLERS[part])
    present = batch.present.repeat(len(passes), 1)
    old, new, action, usage, surprise = (ids.view_as(present) for ids in shown.values())
    last_layer = network.encode(old, new, action, usage, surprise, present)
    last_layers = last_layer.flatten(0, 1).chunk(len(passes))
    losses = {}
    for copy, name, parts, positions in masks:
        hidden = last_layers[copy].index_select(0, positions)
        of_parts = [cross_entropy(predicted(network, part, hidden), truth[part][positions]) for part in parts]
        losses[name] = torch.stack(of_parts).sum()
    return losses, last_layer


def predicted(network: Network, part: str, hidden: Tensor) -> Tensor:
    logits: Tensor = network.linear(f"predict.{part}", hidden)
    if part != "action":  # scored against the embedding table
        transformed = network.norm(f"predict.{part}.norm", network.ops.gelu(logits))
        logits = network.ops.linear(
            transformed, network.weights["tokens"], network.weights[f"predict.{part}.token_bias"]
        )
    return logits
