"""Size measures that the risk head reads beside the encoder's vector. All can be had from a patch."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.encoding.code_lines import CodeLines
from ccbert_hook.encoding.units import DELETE, INSERT, REPLACE, Units
from ccbert_hook.git.change import ADDED, REMOVED, FileChange

_SIZES = ("added", "removed", "written", "erased", "moved", "repeated")
MEASURES = (
    *("window_written", "window_inserts", "window_deletes", "window_replaces"),
    *(f"{scope}_{size}" for scope in ("hunk", "file", "change") for size in _SIZES),
    *("hunk_start", "file_hunks", "change_hunks", "change_files"),
)


def hunk_counts(files: Sequence[FileChange], code: Sequence[Sequence[CodeLines]]) -> list[NDArray[np.float32]]:
    """For each file, a row per hunk of every count but the window's own."""
    every_hunk = [lines for of_file in code for lines in of_file]
    erased = {lines.code[index] for lines in every_hunk for index in lines.erased}
    written = Counter(lines.code[index] for lines in every_hunk for index in lines.written)
    sizes = [
        np.array(
            [
                (
                    hunk.count(ADDED),
                    hunk.count(REMOVED),
                    len(lines.written),
                    len(lines.erased),
                    sum(lines.code[index] in erased for index in lines.written),
                    sum(written[lines.code[index]] > 1 for index in lines.written),
                )
                for hunk, lines in zip(file.hunks, of_file, strict=True)
            ]
        )
        for file, of_file in zip(files, code, strict=True)
    ]
    of_change = np.concatenate(sizes).sum(axis=0).tolist()
    counts = []
    for file, of_hunks in zip(files, sizes, strict=True):
        of_file = of_hunks.sum(axis=0).tolist()
        rows = [
            (*of_hunk, *of_file, *of_change, hunk.old_start, len(file.hunks), len(every_hunk), len(files))
            for hunk, of_hunk in zip(file.hunks, of_hunks.tolist(), strict=True)
        ]
        counts.append(np.array(rows, dtype=np.float32))
    return counts


def window_measures(window: Units, code: CodeLines, counts: NDArray[np.float32]) -> NDArray[np.float16]:
    """Half precision, as shards store them, so that training and scoring read the same numbers."""
    actions = np.bincount(window.action, minlength=REPLACE + 1)
    written = len(set(window.line.tolist()).intersection(code.written))
    own = (written, actions[INSERT], actions[DELETE], actions[REPLACE])
    return np.asarray(np.log1p(np.concatenate([own, counts])) / 2 - 1, dtype=np.float16)
