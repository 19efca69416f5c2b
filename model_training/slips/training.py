"""From repositories to a bundle with a new ranker. Each repository's candidates are kept, so a stopped run resumes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.scoring import Scorer
from model_training.corpus.manifest import Source
from model_training.outputs import markdown_table, write_json
from model_training.slips.encoder_view import ablation
from model_training.slips.fitting import calibrated, figures_of, fit, scores_of
from model_training.slips.mining import Wanted, mine_clone
from model_training.slips.table import load_table
from model_training.workers import in_parallel

_VALIDATION_FACTOR = 2  # a threshold rests on its few false alarms, so those repositories give more commits


def train_ranker(
    sources: Sequence[Source], clones: Path, bundle: Bundle, wanted: Wanted, trees: int, false_alarms: float, out: Path
) -> str:
    """Gives its report."""
    wants = {"train": wanted, "validation": Wanted(_VALIDATION_FACTOR * wanted.commits, wanted.slips, True)}
    if lacking := wants.keys() - {source.role for source in sources}:
        raise CcbertError(
            f"no repository has the role `{min(lacking)}`; a ranker needs both train and validation ones."
        )
    folder = out / f"candidates-{wanted.commits}-{wanted.slips}"
    paths = {one: folder / one.role / f"{one.name.replace('/', '+')}.npz" for one in sources if one.role in wants}
    jobs = [
        partial(_mine, one.clone_in(clones), wants[one.role], path) for one, path in paths.items() if not path.exists()
    ]
    in_parallel("Reading", jobs)
    train, validation = ([load_table(path) for one, path in paths.items() if one.role == role] for role in wants)
    ranker = calibrated(fit(train, trees), validation, false_alarms)
    replace(bundle, ranker=ranker).save(out / "bundle")

    scores = [scores_of(ranker, table) for table in validation]
    figures = {"ranker": figures_of(validation, scores, false_alarms)}
    figures |= ablation(validation, scores, ranker.threshold, Scorer(bundle, "cpu"), false_alarms)
    trials = {
        role: Counter(kind for table in tables for kind in table.kinds.tolist())
        for role, tables in zip(wants, (train, validation), strict=True)
    }
    write_json(out / "figures.json", {"trials": trials, **{name: one._asdict() for name, one in figures.items()}})
    kinds = list(figures["ranker"].named)
    rows = [
        [name, *(f"{share:.1%}" for share in (alarms, sum(named.values()) / max(len(named), 1), *named.values()))]
        for name, (alarms, named) in figures.items()
    ]
    return markdown_table([["on validation", "false alarms", "mean", *kinds], *rows])


def _mine(clone: Path, wanted: Wanted, path: Path) -> None:
    mine_clone(clone, wanted).save(path)
