"""Fine-tunes the encoder, and the heads that the hook uses, on labels mined from history."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import PRETRAINING_HEADS, Network, defect_head_shapes, encoder_shapes, linear_shapes
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.torch_backend import TorchOperations, bundle_network, bundle_weights
from model_training import processes
from model_training.batches import Indexes, drawn, shuffled_batches
from model_training.checkpoint import CHECKPOINT, Weights, weights_in
from model_training.corpus.layout import Corpus
from model_training.dataset import Dataset
from model_training.evaluation.predictions import predict
from model_training.evaluation.run import report
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import Schedule
from model_training.tasks.calibration import calibrated, calibration_sample
from model_training.tasks.counts import fit_counts_heads
from model_training.tasks.defect_draws import Draws
from model_training.tasks.line_ranking import LineRanking
from model_training.tasks.unfix import with_unfix_refitted
from model_training.window_store import partly_as_patches

_HEAD_SPEED, _WORDS_SPEED, _HASHED_SPEED = 5.0, 10.0, 3.0  # most hashed weights are seen seldom, and soon overfit
_KIND_WEIGHT = 0.4
_RANKING_WEIGHT = 3.0
_VALIDATION_BATCHES, _VALIDATION_BATCH_SIZE = 64, 128


class DefectTask:
    def __init__(self, data: Dataset, held_out: Dataset, counts_heads: Network) -> None:
        self.draws, self._held_out = Draws(data, counts_heads), Draws(held_out, counts_heads)
        self.examples = np.arange(len(self.draws.commits))
        self.chances: Floats | None = self.draws.commit_chances
        self.lengths = np.zeros(len(self.examples), dtype=np.intp)  # commits of one size would make lopsided batches
        self.identity = f"the lines of {data.repositories}"
        self.training_only_shapes = linear_shapes("kind", 2 * counts_heads.architecture.width + 2, 2)
        heads = defect_head_shapes(counts_heads.architecture) | self.training_only_shapes
        self.speeds = {name: _WORDS_SPEED if name.startswith("words.") else _HEAD_SPEED for name in heads}
        self.speeds["words.hashed"] = _HASHED_SPEED
        commits = drawn(np.arange(len(self._held_out.commits)), self._held_out.commit_chances, [0])
        batches = shuffled_batches(commits, np.zeros_like(self._held_out.commits), _VALIDATION_BATCH_SIZE, [0])
        self._held_out_batches = batches[:_VALIDATION_BATCHES]

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        return _losses(network, self.draws, examples)

    def validate(self, network: Network) -> dict[str, float]:
        torch.manual_seed(0)
        results = [_losses(network, self._held_out, processes.own_share(batch)) for batch in self._held_out_batches]
        own = torch.tensor([[loss.item() for loss in result.values()] for result in results]).mean(dim=0)
        means = processes.summed(own.to(self._held_out.data.windows.device)) / processes.count()
        losses = dict(zip(results[0], means.tolist(), strict=True))
        return {"score": -sum(losses.values()), **losses}


def _losses(network: Network, draws: Draws, commits: Indexes) -> dict[str, Tensor]:
    data, windows = draws.data, draws.windows_of(commits)
    results = data.windows.run(windows, lambda batch: network(partly_as_patches(batch, network.architecture)))
    places, outputs = zip(*results, strict=True)
    windows = windows[np.concatenate(places)]
    pooled, unfix, log_shares = (torch.cat(parts).float() for parts in zip(*outputs, strict=True))
    (measures, facts), target = data.counts(windows), draws.targets(windows)
    without, with_history = (network.risks(pooled, measures, known) for known in (None, facts))
    ranking = LineRanking(data, windows, target["chance"])

    def risk_loss(logits: Tensor, head: str) -> Tensor:
        logits = logits.float() + target[f"{head}_offset"]
        return target["buggy"] * softplus(-logits) + target["clean"] * softplus(logits)

    # Is it a fix, and is it backwards? The two halves of `unfix` have many more examples than the whole.
    kind = binary_cross_entropy_with_logits(network.linear("kind", pooled), target["kind"], target["small"][:, None])
    return {
        "risk": risk_loss(without.model, "risk").mean(),
        "history_risk": (risk_loss(with_history.model, "history_risk") * target["has_facts"]).mean(),
        "ranking": _RANKING_WEIGHT * ranking.loss(without.model.float(), log_shares[:, 0]),
        # The words must stand alone too, or they would leave to the encoder what they can say more surely.
        "words_risk": risk_loss(without.no_encoder, "risk").mean(),
        "words_ranking": _RANKING_WEIGHT * ranking.loss(without.no_encoder.float(), log_shares[:, 1]),
        "unfix": binary_cross_entropy_with_logits(
            unfix + target["unfix_offset"], target["unfix"], target["unfix_weight"]
        ),
        "kind": _KIND_WEIGHT * kind,
    }


def finetune_defect(
    corpus: Corpus, start: Bundle, schedule: Schedule, out: Path, name: str, device: str, compiled: bool
) -> None:
    corpus.require_match(start)
    architecture = corpus.architecture_after(start)
    if architecture.concatenated:
        raise CcbertError(
            f"{start.name} is CCMLM, which cannot tell a hunk's lines apart; give it a label file instead."
        )
    data, held_out = (Dataset.of_role(corpus, role, device) for role in ("train", "validation"))
    data.require_both_labels()
    held_out.require_both_labels()
    counts_heads = fit_counts_heads(data, held_out, start, out / "counts", device, schedule.seed)
    task = DefectTask(data, held_out, Network(architecture, counts_heads, TorchOperations()))
    shapes = encoder_shapes(architecture) | defect_head_shapes(architecture)
    with processes.first_then_others():
        kept = bundle_weights(start, device) | _weights_of_an_earlier_release(out) | counts_heads
    weights = initial_weights(shapes | task.training_only_shapes, kept, device, schedule.seed, frozen=counts_heads)
    best = train(task, architecture, weights, schedule, out, compiled)

    stored = for_bundle(best, shapes) | {
        key: w for key, w in start.weights.items() if key.startswith(PRETRAINING_HEADS)
    }
    bundle = replace(corpus.seen_by(start), name=name, architecture=architecture, task=None, weights=stored)
    bundle = with_unfix_refitted(bundle, task.draws, out / "unfix", schedule.seed)
    sample = calibration_sample(held_out)
    predicted = predict(bundle_network(bundle, device), sample, fast=True)  # with the weights as stored
    if processes.is_first():
        bundle = calibrated(bundle, sample, predicted)
        bundle.save(out)
        report(sample, predicted, bundle, out)


def _weights_of_an_earlier_release(out: Path) -> Weights:
    """A run that was stopped before 0.7.0 had other losses. So its weights are kept, and its schedule starts again."""
    checkpoint, earlier = out / CHECKPOINT, out / f"earlier-{CHECKPOINT}"
    if "blame.weight" in weights_in(checkpoint) and not (out / "config.json").exists():
        shutil.rmtree(out / "unfix", ignore_errors=True)
        checkpoint.rename(earlier)
    return weights_in(earlier)
