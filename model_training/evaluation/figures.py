"""A bundle's figures on a corpus: for each repository, and their mean."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.risk import looks_like_unfix
from model_training.batches import Flags
from model_training.corpus.layout import MUTATIONS
from model_training.dataset import Dataset
from model_training.evaluation.given_labels import COSMETICS, SAID_COSMETIC
from model_training.evaluation.metrics import Figures, auc, buggy_among_top, mean, precision_of_top, same_size_auc
from model_training.evaluation.predictions import Predictions

FALSE_ALARM_RATE = 0.02
TOP_LINES = 5
_RISKIEST_SHARE = 0.1


def one_hunk_changes(data: Dataset) -> dict[str, Flags]:
    """Small changes of one hunk, by their sort."""
    small = data["change.is_small"] & (np.bincount(data["hunk.change"]) == 1)
    is_fix, is_backwards, mutation = data["change.is_fix"], data["change.is_backwards"], data["change.mutation"]
    committed = small & (mutation == 0)
    sorts = {
        "undone_fix": committed & is_fix & is_backwards,
        "ordinary": committed & ~is_fix & ~is_backwards,
        "fix": committed & is_fix & ~is_backwards,
        "undone_ordinary": committed & ~is_fix & is_backwards,
    }
    for number, name in enumerate(MUTATIONS, start=1):
        sorts[name] = small & (mutation == number) & is_backwards
        sorts[f"mended_{name}"] = small & (mutation == number) & ~is_backwards
    return sorts


def figures_by_repository(data: Dataset, predicted: Predictions, bundle: Bundle) -> dict[str, Figures]:
    change_of_hunk = data["hunk.change"]
    lines_added = data.lines_added
    net_removed = np.bincount(change_of_hunk, data["hunk.changed_lines"]) - 2 * lines_added
    hunk_is_buggy = np.bincount(data["window.hunk"], data["window.blamed"], len(change_of_hunk)) > 0
    is_rewritten = np.bincount(data["window.change"], data["window.rewritten"], len(lines_added)) > 0
    risk = predicted.risk(bundle)
    of_changes = predicted.hazards | {"model": risk, "lines_added": lines_added}
    of_hunks = predicted.hunk_hazards | {"lines_added": data["hunk.added"]}
    sorts, is_unfix = one_hunk_changes(data), looks_like_unfix(predicted.unfix, bundle.require_calibration())
    warned, warned_without_history = (predicted.warned(bundle, with_history) for with_history in (True, False))
    change_of_line, is_fixed = data["window.change"].repeat(data["window.lines"]), data["line.rewritten"]
    of_lines = predicted.line_hazards | {"longest": data["line.characters"], "chance": np.zeros(len(is_fixed))}
    # With no more lines than are shown, any order is right.
    written, fixed = (np.bincount(change_of_line, counted, len(risk)) for counted in (None, is_fixed))
    is_ranked = data.labelled & (written > TOP_LINES) & (fixed > 0)
    by_repository = {}
    for number, name in enumerate(data.repositories):
        here = data["change.repository"] == number
        commits = here & data.labelled
        hunks = commits[change_of_hunk]
        buggy = data["change.buggy"][commits] == 1
        figures = {"commits": float(commits.sum()), "buggy": mean(buggy), "mean_risk": mean(risk[commits])}
        for scorer, scores in of_changes.items():
            for prefix, labels in (("", buggy), ("rewritten_", is_rewritten[commits])):
                figures[f"{prefix}commit_auc.{scorer}"] = auc(labels, scores[commits])
                figures[f"{prefix}same_size_auc.{scorer}"] = same_size_auc(
                    labels, scores[commits], lines_added[commits]
                )
                figures[f"{prefix}top_tenth.{scorer}"] = precision_of_top(labels, scores[commits], _RISKIEST_SHARE)
            figures[f"hunk_auc.{scorer}"] = auc(hunk_is_buggy[hunks], of_hunks[scorer][hunks])
        lines, figures["ranked_commits"] = (here & is_ranked)[change_of_line], float((here & is_ranked).sum())
        for (scorer, scores), places in product(of_lines.items(), (1, TOP_LINES)):
            hits = buggy_among_top(change_of_line[lines], scores[lines], is_fixed[lines], places)
            figures[f"fixed_line_in_top_{places}.{scorer}"] = mean(hits > 0)
        for scorer, scores in (("model", predicted.unfix), ("lines_added", lines_added), ("net_removed", net_removed)):
            undone, ordinary = (scores[here & sorts[sort]] for sort in ("undone_fix", "ordinary"))
            figures[f"undone_fixes_caught.{scorer}"] = _caught(undone, ordinary)
        for sort, changes in sorts.items():
            figures[f"looks_like_unfix.{sort}"] = mean(is_unfix[here & changes])
        for place, kind in enumerate(COSMETICS if SAID_COSMETIC in data.columns else (), start=1):
            cosmetic = here & data["change.is_real"] & (data[SAID_COSMETIC] == place)
            figures[f"cosmetic.{kind}"] = float(cosmetic.sum())
            figures[f"cosmetic_warned.{kind}"] = float((warned | warned_without_history)[cosmetic].sum())
        by_repository[name] = figures | {
            "warned": mean(warned[commits]),
            "warned_without_history": mean(warned_without_history[commits]),
            "buggy_when_warned": mean(buggy[warned[commits]]),
            "buggy_when_quiet": mean(buggy[~warned[commits]]),
        }
    return by_repository


def mean_figures(by_repository: dict[str, Figures]) -> Figures:
    rows = list(by_repository.values())
    return {name: mean(np.array([row[name] for row in rows if not math.isnan(row[name])])) for name in rows[0]}


def _caught(undone: NDArray[Any], ordinary: NDArray[Any]) -> float:
    return mean(undone > np.quantile(ordinary, 1 - FALSE_ALARM_RATE)) if len(ordinary) else math.nan
