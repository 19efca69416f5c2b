"""From what the user named to an encoded set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Task
from model_training.labelled.encoding import encode_commits, encode_patches
from model_training.labelled.examples import Examples
from model_training.labelled.label_file import Row, read_commit_labels, read_patch_labels
from model_training.labelled.stable import label_by_trailers


def encode_set(
    task: Task, data: Path, repositories: Sequence[str], clones: Path, bundle: Bundle, limit: int | None
) -> Examples:
    if task == "bug-fix" and data.is_dir():
        return encode_commits(_sample(label_by_trailers(data), limit), repositories or [str(data)], clones, bundle)
    if data.is_dir():
        raise CcbertError(f"{data} is a folder; give --data the file that lists the labelled patches.")
    if task == "patch-correctness":
        return encode_patches(_sample(read_patch_labels(data), limit), bundle)
    return encode_commits(_sample(read_commit_labels(data), limit), repositories, clones, bundle)


def _sample(rows: list[Row], limit: int | None) -> list[Row]:
    """Keeps the labels' proportions and the rows' order."""
    if not limit or limit >= len(rows):
        return rows
    classes = [np.flatnonzero([row.label == label for row in rows]) for label in (False, True)]
    kept = [np.random.default_rng(0).permutation(one)[: round(len(one) * limit / len(rows))] for one in classes]
    return [rows[index] for index in np.sort(np.concatenate(kept))]
