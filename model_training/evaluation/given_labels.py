"""Puts labels that people gave in the place of mined ones."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.fixes import FIXES_TRAILER
from model_training.corpus.layout import ID_DIGITS, UNLABELLED
from model_training.dataset import Dataset
from model_training.labelled.commits import locate, messages_oldest_first
from model_training.labelled.label_file import Row


def declared_labels(clone: Path) -> list[Row]:
    """From the first `Fixes:` trailer on, a commit is buggy if one names it."""
    with closing(Repository(clone)) as repository:
        named = {commit: FIXES_TRAILER.findall(message) for commit, message in messages_oldest_first(repository.git)}
    if not (first := next((commit for commit, hashes in named.items() if hashes), None)):
        raise CcbertError(f"{clone} has no `Fixes: <hash>` trailer; leave out --declared.")
    found, _ = locate([Row(short.lower(), True) for hashes in named.values() for short in hashes], [clone])
    culprits, commits = {one.row.id for one in found}, list(named)
    return [Row(commit, commit in culprits) for commit in commits[commits.index(first) :]]


def relabelled(data: Dataset, rows: Sequence[Row]) -> Dataset:
    """Keeps the listed commits that are old enough to have a label, and their reversals. Hashes must be whole."""
    labels = {int(row.id[:ID_DIGITS], 16): row.label for row in rows}
    listed = data.subset(np.isin(data["change.id"], list(labels)))
    given = np.array([labels[commit] for commit in listed["change.id"].tolist()], dtype=np.int8)
    no_windows = np.zeros(len(listed.windows.lengths), dtype=bool)
    columns = {"window.blamed": no_windows, "window.rewritten": no_windows}
    return replace(listed, columns=columns | {"change.buggy": np.where(listed.labelled, given, UNLABELLED)})
