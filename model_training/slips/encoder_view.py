"""What CCBERT's view of a repair adds to the ranker: a second stage over the best candidates, with and without it."""

from collections.abc import Sequence

import numpy as np

from ccbert_hook.git.change import Change, FileChange, Hunk
from ccbert_hook.git.classify import language_of
from ccbert_hook.git.languages import PLAIN_TEXT
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.scoring import Scorer
from model_training.slips.fitting import Figures, figures_of, weights_of
from model_training.slips.table import ELSEWHERE, Table

_SHORTLIST_ODDS = 2.5  # below the threshold, in log-odds
_VIEWS = {"ranker alone": 1, "with CCBERT's scores": 7, "with CCBERT's scores and vectors": None}  # columns read


def ablation(
    tables: Sequence[Table], scores: Sequence[Floats], threshold: float, scorer: Scorer, false_alarms: float
) -> dict[str, Figures]:
    """The tables are of repositories that the ranker never saw. Each is scored by a stage fitted on the others."""
    from sklearn.linear_model import LogisticRegression

    chosen = [np.flatnonzero(its >= threshold - _SHORTLIST_ODDS) for its in scores]
    views = np.array([view for table, rows in zip(tables, chosen, strict=True) for view in _views(table, rows, scorer)])
    every = np.concatenate(
        [rows + start for rows, start in zip(chosen, np.cumsum([0, *map(len, scores)]), strict=False)]
    )
    is_slip, weights = np.concatenate([one.labels for one in tables])[every] != ELSEWHERE, weights_of(tables)[every]
    # The first stage's score is scaled up, so that the penalty falls on the encoder's columns alone.
    inputs = np.column_stack([10 * np.concatenate(scores)[every], (views - views.mean(0)) / (views.std(0) + 1e-6)])
    owner = np.repeat(np.arange(len(tables)), list(map(len, chosen)))
    found = {}
    for name, columns in _VIEWS.items():
        again = [np.full(len(its), -np.inf) for its in scores]
        for at, rows in enumerate(chosen):
            if len(rows) and len(set(is_slip[seen := owner != at].tolist())) == 2:
                stage = LogisticRegression(C=0.01, max_iter=500).fit(
                    inputs[seen, :columns], is_slip[seen], weights[seen]
                )
                again[at][rows] = stage.decision_function(inputs[~seen, :columns])
        if np.isfinite(np.concatenate(again)).any():
            found[name] = figures_of(tables, again, false_alarms)
    return found


def _views(table: Table, rows: Sequence[int] | np.ndarray, scorer: Scorer) -> list[Floats]:
    """Unfix, risk and the lines' part in it, of each repair and its reverse; then the difference of their vectors."""
    changes = [_change(path, one) for path, _, repair in table.described(rows) for one in (repair, repair.reversed())]
    seen = []
    for encoded in scorer.encode(changes, len(changes)):
        first, risk = encoded.outputs[0], scorer.score(encoded).risk
        seen.append(np.array([first.unfix, np.log(risk), first.pooled[-2], *first.pooled], dtype=np.float64))
    pairs = zip(seen[::2], seen[1::2], strict=True)
    return [np.concatenate([made[:3], undone[:3], made[3:] - undone[3:]]) for made, undone in pairs]


def _change(path: str, hunk: Hunk) -> Change:
    return Change(path, files=[FileChange(path, language_of(path, b"") or PLAIN_TEXT, [hunk])])
