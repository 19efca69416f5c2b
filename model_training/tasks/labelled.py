"""`finetune` on a labelled set: measures the method, and keeps one model."""

import sys
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from ccbert_hook.report.printable import printable
from model_training import processes
from model_training.evaluation.outcome import Outcome, table_of
from model_training.evaluation.statistics import MODEL
from model_training.labelled.folds import folds_of, whole_set
from model_training.tasks.experiment import Experiment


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
    seen = [name for name in data.listing.repositories if name in start.seen]
    if seen or start.task:
        source = printable(", ".join(seen)) if seen else "labelled examples"
        print(f"The starting model has learnt from {source}; any overlap flatters these figures.", file=sys.stderr)
