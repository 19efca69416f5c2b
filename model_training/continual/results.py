"""The continual experiment's tables and plot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ccbert_hook.text import printable
from model_training.continual.experiment import Run
from model_training.continual.methods import METHODS
from model_training.continual.streams import Material, Stream
from model_training.evaluation.metrics import Figures, auc
from model_training.outputs import markdown_table, write_json

_LITTLE_FORGETTING = 0.01  # of AUC
_COLUMNS = {
    "auc": "final AUC",
    "spread": "± over seeds",
    "forgetting": "forgetting",
    "unseen": "unseen AUC",
    "last_step_seconds": "last step s",
    "seconds": "all steps s",
}


@dataclass(frozen=True)
class Result:
    material: Material
    stream: Stream
    runs: Mapping[str, Sequence[Run]]  # by method: one for each seed

    def figures(self) -> dict[str, Figures]:
        tests, unseen = [fold.test for fold in self.stream.values()], self.material.unseen
        *of_sets, of_unseen = (
            auc(self.material.learner.labels[part], self.material.lines_added[part]) for part in (*tests, unseen)
        )
        lines_added = {"auc": float(np.mean(of_sets)), "unseen": of_unseen}
        return {method: figures_of(runs) for method, runs in self.runs.items()} | {"lines_added": lines_added}

    def matrix(self, method: str) -> list[list[float]]:
        """The mean over the seeds."""
        return [np.mean(rows, axis=0).tolist() for rows in zip(*(run.matrix for run in self.runs[method]), strict=True)]


def figures_of(runs: Sequence[Run]) -> Figures:
    """Forgetting is how far the score on each earlier set ends below its best before the last step."""
    finals = [np.mean(run.matrix[-1]) for run in runs]
    falls = [
        max(row[place] for row in run.matrix[place:-1]) - final
        for run in runs
        for place, final in enumerate(run.matrix[-1][:-1])
    ]
    return {
        "auc": float(np.mean(finals)),
        "spread": float(np.std(finals, ddof=1)) if len(runs) > 1 else math.nan,
        "forgetting": float(np.mean(falls)),
        "unseen": float(np.mean([run.unseen for run in runs])),
        "last_step_seconds": float(np.mean([run.seconds[-1] for run in runs])),
        "seconds": float(np.mean([sum(run.seconds) for run in runs])),
    }


def write_results(results: Mapping[str, Result], out: Path) -> str:
    """Returns the summary; the file also has the accuracy matrices."""
    summaries, blocks, stored = [], [], {}
    for kind, result in results.items():
        figures, matrices = result.figures(), {method: result.matrix(method) for method in result.runs}
        stored[kind] = {"sets": list(result.stream), "figures": figures, "matrices": matrices}
        sets = "; ".join(f"{step}. {printable(title)}" for step, title in enumerate(result.stream, start=1))
        summaries += (summary := [f"## By {kind}", f"Sets: {sets}.", _table(figures), *_verdicts(figures)])
        blocks += [*summary, *(_matrix_table(method, matrix) for method, matrix in matrices.items())]
    write_json(out / "metrics.json", stored)
    (out / "tables.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    _draw(results, out / "continual.png")
    return "\n\n".join(summaries)


def _table(figures: Mapping[str, Figures]) -> str:
    def cell(own: Figures, name: str) -> str:
        value = own.get(name, math.nan)
        return "-" if math.isnan(value) else f"{value:.1f}" if "seconds" in name else f"{value:.3f}"

    rows = (
        [METHODS[scorer].title if scorer in METHODS else "lines added", *(cell(own, name) for name in _COLUMNS)]
        for scorer, own in figures.items()
    )
    return markdown_table([["", *_COLUMNS.values()], *rows])


def _matrix_table(method: str, matrix: list[list[float]]) -> str:
    header = [METHODS[method].title, *(f"set {step}" for step in range(1, len(matrix) + 1))]
    return markdown_table([header, *([f"after step {len(row)}", *(f"{one:.3f}" for one in row)] for row in matrix)])


def _verdicts(figures: Mapping[str, Figures]) -> list[str]:
    if not {"ft", "repeat", "upper"} <= figures.keys():
        return []
    ft, repeat, upper = figures["ft"], figures["repeat"], figures["upper"]
    sentences = [f"REPEAT's last step takes {repeat['last_step_seconds'] / upper['last_step_seconds']:.0%} of Upper's."]
    if (distance := upper["auc"] - ft["auc"]) > 0:
        closed = (repeat["auc"] - ft["auc"]) / distance
        sentences.append(f"It closes {closed:.0%} of the distance of {distance:.3f} from FT to Upper.")
    if ft["forgetting"] < _LITTLE_FORGETTING:
        sentences.append("There is little forgetting to cure on this stream.")
    return [" ".join(sentences)]


def _draw(results: Mapping[str, Result], path: Path) -> None:
    figure = Figure((4 * len(results) + 2, 3.6), layout="constrained")
    for number, (kind, result) in enumerate(results.items(), start=1):
        steps = range(1, len(result.stream) + 1)
        panel = figure.add_subplot(1, len(results), number, title=f"by {kind}", xlabel="step", xticks=steps)
        for method in result.runs:
            style = {"linestyle": ":" if method.startswith("no-") else "-", "label": METHODS[method].title}
            panel.plot(steps, [np.mean(row) for row in result.matrix(method)], **style)  # type: ignore[arg-type]
    figure.axes[0].set_ylabel("mean AUC on the sets so far")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=80)
