"""A classifier's held-out scores beside the baselines', as files and as a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ccbert_hook.model.config import Task
from ccbert_hook.model.risk import Floats
from model_training.batches import Indexes
from model_training.evaluation import baselines
from model_training.evaluation.metrics import Figures
from model_training.evaluation.statistics import MODEL, Scored, compare
from model_training.labelled.folds import Fold
from model_training.labelled.labelled_set import LabelledSet
from model_training.outputs import write_csv, write_json

DEVELOPER = "developer"
SCORER_TITLES = {
    "lines_added": "lines added",
    "developer_rule": "a developer wrote it",
    "bag_of_tokens": "bag of tokens",
    "measures": "measures alone",
    "no_pretraining": "no pre-training",
    MODEL: "CCBERT",
    "joined": "CCBERT and measures",
}


@dataclass(frozen=True)
class Outcome:
    task: Task
    data: LabelledSet
    scored: Indexes
    scores: dict[str, Floats]

    @classmethod
    def beside_baselines(
        cls, task: Task, data: LabelledSet, folds: Sequence[Fold], scores: Mapping[str, Floats]
    ) -> "Outcome":
        scored = np.concatenate([fold.test for fold in folds])
        rivals = {
            "lines_added": baselines.lines_added(data, folds),
            "bag_of_tokens": baselines.bag_of_tokens(data, folds),
        }
        if task == "defect":
            rivals["measures"] = baselines.measures_alone(data, folds)
            rivals["joined"] = baselines.mean_by_log_odds(scores[MODEL], rivals["measures"])
        if DEVELOPER in data.listing.tools:
            rivals["developer_rule"] = (np.array(data.listing.tools)[scored] == DEVELOPER).astype(np.float64)
        every = rivals | dict(scores)
        return cls(task, data, scored, {name: every[name] for name in (*SCORER_TITLES, *every) if name in every})

    @property
    def everything(self) -> Scored:
        return self.data.labels[self.scored], self.scores

    @cached_property
    def figures(self) -> dict[str, Figures]:
        return compare([self.everything])

    @cached_property
    def tool_made_figures(self) -> dict[str, Figures] | None:
        """Developers' patches are all correct and easy to spot, so the rest are the harder test."""
        by_tool = np.array(self.data.listing.tools)[self.scored] != DEVELOPER
        if by_tool.all() or not by_tool.any():
            return None
        scores = {name: of_all[by_tool] for name, of_all in self.scores.items() if name != "developer_rule"}
        return compare([(self.data.labels[self.scored][by_tool], scores)])

    def write(self, out: Path) -> None:
        listing = self.data.listing
        metrics = {
            "task": self.task,
            "examples": len(self.data),
            "scored": len(self.scored),
            "without_text": int((~self.data.has_text).sum()),
            "not_found": list(listing.not_found),
            "scorers": self.figures,
            "tool_made": self.tool_made_figures,
        }
        write_json(out / "metrics.json", metrics)
        rows = sorted(zip(self.scored, self.scores[MODEL], strict=True))
        predictions = ((listing.ids[one], int(self.data.labels[one]), score) for one, score in rows)
        write_csv(out / "predictions.csv", ("id", "label", "score"), predictions)


def table_of(task: Task, figures: Mapping[str, Figures], brief: bool = False) -> list[list[str]]:
    """The first row is the header. Figures are in percent, as in the paper. A brief table fits 80 columns."""
    others = {"average_precision": "PR"} if task == "defect" else {"accuracy": "accuracy", "f1": "F1"}
    rows = [["", "AUC", *others.values(), "CCBERT's lead", "p"]]
    for name, own in figures.items():
        test = ["", ""]
        if name != MODEL:
            test = [
                in_points(own["lead"], "+") if brief else with_interval(own, "lead", "+"),
                _p_value(own["wilcoxon_p"]),
            ]
        rows.append(
            [SCORER_TITLES.get(name, name), with_interval(own, "auc"), *(in_points(own[key]) for key in others), *test]
        )
    return rows


def in_points(value: float, sign: str = "") -> str:
    return "-" if math.isnan(value) else f"{100 * value:{sign}.1f}"


def with_interval(figures: Figures, name: str, sign: str = "") -> str:
    low, high = (in_points(figures[f"{name}_{end}"]) for end in ("low", "high"))
    return in_points(figures[name], sign) + ("" if low == "-" else f" [{low}, {high}]")


def _p_value(value: float) -> str:
    return "-" if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"
