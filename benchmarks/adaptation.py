"""What `ccbert-train adapt` gains on later commits. It runs on a clone cut off before its newest labelled quarter.

Usage: python benchmarks/adaptation.py CLONE...
"""

import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from clones import scratch_clone
from timing import timed

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.repository import Repository
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.policy.adapted import adapted_model
from ccbert_hook.policy.settings import Settings
from model_training.continual.periods import new_periods
from model_training.corpus.shards import encoded_whole
from model_training.dataset import Dataset
from model_training.evaluation.metrics import auc
from model_training.tasks.commit_risk import CommitRisk


def main(sources: list[Path]) -> None:
    print("| repository | later commits | buggy | `adapt` | s | adapted | shipped | lines added |\n" + "|---" * 8 + "|")
    shipped, figures = load_bundle(), []
    for source in sources:
        with scratch_clone(source) as clone, closing(Repository(clone)) as repository:
            try:
                later = new_periods(repository, Settings(), "", sys.maxsize).test
            except CcbertError as error:
                print(f"{source.name} is left out: {error}", file=sys.stderr)
                continue
            (cut,) = repository.git.lines("rev-list", "-1", "--first-parent", f"--before={later[0].time - 1}", "HEAD")
            timed(["git", "update-ref", "--no-deref", "HEAD", cut], clone)
            started = time.perf_counter()
            run = subprocess.run([sys.executable, "-m", "model_training", "adapt"], cwd=clone, stdout=sys.stderr)
            seconds, folder = time.perf_counter() - started, adapted_model(repository.state_folder, None)
            in_force = load_bundle(folder)
        data = Dataset.of_shard(encoded_whole(later, shipped), shipped.architecture, "cpu")
        commits = CommitRisk(data, shipped)
        scores = [commits.risks(bundle, np.arange(len(later))) for bundle in (in_force, shipped)]
        figures.append([auc(commits.labels, one) for one in (*scores, data.lines_added)])
        outcome = "adopted" if folder else "refused" if run.returncode else "no better"
        row = f"{len(later):,} | {commits.labels.sum()} | {outcome} | {seconds:.0f} | {_cells(figures[-1])}"
        print(f"| {source.name} | {row} |", flush=True)
    print(f"| mean | | | | | {_cells(np.mean(figures, axis=0).tolist())} |")


def _cells(values: list[float]) -> str:
    return " | ".join(f"{value:.3f}" for value in values)


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
