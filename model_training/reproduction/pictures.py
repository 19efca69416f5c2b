"""ROC and precision-recall curves, and the t-SNE picture of patches."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import precision_recall_curve, roc_curve

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.torch_backend import bundle_network
from model_training.batches import Indexes
from model_training.evaluation.outcome import DEVELOPER, SCORER_TITLES, Outcome
from model_training.evaluation.statistics import MODEL
from model_training.labelled.labelled_set import LabelledSet
from model_training.reproduction.plan import BENCHMARKS
from model_training.tasks.classification import window_vectors
from model_training.window_store import WindowStore

_COLOURS = {
    "lines_added": "tab:gray",
    "bag_of_tokens": "tab:orange",
    "no_pretraining": "tab:purple",
    MODEL: "tab:blue",
    "joined": "tab:green",
}
_PANEL_INCHES = 3.4
_SETS_ACROSS = 4
_PERPLEXITY = 30


def draw_curves(outcomes: Mapping[str, Outcome], path: Path) -> None:
    across = min(len(outcomes), _SETS_ACROSS)
    down = 2 * -(-len(outcomes) // across)
    figure = Figure((_PANEL_INCHES * across, _PANEL_INCHES * down), layout="constrained")
    for number, (name, outcome) in enumerate(outcomes.items()):
        place = 2 * across * (number // across) + number % across + 1
        roc, precision_recall = (figure.add_subplot(down, across, place + below) for below in (0, across))
        roc.set(title=BENCHMARKS[name].title, xlabel="false positive rate", ylabel="true positive rate")
        precision_recall.set(xlabel="recall", ylabel="precision", ylim=(0, 1.02))
        labels, scores = outcome.everything
        if labels.all() or not labels.any():
            continue
        for scorer in (scorer for scorer in _COLOURS if scorer in scores):
            label = f"{SCORER_TITLES[scorer]} {100 * outcome.figures[scorer]['auc']:.1f}"
            roc.plot(*roc_curve(labels, scores[scorer])[:2], color=_COLOURS[scorer], linewidth=1, label=label)
            precision, recall, _ = precision_recall_curve(labels, scores[scorer])
            precision_recall.step(recall, precision, where="post", color=_COLOURS[scorer], linewidth=1)
        roc.legend(loc="lower right", fontsize="small", frameon=False)
    figure.savefig(path, dpi=80)


def draw_vectors(models: Mapping[str, Bundle], data: LabelledSet, held_out: Indexes, device: str, path: Path) -> None:
    """Patches that fine-tuning saw separate by being learnt, so they are drawn faintly."""
    shown = np.flatnonzero(data.has_text)
    correct, by_developer = data.labels[shown], np.array(data.listing.tools)[shown] == DEVELOPER
    kinds = {
        ("incorrect", "tab:red"): ~correct,
        ("correct, by a developer", "tab:blue"): correct & by_developer,
        ("correct, by a tool", "tab:green"): correct & ~by_developer,
    }
    is_held_out = np.isin(shown, held_out)
    figure = Figure((5 * len(models), 5), layout="constrained")
    for number, (title, bundle) in enumerate(models.items(), start=1):
        projection = TSNE(perplexity=min(_PERPLEXITY, len(shown) - 1), random_state=0)
        x, y = projection.fit_transform(_vectors(bundle, data, shown, device)).T
        panel = figure.add_subplot(1, len(models), number, title=title, xticks=[], yticks=[])
        for (kind, colour), included in kinds.items():
            seen, new = included & ~is_held_out, included & is_held_out
            panel.scatter(x[seen], y[seen], s=8, color=colour, alpha=0.2, linewidths=0)
            label = kind if number == 1 else None
            panel.scatter(x[new], y[new], s=18, color=colour, linewidths=0, label=label)
    figure.legend(loc="outside lower center", ncols=len(kinds), title="Solid: the first fold's test set", frameon=False)
    figure.savefig(path, dpi=90)


@torch.no_grad()
def _vectors(bundle: Bundle, data: LabelledSet, changes: Indexes, device: str) -> np.ndarray:
    store = WindowStore([data.columns], bundle.architecture, device)
    vectors = window_vectors(bundle_network(bundle, device), store, np.arange(len(store.lengths))).cpu().numpy()
    return np.stack([vectors[data.windows_of(change)].mean(axis=0) for change in changes])
