"""Writes and prints a bundle's figures on a corpus."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.lineage import SHORT_DIGITS
from model_training.dataset import Dataset
from model_training.evaluation.figures import FALSE_ALARM_RATE, TOP_LINES, figures_by_repository, mean_figures
from model_training.evaluation.given_labels import COSMETICS
from model_training.evaluation.metrics import Figures
from model_training.evaluation.predictions import Predictions
from model_training.outputs import write_csv, write_json

_SCORERS = ("model", "no_encoder", "no_history", "size_alone", "lines_added")
_BY_REPOSITORY = ("model", "no_encoder", "lines_added")
_METRICS = {
    "commit_auc": "commit AUC",
    "same_size_auc": "same-size AUC",
    "top_tenth": "buggy in the top 10%",
    "hunk_auc": "hunk AUC",
    "rewritten_commit_auc": "commit AUC, any rewrite",
    "rewritten_same_size_auc": "same-size AUC, any rewrite",
    "rewritten_top_tenth": "top 10%, any rewrite",
}


def refuse_seen(bundle: Bundle, name: str, known_as: Sequence[str]) -> None:
    if known_as:
        alias = "" if name in known_as else f" (as {known_as[0]})"
        raise CcbertError(f"{bundle.name} was made with {name}{alias}; evaluate it on other repositories.")


def report(
    data: Dataset, predicted: Predictions, bundle: Bundle, out: Path | None, lines: Figures | None = None
) -> None:
    by_repository = figures_by_repository(data, predicted, bundle)
    mean = mean_figures(by_repository)
    console = Console(highlight=False)
    console.print(*_tables(by_repository, mean), *_sentences(mean, len(by_repository), lines), sep="\n")
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_json(out / "metrics.json", {"mean": mean, "repositories": by_repository, "lines": lines})
        risk = predicted.risk(bundle)
        rows = (
            (f"{data['change.id'][change]:0{SHORT_DIGITS}x}", data["change.buggy"][change], risk[change])
            for change in np.flatnonzero(data.labelled)
        )
        write_csv(out / "predictions.csv", ("id", "label", "score"), rows)


def _tables(by_repository: dict[str, Figures], mean: Figures) -> tuple[Table, Table]:
    each = Table("commit AUC", "commits", "buggy", *map(_spaced, _BY_REPOSITORY), box=box.SIMPLE_HEAD)
    for name, figures in (*by_repository.items(), ("mean", mean)):
        scores = (f"{figures[f'commit_auc.{scorer}']:.3f}" for scorer in _BY_REPOSITORY)
        each.add_row(Text(name), f"{figures['commits']:,.0f}", f"{figures['buggy']:.1%}", *scores)
    together = Table("mean", *map(_spaced, _SCORERS), box=box.SIMPLE_HEAD)
    for metric, title in _METRICS.items():
        if not math.isnan(mean[f"{metric}.model"]):
            together.add_row(title, *(f"{mean[f'{metric}.{scorer}']:.3f}" for scorer in _SCORERS))
    return each, together


def _sentences(mean: Figures, repositories: int, lines: Figures | None) -> list[str]:
    def shares(prefix: str, figures: Figures) -> str:
        named = {name.removeprefix(prefix): share for name, share in figures.items() if name.startswith(prefix)}
        return ", ".join(f"{_spaced(name)} {share:.1%}" for name, share in named.items())

    def total(name: str) -> str:
        return f"{mean[name] * repositories:,.0f}"

    cosmetic = (f"{kind} {total(f'cosmetic_warned.{kind}')} of {total(f'cosmetic.{kind}')}" for kind in COSMETICS)
    sentences = [
        f"Undone fixes caught at {FALSE_ALARM_RATE:.0%} false alarms: {shares('undone_fixes_caught.', mean)}.",
        f"One-hunk changes that look like an unfix: {shares('looks_like_unfix.', mean)}.",
        f"Warned on {mean['warned']:.1%} of commits: {mean['buggy_when_warned']:.1%} of those were buggy, "
        f"and {mean['buggy_when_quiet']:.1%} of the rest. Mean risk {mean['mean_risk']:.1%}.",
    ]
    if mean["ranked_commits"]:
        found = shares(f"fixed_line_in_top_{TOP_LINES}.", mean)
        sentences.append(f"A fixed line is among the top five, in {total('ranked_commits')} commits: {found}.")
    if "cosmetic.comments" in mean:
        sentences.append(f"Commits called cosmetic, and warned of: {', '.join(cosmetic)}.")
    if lines:
        sentences.append(f"Top-5 line accuracy in {lines['commits']:,.0f} commits: {shares('top_5.', lines)}.")
        found = shares(f"fixed_line_in_top_{TOP_LINES}.", lines)
        sentences.append(f"A listed line is among the top five, in {lines['ranked_commits']:,.0f} commits: {found}.")
    return sentences


def _spaced(name: str) -> str:
    return name.replace("_", " ")
