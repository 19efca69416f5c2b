"""A corpus's shards as one set: their units mapped from disk, and the columns that are asked for in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.config import Architecture
from model_training.batches import Flags, Indexes, first_members, members
from model_training.corpus.layout import UNLABELLED, Corpus, map_shard, repeats_path
from model_training.corpus.migration import from_format_3
from model_training.window_store import WindowStore

_Shard = dict[str, NDArray[Any]]


@dataclass
class Dataset:
    """Tables of lines, windows, hunks and changes, read as `dataset["table.column"]`."""

    repositories: list[str]
    windows: WindowStore
    read: Callable[[str], NDArray[Any]]
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)  # those read, or put in their place

    @classmethod
    def of(cls, corpus: Corpus, repositories: Sequence[str], device: str) -> "Dataset":
        located = [(number, path) for number, name in enumerate(repositories) for path in corpus.shard_paths(name)]
        shards = [_opened(corpus, path, number) for number, path in located]

        def read(column: str) -> NDArray[Any]:
            return np.concatenate([shard[column] for shard in shards])

        hunks = changes = 0
        for shard in shards:
            shard["window.hunk"], shard["hunk.change"] = shard["window.hunk"] + hunks, shard["hunk.change"] + changes
            hunks, changes = hunks + len(shard["hunk.change"]), changes + len(shard["change.id"])
        return cls(list(repositories), WindowStore(shards, corpus.architecture, device), read)

    @classmethod
    def of_shard(cls, shard: _Shard, architecture: Architecture, device: str) -> "Dataset":
        """One that is in memory."""
        return cls([""], WindowStore([shard], architecture, device), _with_derived(shard, 0).__getitem__)

    @classmethod
    def of_role(cls, corpus: Corpus, role: str, device: str) -> "Dataset":
        if not (repositories := corpus.repositories(role)):
            raise CcbertError(f"{corpus.folder} has no `{role}` repository; add one to its list and build it again.")
        return cls.of(corpus, repositories, device)

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.columns:
            is_derived = column == "window.change"
            self.columns[column] = self["hunk.change"][self["window.hunk"]] if is_derived else self.read(column)
        return self.columns[column]

    def subset(self, changes: Flags) -> "Dataset":
        kept = {"change": changes, "hunk": changes[self["hunk.change"]], "window": changes[self["window.change"]]}
        kept["line"] = kept["window"].repeat(self["window.lines"])

        def read(column: str) -> NDArray[Any]:
            table, _, name = column.partition(".")
            values = (self.columns[column] if column in self.columns else self.read(column))[kept[table]]
            return np.asarray(kept[name].cumsum()[values] - 1 if name in kept else values)

        return Dataset(self.repositories, self.windows.subset(np.flatnonzero(kept["window"])), read)

    @property
    def labelled(self) -> Flags:
        return np.asarray(self["change.buggy"] != UNLABELLED)

    @property
    def lines_added(self) -> NDArray[Any]:
        return np.bincount(self["hunk.change"], self["hunk.added"])

    @property
    def trainable_windows(self) -> Flags:
        return np.asarray((self.windows.lengths > 0) & ~self["window.repeated"])

    def require_both_labels(self) -> None:
        if not {0, 1} <= set(self["change.buggy"].tolist()):
            raise CcbertError(
                f"{', '.join(self.repositories[:3])} gave no buggy commit, or no clean one; "
                "use repositories with over two years of history, bug fixes included."
            )

    def per_window(self, change_column: str) -> NDArray[Any]:
        return np.asarray(self[change_column][self["window.change"]])

    def lines_of(self, windows: Indexes) -> tuple[Indexes, Indexes]:
        """Their written lines, and the place of each one's window among them."""
        return members(self._first_lines, windows)

    @cached_property
    def _first_lines(self) -> Indexes:
        return first_members(self["window.lines"])

    def counts(self, windows: Indexes) -> tuple[Tensor, Tensor]:
        """Their measures and their facts."""
        measures, facts = self["window.measures"][windows], self["hunk.facts"][self["window.hunk"][windows]]
        return self.windows.to_device(measures).float(), self.windows.to_device(facts).float()


def _opened(corpus: Corpus, path: Path, repository: int) -> _Shard:
    shard, marks = map_shard(path), repeats_path(path)
    if "unit.flags" in shard:
        shard = from_format_3(shard, corpus.load_vocabulary())
    shard["window.repeated"] = np.load(marks) if marks.exists() else np.zeros(len(shard["window.hunk"]), bool)
    return _with_derived(shard, repository)


def _with_derived(shard: _Shard, repository: int) -> _Shard:
    shard["change.repository"] = np.full(len(shard["change.id"]), repository)
    # As someone committed it: neither run backwards nor mutated.
    shard["change.is_real"] = ~shard["change.is_backwards"] & (shard["change.mutation"] == 0)
    return shard
