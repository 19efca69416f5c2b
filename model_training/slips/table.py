"""Labelled candidates as arrays, which one file holds for each repository."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import Hunk, Line
from ccbert_hook.model.ranker import ABSENT, as_rows, term_buckets
from ccbert_hook.results import Candidate
from ccbert_hook.storage import replacing

UNTOUCHED, REAL_FIX = "untouched", "real-fix"  # kinds of trial, beside those of planted slips
ELSEWHERE, NEAR, MENDS = 0, 1, 2  # a candidate, against its trial's slip


class Trial(NamedTuple):
    kind: str
    commit: str
    candidates: Sequence[Candidate]
    labels: Sequence[int]


class Table(NamedTuple):
    names: NDArray[np.str_]  # of the columns of `rows`
    kinds: NDArray[np.str_]  # these two are by trial
    commits: NDArray[np.str_]
    trial: NDArray[np.int32]  # the rest is by candidate
    labels: NDArray[np.int8]
    rows: NDArray[np.float32]
    term_counts: NDArray[np.int32]
    terms: NDArray[np.int32]
    descriptions: NDArray[np.uint8]  # JSON lines

    def rows_with(self, names: Sequence[str]) -> NDArray[np.float32]:
        columns = {name: at for at, name in enumerate(self.names.tolist())}
        padded = np.column_stack([self.rows, np.full(len(self.rows), ABSENT, dtype=np.float32)])
        return padded[:, [columns.get(name, -1) for name in names]]

    def described(self, chosen: Iterable[int]) -> list[tuple[str, str, Hunk]]:
        """The path, message and repair of each of those candidates."""
        lines = self.descriptions.tobytes().splitlines()
        found = (json.loads(lines[at]) for at in chosen)
        return [
            (path, message, Hunk(start, start, list(map(Line._make, repair)))) for path, message, start, repair in found
        ]

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        arrays: dict[str, Any] = self._asdict()
        with replacing(path) as file:
            np.savez_compressed(file, **arrays)


def load_table(path: Path) -> Table:
    with np.load(path) as arrays:
        return Table(**arrays)


def as_table(trials: Iterable[Trial]) -> Table:
    listed = list(trials)
    candidates = [one for trial in listed for one in trial.candidates]
    names = sorted({name for one in candidates for name in one.features})
    terms = [term_buckets(one.terms) for one in candidates]
    findings = [one.finding for one in candidates]
    described = (
        json.dumps([one.at.path, one.message, one.repair.new_start, one.repair.lines]) for one in findings if one.repair
    )
    return Table(
        np.array(names, dtype=str),
        np.array([trial.kind for trial in listed], dtype=str),
        np.array([trial.commit for trial in listed], dtype=str),
        np.arange(len(listed), dtype=np.int32).repeat([len(trial.candidates) for trial in listed]),
        np.array([label for trial in listed for label in trial.labels], dtype=np.int8),
        as_rows([one.features for one in candidates], names),
        np.array(list(map(len, terms)), dtype=np.int32),
        np.array(list(chain.from_iterable(terms)), dtype=np.int32),
        np.frombuffer("\n".join(described).encode(), dtype=np.uint8),
    )
