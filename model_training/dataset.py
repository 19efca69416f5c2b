"""A corpus's shards of one role: their units mapped from disk, and their small tables in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from model_training.corpus.layout import Corpus, map_shard, repeats_path
from model_training.window_store import WindowStore


class Dataset:
    """Tables of windows, hunks and changes, read as `dataset["table.column"]`."""

    def __init__(self, corpus: Corpus, repositories: Sequence[str], device: str) -> None:
        self.repositories = list(repositories)
        located = [(number, path) for number, name in enumerate(repositories) for path in corpus.shard_paths(name)]
        shards = [map_shard(path) for _, path in located]
        self.windows = WindowStore(shards, corpus.architecture, device)
        hunks = changes = 0
        for (number, path), shard in zip(located, shards, strict=True):
            shard["window.hunk"] = shard["window.hunk"] + hunks
            marks = repeats_path(path)
            shard["window.repeated"] = np.load(marks) if marks.exists() else np.zeros(len(shard["window.hunk"]), bool)
            shard["hunk.change"] = shard["hunk.change"] + changes
            shard["change.repository"] = np.full(len(shard["change.id"]), number)
            hunks, changes = hunks + len(shard["hunk.change"]), changes + len(shard["change.id"])
        names = [name for name in shards[0] if not name.startswith("unit.") and name != "window.measures"]
        self._columns = {name: np.concatenate([shard[name] for shard in shards]) for name in names}
        self._columns["window.change"] = self["hunk.change"][self["window.hunk"]]

    @classmethod
    def of_role(cls, corpus: Corpus, role: str, device: str) -> "Dataset":
        if not (repositories := corpus.repositories(role)):
            raise CcbertError(f"{corpus.folder} has no `{role}` repository; add one to its list and build it again.")
        return cls(corpus, repositories, device)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column]

    def require_both_labels(self) -> None:
        if not {0, 1} <= set(self["change.buggy"].tolist()):
            raise CcbertError(
                f"{', '.join(self.repositories[:3])} gave no buggy commit, or no clean one; "
                "use repositories with over two years of history, bug fixes included."
            )

    def per_window(self, change_column: str) -> NDArray[Any]:
        return np.asarray(self[change_column][self["window.change"]])
