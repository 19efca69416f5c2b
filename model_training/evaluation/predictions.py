"""A network's outputs on a dataset, gathered by hunk and by change as the hook gathers them."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.encoding import Batch
from ccbert_hook.model.network import Network
from ccbert_hook.model.risk import (
    Floats,
    change_risk,
    hazard_kept,
    unfix_evidence,
    window_hazards,
)
from ccbert_hook.policy.levels import Levels
from model_training import processes
from model_training.batches import Flags
from model_training.dataset import Dataset
from model_training.tuning import bfloat16_where_fast, keep_freed_memory

HEADS = ("model", "no_encoder", "no_history", "size_alone")
LINE_HEADS = {"model": 0, "no_encoder": 1, "no_history": 0}  # with their column of the shares


@dataclass(frozen=True)
class Predictions:
    hunk_hazards: dict[str, Floats]  # by each of HEADS
    line_hazards: dict[str, Floats]
    hazards: dict[str, Floats]  # these and the rest are per change
    reads_history: Flags  # where it does not, the first two of HEADS are the last two
    unfix: Floats

    def risk(self, bundle: Bundle) -> Floats:
        return change_risk(bundle, self.hazards["model"], self.reads_history)

    def warned(self, bundle: Bundle, with_history: bool) -> Flags:
        """By risk alone."""
        reads_history = self.reads_history & with_history
        risk = change_risk(bundle, self.hazards["model" if with_history else "no_history"], reads_history)
        plain, known = (Levels.shipped(bundle.calibration_for(one)).steps(risk) for one in (False, True))
        return np.asarray(np.where(reads_history, known, plain) > 0)


@torch.no_grad()
def predict(network: Network, data: Dataset, fast: bool) -> Predictions:
    """Every process must call it. `fast` runs the encoder in bfloat16, where the hook would use float32."""
    keep_freed_memory()
    store = data.windows
    reads_history = data["change.has_facts"] & ("history_risk.in.weight" in network.weights)
    own = np.arange(len(store.lengths))[processes.rank() :: processes.count()]

    def encoded(batch: Batch) -> list[Tensor]:
        with bfloat16_where_fast(store.device) if fast else nullcontext():
            return [output.float() for output in network(batch)]

    # Filled in place: small results kept between ever larger batches would stop the heap from being reused.
    outputs = torch.zeros(len(HEADS) + 1, len(store.lengths), device=store.device)
    log_shares = torch.zeros(int(data["window.lines"].sum()), 2, device=store.device)
    has_facts = store.to_device(reads_history[data["window.change"]])
    for rows, (pooled, unfix, shares) in store.run(own, encoded, shows_progress=True):
        windows = own[rows]
        measures, facts = data.counts(windows)
        log_shares[data.lines_of(windows)[0]] = shares
        without = torch.stack(network.risks(pooled, measures, None))
        known = torch.stack(network.risks(pooled, measures, facts)) if has_facts[windows].any() else without
        outputs[:, windows] = torch.cat([known.where(has_facts[windows], without)[:2], without[::2], unfix[None]])
    *risks, unfix = processes.summed(outputs).cpu().numpy()

    hunk, change, changes = data["window.hunk"], data["hunk.change"], len(reads_history)
    by_window = window_hazards(risks, hazard_kept(data["window.measures"]))
    by_hunk = {head: _sum_by(hunk, hazards, len(change)) for head, hazards in zip(HEADS, by_window, strict=True)}
    by_share = processes.summed(log_shares).exp().cpu().numpy()
    by_line = {
        head: by_window[HEADS.index(head)].repeat(data["window.lines"]) * by_share[:, column]
        for head, column in LINE_HEADS.items()
    }
    evidence = unfix_evidence(
        _max_by(hunk, unfix, len(change)), data["hunk.changed_lines"], np.bincount(change)[change]
    )
    by_change = {head: _sum_by(change, hazards, changes) for head, hazards in by_hunk.items()}
    return Predictions(by_hunk, by_line, by_change, reads_history, _max_by(change, evidence, changes))


def _sum_by(group: np.ndarray, values: np.ndarray, groups: int) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64)


def _max_by(group: np.ndarray, values: np.ndarray, groups: int) -> Floats:
    largest = np.full(groups, -np.inf)
    np.maximum.at(largest, group, values)
    return largest
