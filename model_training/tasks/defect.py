"""Fine-tunes the encoder, and the heads that the hook uses, on labels mined from history."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, defect_head_shapes, encoder_shapes, linear_shapes
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.torch_backend import TorchOperations, bundle_network, bundle_weights
from model_training import processes
from model_training.batches import Indexes, drawn, shuffled_batches
from model_training.corpus.layout import ON_BLAMED_LINE, ON_REWRITTEN_LINE, ON_WRITTEN_LINE, Corpus
from model_training.dataset import Dataset
from model_training.evaluation.predictions import predict
from model_training.evaluation.run import report
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import Schedule
from model_training.tasks.calibration import calibrated, calibration_sample
from model_training.tasks.counts import fit_counts_heads
from model_training.tasks.defect_draws import Draws
from model_training.tasks.unfix import with_unfix_refitted

_HEAD_SPEED = 5.0
_KIND_WEIGHT = 0.4
_BLAME_WEIGHT = 0.5
_VALIDATION_BATCHES, _VALIDATION_BATCH_SIZE = 256, 32
_IMPOSSIBLE = -1e4


class DefectTask:
    def __init__(self, data: Dataset, held_out: Dataset, counts_heads: Network) -> None:
        self.draws, self._held_out = Draws(data, counts_heads), Draws(held_out, counts_heads)
        self.examples, self.lengths = self.draws.examples, data.windows.lengths
        self.chances: Floats | None = self.draws.chances
        self.identity = str(data.repositories)
        self.training_only_shapes = linear_shapes("kind", 2 * counts_heads.architecture.width, 2)
        self.speeds = dict.fromkeys(
            defect_head_shapes(counts_heads.architecture) | self.training_only_shapes, _HEAD_SPEED
        )
        windows = drawn(self._held_out.examples, self._held_out.chances, [0])
        batches = shuffled_batches(windows, held_out.windows.lengths, _VALIDATION_BATCH_SIZE, [0])
        self._held_out_batches = batches[:_VALIDATION_BATCHES]

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        return _losses(network, self.draws, examples)

    def validate(self, network: Network) -> dict[str, float]:
        batches = (processes.own_share(batch) for batch in self._held_out_batches)
        results = [_losses(network, self._held_out, windows) for windows in batches]
        own = torch.tensor([[loss.item() for loss in result.values()] for result in results]).mean(dim=0)
        means = processes.summed(own.to(self._held_out.data.windows.device)) / processes.count()
        losses = dict(zip(results[0], means.tolist(), strict=True))
        return {"score": -sum(losses.values()), **losses}


def _losses(network: Network, draws: Draws, windows: Indexes) -> dict[str, Tensor]:
    batch, flags, _ = draws.data.windows.load(windows)
    measures, facts = draws.data.counts(windows)
    target = draws.targets(windows)
    pooled, unfix, blame = network(batch)

    def risk_loss(head: str, known: Tensor | None) -> Tensor:
        logits = network.risks(pooled, measures, known).model.float() + target[f"{head}_offset"]
        return target["buggy"] * softplus(-logits) + target["clean"] * softplus(logits)

    # Is it a fix, and is it backwards? The two halves of `unfix` have many more examples than the whole.
    kind = binary_cross_entropy_with_logits(network.linear("kind", pooled), target["kind"], target["small"][:, None])
    return {
        "risk": risk_loss("risk", None).mean(),
        "history_risk": (risk_loss("history_risk", facts) * target["has_facts"]).mean(),
        "unfix": binary_cross_entropy_with_logits(
            unfix.float() + target["unfix_offset"], target["unfix"], target["unfix_weight"]
        ),
        "kind": _KIND_WEIGHT * kind,
        "blame": _BLAME_WEIGHT * _blame_loss(blame.float(), flags),
    }


def _blame_loss(logits: Tensor, flags: Tensor) -> Tensor:
    """A softmax over each window's written units should fall on a line that was rewritten, or else only blamed."""
    written, blamed, rewritten = ((flags & mark) > 0 for mark in (ON_WRITTEN_LINE, ON_BLAMED_LINE, ON_REWRITTEN_LINE))
    guilty = written & rewritten.where(rewritten.any(dim=1, keepdim=True), blamed)
    of_all, of_guilty = (logits.where(units, _IMPOSSIBLE).logsumexp(dim=1) for units in (written, guilty))
    return ((of_all - of_guilty) * guilty.any(dim=1)).mean()


def finetune_defect(
    corpus: Corpus, start: Bundle, schedule: Schedule, out: Path, name: str, device: str, compiled: bool
) -> None:
    corpus.require_match(start)
    architecture = start.architecture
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
    kept = bundle_weights(start, device) | counts_heads
    weights = initial_weights(shapes | task.training_only_shapes, kept, device, schedule.seed, frozen=counts_heads)
    best = train(task, architecture, weights, schedule, out, compiled)

    bundle = replace(corpus.seen_by(start), name=name, task=None, weights=for_bundle(best, shapes))
    bundle = with_unfix_refitted(bundle, task.draws, out / "unfix", schedule.seed)
    sample = calibration_sample(held_out)
    predicted = predict(bundle_network(bundle, device), sample, fast=True)  # with the weights as stored
    if processes.is_first():
        bundle = calibrated(bundle, sample, predicted)
        bundle.save(out)
        report(sample, predicted, bundle, out)
