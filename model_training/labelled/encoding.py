"""Encodes labelled commits and patches. The model is given only the code: no message, file name or header."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Change, Reason
from ccbert_hook.git.classify import ALL_TEXT, SOURCE
from ccbert_hook.git.patches import read_patch
from ccbert_hook.git.process import Git
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Task
from ccbert_hook.model.encoding import all_windows, encode_files
from ccbert_hook.model.lineage import history_of, recognised_clone
from ccbert_hook.model.risk import spread_sample
from ccbert_hook.progress import with_progress
from model_training.corpus.layout import Columns
from model_training.labelled.commits import locate, read_commits, sources_to_search
from model_training.labelled.label_file import KAMEI_MEASURES, Row, read_commit_labels, read_patch_labels
from model_training.labelled.labelled_set import LabelledSet, Listing
from model_training.labelled.stable import label_by_trailers
from model_training.lineage import landmarks_among

_SIZE_MEASURES = (
    *(f"{scope}_{size}" for scope in ("text", "source") for size in ("added", "removed", "written", "erased", "hunks")),
    "files",
)
_CHANGE_TYPES = {
    "window.change": np.int32,
    "change.label": np.bool_,
    "change.time": np.int64,
    "change.windows": np.int32,
    "change.lines_added": np.float32,
    "change.measures": np.float32,
}
_PATHS_KEPT = 100
_UNREADABLE = {Reason.SHALLOW: "its parent is not in the shallow clone", Reason.MISSING: "the clone lacks its files"}


def encode_commits(rows: Sequence[Row], repositories: Sequence[str], clones: Path, bundle: Bundle) -> LabelledSet:
    searched = {one.clone_in(clones): one.name for one in sources_to_search(rows, repositories, clones, "train")}
    located, missing = locate(rows, list(searched))
    landmarks = {
        (*recognised_clone(bundle, Git(clone)), name)[0]: landmarks_among(history_of(Git(clone)))
        for clone, name in searched.items()
    }
    by_clone = defaultdict(list)
    for commit in located:
        by_clone[commit.clone].append(commit)
    changes = (
        (commit.row, change, commit.time)
        for clone, commits in by_clone.items()
        for commit, change in zip(commits, read_commits(clone, [one.row.id for one in commits]), strict=True)
    )
    encoder = _Encoder(rows, bundle)
    encoder.not_found |= dict.fromkeys(missing, "no one commit has this hash")
    for row, change, time in with_progress(changes, len(located)):
        faults = [_UNREADABLE[file.reason] for file in change.skipped if file.reason in _UNREADABLE]
        if faults and not change.files:
            encoder.not_found[row.id] = faults[0]
        else:
            encoder.add(row, change, time)
    if not encoder.rows:
        raise CcbertError(
            f"none of the {len(rows):,} commits is in {', '.join(searched.values())}; name their clone with --repo."
        )
    return encoder.examples(list(searched.values()), landmarks)


def encode_patches(rows: Sequence[Row], bundle: Bundle) -> LabelledSet:
    encoder = _Encoder(rows, bundle)
    for row in with_progress(iter(rows), len(rows)):
        try:
            encoder.add(row, read_patch(row.id, row.diff.encode(errors="replace"), ALL_TEXT), 0)
        except CcbertError as error:
            encoder.not_found[row.id] = str(error)
    if not encoder.rows:
        raise CcbertError(f"no patch can be read: {next(iter(encoder.not_found.values()))}")
    return encoder.examples([], {})


class _Encoder:
    def __init__(self, rows: Iterable[Row], bundle: Bundle) -> None:
        self.rows: list[Row] = []
        self.not_found: dict[str, str] = {}
        self._paths: list[list[str]] = []
        self._bundle = bundle
        self._columns = Columns(_CHANGE_TYPES)
        given = {name for row in rows for name in row.measures}
        self._given_measures = [name for name in KAMEI_MEASURES if name in given]

    def add(self, row: Row, change: Change, time: int) -> None:
        hunks = encode_files(change.files, self._bundle.vocabulary, self._bundle.architecture)
        windows = all_windows(hunks)
        for window in spread_sample(windows):
            self._columns.add_window(window, change=len(self.rows))
        sizes = dict.fromkeys(_SIZE_MEASURES, 0) | {"files": len(change.files) + len(change.skipped)}
        for one in hunks:
            is_source = SOURCE.language_of(one.path, b"") and not SOURCE.reason_by_name(one.path)
            counts = {"added": one.hunk.count(ADDED), "removed": one.hunk.count(REMOVED), "hunks": 1}
            for size, count in (counts | {"written": len(one.code.written), "erased": len(one.code.erased)}).items():
                sizes[f"text_{size}"] += count
                sizes[f"source_{size}"] += count if is_source else 0
        self._columns.add_row(
            "change",
            label=row.label,
            time=time,
            windows=len(windows),
            lines_added=row.measures.get("la", sizes["text_added"]),
            measures=[*sizes.values(), *(row.measures.get(name, math.nan) for name in self._given_measures)],
        )
        paths = [file.path for file in change.files] + [file.path for file in change.skipped]
        self._paths.append(paths[:_PATHS_KEPT])
        self.rows.append(replace(row, diff="", change_key=row.change_key or _edit_key(change)))

    def examples(self, repositories: list[str], landmarks: dict[str, list[str]]) -> LabelledSet:
        words = [[getattr(row, name) for row in self.rows] for name in ("id", "split", "bug", "tool", "change_key")]
        ids, splits, bugs, tools, change_keys = words
        listing = Listing(ids, splits, bugs, tools, change_keys, self._paths, repositories, self.not_found, landmarks)
        return LabelledSet(listing, self._columns.arrays())


def _edit_key(change: Change) -> str:
    lines = (line for file in change.files for hunk in file.hunks for line in hunk.lines if line.origin != CONTEXT)
    edits = "".join(line.origin + "".join(line.text.split()) for line in lines)
    return hashlib.sha256((edits or change.id).encode()).hexdigest()[:16]


def encode_set(
    task: Task, data: Path, repositories: Sequence[str], clones: Path, bundle: Bundle, limit: int | None
) -> LabelledSet:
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
