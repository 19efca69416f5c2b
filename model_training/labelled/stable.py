"""Labels bug-fixing commits by their authors' own `Cc: stable@` trailers, as Linux and DPDK write them."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Change, Reason
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.fixes import FIXES_TRAILER
from ccbert_hook.progress import with_progress
from model_training.labelled.commits import messages_oldest_first, read_commits
from model_training.labelled.label_file import Row

_MAX_LINES = 99
_STABLE_TRAILER = re.compile(r"^Cc:.*\bstable@", re.IGNORECASE | re.MULTILINE)
_UNCOUNTED = {Reason.DELETED, Reason.TOO_LARGE, Reason.MISSING}


def label_by_trailers(clone: Path) -> list[Row]:
    """As many small marked commits as unmarked ones."""
    candidates = _candidates(clone)
    changes = with_progress(read_commits(clone, [row.id for row in candidates]), len(candidates))
    rows = [row for row, change in zip(candidates, changes, strict=True) if _is_small(change)]
    classes = [np.flatnonzero([row.label == label for row in rows]) for label in (False, True)]
    if not (each := min(map(len, classes))):
        raise CcbertError(f"{clone} has no small commits both with and without `Cc: stable@`; give a label file.")
    random = np.random.default_rng(0)
    return [rows[index] for index in sorted(np.concatenate([random.permutation(one)[:each] for one in classes]))]


def _candidates(clone: Path) -> list[Row]:
    """From the trailer's first use on. A fix that names its bug but was not sent to stable is in neither class."""
    with closing(Repository(clone)) as repository:
        messages = messages_oldest_first(repository.git)
    rows: list[Row] = []
    for commit, message in messages:
        is_marked = bool(_STABLE_TRAILER.search(message))
        if is_marked or (rows and not FIXES_TRAILER.search(message)):
            rows.append(Row(commit, is_marked))
    return rows


def _is_small(change: Change) -> bool:
    changed_lines = sum(hunk.changed_lines for file in change.files for hunk in file.hunks)
    return 0 < changed_lines <= _MAX_LINES and not any(file.reason in _UNCOUNTED for file in change.skipped)
