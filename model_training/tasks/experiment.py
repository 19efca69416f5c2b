"""`finetune` on a labelled set: trains a classifier on each fold, scores what it held out, and keeps one model."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Task
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.torch_backend import bundle_network
from ccbert_hook.storage import write_atomically
from ccbert_hook.text import printable
from model_training import processes
from model_training.checkpoint import CHECKPOINT, SCORES, require_same_settings, weights_checksum
from model_training.evaluation.outcome import Outcome, table_of
from model_training.evaluation.statistics import MODEL
from model_training.labelled.folds import Fold, folds_of, whole_set
from model_training.labelled.labelled_set import LabelledSet
from model_training.lineage import having_seen
from model_training.presets import Schedule
from model_training.tasks.calibration import classifier_levels
from model_training.tasks.classification import Classification, fit_classifier
from model_training.window_store import WindowStore


@dataclass(frozen=True)
class Experiment:
    task: Task
    data: LabelledSet
    start: Bundle
    schedule: Schedule
    device: str
    compiled: bool

    def held_out_scores(self, folds: Sequence[Fold], out: Path, keep_first_bundle: bool = False) -> Floats:
        """In the order of the folds' test sets."""
        folders = fold_folders(folds, out)
        return np.concatenate(
            [
                self.run(fold, folder, keep_first_bundle and folder == folders[0])
                for fold, folder in zip(folds, folders, strict=True)
            ]
        )

    def run(self, fold: Fold, out: Path, keep_bundle: bool) -> Floats:
        """A finished fold leaves its scores in place of its checkpoint, and is not run again."""
        store = WindowStore([self.data.columns], self.start.architecture, self.device)
        classification = Classification(self.data, fold.training, fold.validation, store)
        settings = (
            f"{self.task} {self.schedule} on {classification.identity} from {weights_checksum(self.start.weights)}"
        )
        record = out / SCORES
        if not record.exists():
            if processes.is_first():
                print(f"Training {out} on {len(fold.training):,} examples", file=sys.stderr)
            bundle = fit_classifier(
                classification, self.task, self.start, self.schedule, out, self.device, self.compiled
            )
            if processes.is_first():
                network = bundle_network(bundle, self.device)  # as stored, in half precision
                if keep_bundle:
                    levels = None
                    if self.task == "defect":
                        typical = float(self.data.labels[fold.training].mean())
                        levels = classifier_levels(classification.scores(network, fold.validation), typical)
                    for name, commit_ids in self.data.listing.landmarks.items():
                        bundle = having_seen(bundle, name, "train", commit_ids)
                    replace(bundle, calibration=levels).save(out)
                scores = classification.scores(network, fold.test).tolist()
                write_atomically(record, json.dumps({"settings": settings, "scores": scores}).encode())
                (out / CHECKPOINT).unlink()
            processes.wait_for_all()
        stored = json.loads(record.read_bytes())
        require_same_settings(out, stored["settings"], settings)
        return np.array(stored["scores"])


def fold_folders(folds: Sequence[Fold], out: Path) -> list[Path]:
    return [out / f"fold-{number}" for number in range(1, len(folds) + 1)] if len(folds) > 1 else [out]


def finetune_on_labels(experiment: Experiment, folds_by_bug: bool, out: Path) -> None:
    data, start = experiment.data, experiment.start
    if processes.is_first():
        data.report_not_found(out)
    folds = folds_of(data, experiment.task, folds_by_bug)
    if len(folds) > 1:  # first, so that a folder in use is refused at once
        experiment.run(whole_set(data, folds_by_bug), out, keep_bundle=True)
    scores = experiment.held_out_scores(folds, out, keep_first_bundle=len(folds) == 1)
    if not processes.is_first():
        return
    outcome = Outcome.beside_baselines(experiment.task, data, folds, {MODEL: scores})
    outcome.write(out)
    for title, figures in (
        (f"{len(scores):,} held out", outcome.figures),
        ("made by tools", outcome.tool_made_figures),
    ):
        if figures:
            header, *rows = table_of(experiment.task, figures, brief=True)
            table = Table(title, *header[1:], box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
            for row in rows:
                table.add_row(*row)
            Console(highlight=False, markup=False).print(table)
    seen = [name for name in data.listing.landmarks if name in start.seen]
    if seen or start.task:
        source = printable(", ".join(seen)) if seen else "labelled examples"
        print(f"The starting model has learnt from {source}; any overlap flatters these figures.", file=sys.stderr)
