"""Fine-tunes the encoder, and the heads that the hook uses, on labels mined from history."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, Shapes, defect_head_shapes, encoder_shapes, linear_shapes
from ccbert_hook.model.torch_backend import bundle_network, bundle_weights
from model_training import processes
from model_training.batches import Indexes
from model_training.corpus.layout import ON_BLAMED_LINE, ON_WRITTEN_LINE, UNLABELLED, Corpus
from model_training.dataset import Dataset
from model_training.evaluation.metrics import figures_by_repository, mean_figures
from model_training.evaluation.predictions import predict
from model_training.evaluation.run import report
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import Schedule
from model_training.tasks.calibration import calibrate

# Labels are noisy: after about two passes the encoder memorises them, and validation figures fall.
SCHEDULE = Schedule(passes=2, batch_size=512, learning_rate=4e-4, warm_up=0.05, dropout=0.1, weight_decay=0.05)
_YEAR_SECONDS = 365 * 24 * 3600
_HEAD_SPEED = 5.0  # heads start from nothing
_OFFSET_SPEED = 15.0  # and each offset sees few examples
_UNFIX_WEIGHT_OF_LARGER_CHANGES = 0.1
_KIND_WEIGHT = 0.4
_BLAME_WEIGHT = 0.1


class DefectTask:
    def __init__(self, corpus: Corpus, device: str) -> None:
        self.data = data = Dataset.of_role(corpus, "train", device)
        self.held_out = Dataset.of_role(corpus, "validation", device)
        data.require_both_labels()
        self.held_out.require_both_labels()
        labelled, small = data.per_window("change.buggy") != UNLABELLED, data.per_window("change.is_small")
        is_fix, is_backwards = data.per_window("change.is_fix"), data.per_window("change.is_backwards")
        self.examples, self.lengths = (
            np.flatnonzero((labelled | small) & ~data["window.repeated"]),
            data.windows.lengths,
        )
        self.identity = str(data.repositories)

        # How often code gets blamed differs by project and year, with their habits of writing messages. Offsets
        # absorb that in training, so that the encoder gains nothing by recognising a project.
        year = data.per_window("change.time") // _YEAR_SECONDS
        periods, period = np.unique(year * len(data.repositories) + data.per_window("change.repository"), False, True)
        # The figure that matters is per commit, so each window of a large commit counts for less.
        risk_weight = labelled / np.sqrt(np.bincount(data["window.change"])[data["window.change"]])
        targets = {
            "period": period,
            "blamed": data["window.blamed"].astype(np.float32),
            "risk_weight": (risk_weight / risk_weight[self.examples].mean()).astype(np.float32),
            "unfix": (is_fix & is_backwards).astype(np.float32),
            "unfix_weight": np.where(small, 1, _UNFIX_WEIGHT_OF_LARGER_CHANGES).astype(np.float32),
            "kind": np.stack([is_fix, is_backwards], axis=1).astype(np.float32),
            "small": small.astype(np.float32),
        }
        self._targets = {name: data.windows.to_device(values) for name, values in targets.items()}

        offsets: Shapes = {f"{head}.offsets": (len(periods),) for head in ("risk", "size_risk", "unfix")}
        self.training_only_shapes = offsets | linear_shapes("kind", 2 * corpus.architecture.width, 2)
        self.speeds = dict.fromkeys(defect_head_shapes(corpus.architecture), _HEAD_SPEED)
        self.speeds |= dict.fromkeys(offsets, _OFFSET_SPEED)

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        batch, flags, _ = self.data.windows.load(examples)
        rows = self.data.windows.to_device(examples)
        target = {name: values[rows] for name, values in self._targets.items()}
        last_layer = network.encode(batch.old, batch.new, batch.action, batch.present)
        pooled = network.pool(last_layer, batch)
        logits = network.heads(last_layer, pooled, batch.measures)

        def with_offset(head: str, label: Tensor, weight: Tensor) -> Tensor:
            offsets = network.weights[f"{head}.offsets"]
            shifted = getattr(logits, head).float() + offsets[target["period"]] - offsets.mean()
            return binary_cross_entropy_with_logits(shifted, label, weight)

        # Is it a fix, and is it backwards? The two halves of `unfix` have many more examples than the whole.
        kind = binary_cross_entropy_with_logits(
            network.linear("kind", pooled), target["kind"], target["small"][:, None]
        )
        suspects = ((flags & ON_WRITTEN_LINE) > 0) * target["blamed"][:, None]
        blame = binary_cross_entropy_with_logits(logits.blame, ((flags & ON_BLAMED_LINE) > 0).float(), reduction="none")
        return {
            "risk": with_offset("risk", target["blamed"], target["risk_weight"]),
            "size_risk": with_offset("size_risk", target["blamed"], target["risk_weight"]),
            "unfix": with_offset("unfix", target["unfix"], target["unfix_weight"]),
            "kind": _KIND_WEIGHT * kind,
            "blame": _BLAME_WEIGHT * (blame * suspects).sum() / suspects.sum().clamp(min=len(rows)),
        }

    def validate(self, network: Network) -> dict[str, float]:
        mean = mean_figures(figures_by_repository(self.held_out, predict(network, self.held_out), None))
        shown = ("commit_auc.no_encoder", "same_size_auc.model", "hunk_auc.model", "undone_fixes_caught.model")
        return {"score": mean["commit_auc.model"], **{name: mean[name] for name in shown}}


def finetune_defect(
    corpus: Corpus, start: Bundle, schedule: Schedule, out: Path, name: str, device: str, compiled: bool
) -> None:
    corpus.require_match(start)
    architecture = start.architecture
    if architecture.concatenated:
        raise CcbertError(
            f"{start.name} is CCMLM, which cannot tell a hunk's lines apart; give it a label file instead."
        )
    task = DefectTask(corpus, device)
    shapes = encoder_shapes(architecture) | defect_head_shapes(architecture)
    all_shapes = shapes | task.training_only_shapes
    weights = initial_weights(all_shapes, bundle_weights(start, device), device, schedule.seed)
    best = train(task, architecture, weights, schedule, out, compiled)
    if not processes.is_first():
        return

    bundle = replace(start, name=name, task=None, weights=for_bundle(best, shapes), seen=corpus.seen | start.seen)
    predicted = predict(bundle_network(bundle, device), task.held_out)  # calibrated as stored, in half precision
    calibration = calibrate(task.held_out, predicted)
    replace(bundle, calibration=calibration).save(out)
    report(task.held_out, predicted, calibration, out)
