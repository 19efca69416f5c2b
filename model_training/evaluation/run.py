"""Measures a bundle on repositories, and writes and prints the figures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ccbert_hook.assess.probability import calibrated_risk
from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from model_training.corpus.layout import ID_DIGITS, UNLABELLED
from model_training.dataset import Dataset
from model_training.evaluation.metrics import FALSE_ALARM_RATE, Figures, figures_by_repository, mean_figures
from model_training.evaluation.predictions import Predictions
from model_training.outputs import write_csv, write_json

_SCORERS = {"model": "model", "no_encoder": "no encoder", "lines_added": "lines added"}
_MEASURES = {"commit_auc": "commit AUC", "same_size_auc": "same-size AUC", "hunk_auc": "hunk AUC"}


def refuse_seen(bundle: Bundle, repositories: Sequence[str]) -> None:
    if seen := [name for name in repositories if name in bundle.seen]:
        raise CcbertError(f"{bundle.name} was made with {', '.join(seen)}; evaluate it on other repositories.")


def report(data: Dataset, predicted: Predictions, calibration: Calibration, out: Path | None) -> None:
    by_repository = figures_by_repository(data, predicted, calibration)
    mean = mean_figures(by_repository)
    _print(by_repository, mean)
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_json(out / "metrics.json", {"mean": mean, "repositories": by_repository})
        risk = calibrated_risk(predicted.hazard, calibration)
        rows = (
            (f"{data['change.id'][change]:0{ID_DIGITS}x}", data["change.buggy"][change], risk[change])
            for change in np.flatnonzero(data["change.buggy"] != UNLABELLED)
        )
        write_csv(out / "predictions.csv", ("id", "label", "score"), rows)


def _print(by_repository: dict[str, Figures], mean: Figures) -> None:
    console = Console(highlight=False)
    table = Table("commit AUC", "commits", "buggy", *_SCORERS.values(), box=box.SIMPLE_HEAD)
    for name, figures in (*by_repository.items(), ("mean", mean)):
        scores = (f"{figures[f'commit_auc.{scorer}']:.3f}" for scorer in _SCORERS)
        table.add_row(Text(name), f"{figures['commits']:,.0f}", f"{figures['buggy']:.1%}", *scores)
    console.print(table)
    table = Table("mean", *_SCORERS.values(), box=box.SIMPLE_HEAD)
    for measure, title in _MEASURES.items():
        table.add_row(title, *(f"{mean[f'{measure}.{scorer}']:.3f}" for scorer in _SCORERS))
    console.print(table)
    console.print(
        f"Undone fixes caught at {FALSE_ALARM_RATE:.0%} false alarms: {mean['undone_fixes_caught.model']:.1%} "
        f"(lines added {mean['undone_fixes_caught.lines_added']:.1%}, "
        f"net lines removed {mean['undone_fixes_caught.net_removed']:.1%}).\n"
        f"Warned on {mean['warned']:.1%} of commits: {mean['buggy_when_warned']:.1%} of those were buggy, "
        f"and {mean['buggy_when_quiet']:.1%} of the rest. Mean risk {mean['mean_risk']:.1%}."
    )
