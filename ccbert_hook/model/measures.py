"""Size measures that the risk head reads beside the encoder's vector. All can be had from a patch."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccbert_hook.git.change import ADDED, REMOVED, FileChange
from ccbert_hook.model.units import DELETE, INSERT, REPLACE, Units
from ccbert_hook.syntax.code_lines import CodeLines
from ccbert_hook.syntax.reformatting import Substance

_SIZES = ("added", "removed", "written", "erased", "moved", "repeated")
_SUBSTANCE = ("substantive", "dropped", "novel", "novel_characters")
_SCOPES = ("hunk", "file", "change")
# New ones go at the end: a bundle reads as many as it was trained with.
MEASURES = (
    *("window_written", "window_inserts", "window_deletes", "window_replaces"),
    *(f"{scope}_{size}" for scope in _SCOPES for size in _SIZES),
    *("hunk_start", "file_hunks", "change_hunks", "change_files"),
    *(f"{scope}_{size}" for scope in _SCOPES for size in _SUBSTANCE),
)


def hunk_counts(
    files: Sequence[FileChange], code: Sequence[CodeLines], substance: Sequence[Substance]
) -> NDArray[np.int64]:
    """A row for each hunk of the change, with every count but the window's own."""
    hunks = [hunk for file in files for hunk in file.hunks]
    erased = {lines.code[index] for lines in code for index in lines.erased}
    written = Counter(lines.code[index] for lines in code for index in lines.written)
    rows = []
    for hunk, lines, (substantive, dropped) in zip(hunks, code, substance, strict=True):
        texts = [lines.code[index] for index in lines.written]
        novel = [lines.code[index] for index in substantive if lines.code[index] not in erased]
        rows.append(
            (
                *(hunk.count(ADDED), hunk.count(REMOVED), len(texts), len(lines.erased)),
                *(sum(text in erased for text in texts), sum(written[text] > 1 for text in texts)),
                *(len(substantive), len(dropped), len(novel), sum(map(len, novel))),
            )
        )
    of_hunk, file_hunks = np.array(rows), np.array([len(file.hunks) for file in files])
    of_file = np.add.reduceat(of_hunk, file_hunks.cumsum() - file_hunks).repeat(file_hunks, axis=0)
    scopes = np.stack(np.broadcast_arrays(of_hunk, of_file, of_hunk.sum(axis=0)), axis=1)
    places = [(hunk.old_start, len(file.hunks), len(hunks), len(files)) for file in files for hunk in file.hunks]
    sizes, substances = (part.reshape(len(hunks), -1) for part in np.split(scopes, [len(_SIZES)], axis=2))
    return np.hstack([sizes, places, substances])


def window_measures(window: Units, written: int, counts: NDArray[np.int64]) -> NDArray[np.float16]:
    actions = np.bincount(window.action, minlength=REPLACE + 1)
    own = (written, actions[INSERT], actions[DELETE], actions[REPLACE])
    return as_input(np.concatenate([np.array(own), counts]))


def as_input(counts: ArrayLike) -> NDArray[np.float16]:
    """Half precision, as shards store them, so that training and scoring read the same numbers."""
    return np.asarray(np.log1p(np.asarray(counts)) / 2 - 1, dtype=np.float16)


def substantive_share(measures: NDArray[np.floating], scope: str) -> NDArray[np.float64]:
    """Of the code edited in each window's hunk or change: the share that does more than reformat or rename."""
    columns = [MEASURES.index(f"{scope}_{size}") for size in ("written", "erased", "substantive", "dropped")]
    counts = np.expm1(2 * measures[:, columns].astype(np.float64) + 2)
    edited, substantive = counts[:, :2].sum(axis=1), counts[:, 2:].sum(axis=1)
    return np.asarray(np.divide(substantive, edited, out=np.ones_like(edited), where=edited > 0))
