"""Fits the weights of model_training/corpus/guilt.py to the commits that `Fixes:` trailers name.

python benchmarks/trailers.py CLONE...
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from ccbert_hook.git.repository import Repository
from ccbert_hook.history.fixes import is_revert
from ccbert_hook.history.labels import blames, fixes_in
from model_training.corpus.guilt import Evidence, suspects_of
from model_training.corpus.mining import HORIZON_DAYS, scratch_past


def main(clones: list[str]) -> None:
    rows = []
    for number, clone in enumerate(clones):
        with closing(Repository(Path(clone))) as repository, scratch_past(repository) as past:
            blamed = {(blame.fix, blame.culprit) for blame in blames(past, trust_messages=False)}
            rows += [
                (number, commit in fix.named, (fix.commit, commit) in blamed, *evidence)
                for fix in fixes_in(past)
                if fix.named and not is_revert(fix.commit.subject)
                for commit, _, evidence in suspects_of(fix, past, HORIZON_DAYS)
            ]
    table = np.array(rows, dtype=float)
    (clone_numbers, is_named, is_blamed), evidence = table[:, :3].T, table[:, 3:]
    fit = LogisticRegression().fit(evidence, is_named)
    print(Evidence(*fit.coef_[0].round(2).tolist()), fit.intercept_.round(2).item())
    held_out = cross_val_predict(
        fit, evidence, is_named, groups=clone_numbers, cv=LeaveOneGroupOut(), method="decision_function"
    )
    print(f"{len(rows):,} suspects, of which trailers name {is_named.sum():,.0f}. Average precision:")
    for name, scores in (("these weights, with each clone held out", held_out), ("blame alone", is_blamed)):
        print(f"  {name}: {average_precision_score(is_named, scores):.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
