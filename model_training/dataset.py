"""A corpus's shards of one role, held on the training device so that no loader has to keep up."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file
from torch import Tensor

from ccbert_hook.encoding.units import EQUAL
from ccbert_hook.encoding.vocabulary import PAD
from ccbert_hook.errors import CcbertError
from ccbert_hook.model.network import Batch
from ccbert_hook.model.torch_backend import padded_length
from model_training.corpus.layout import ACTION_BITS, Corpus

Indexes = NDArray[np.intp]
_BATCHES_SORTED_TOGETHER = 64


class Dataset:
    """Tables of windows, hunks and changes, read as `dataset["table.column"]`."""

    def __init__(self, corpus: Corpus, repositories: Sequence[str], device: str) -> None:
        self.repositories = list(repositories)
        self.device = device
        self._max_units = corpus.architecture.max_units
        shards = [load_file(corpus.shard_path(name)) for name in self.repositories]
        hunks = changes = 0
        for number, shard in enumerate(shards):
            shard["window.hunk"] = shard["window.hunk"] + hunks
            shard["hunk.change"] = shard["hunk.change"] + changes
            shard["change.repository"] = np.full(len(shard["change.id"]), number)
            hunks, changes = hunks + len(shard["hunk.change"]), changes + len(shard["change.id"])
        columns = {name: np.concatenate([shard.pop(name) for shard in shards]) for name in list(shards[0])}
        columns["window.change"] = columns["hunk.change"][columns["window.hunk"]]
        # torch cannot index unsigned 16-bit tensors.
        self._old, self._new = (self.to_device(columns.pop(name).view(np.int16)) for name in ("unit.old", "unit.new"))
        self._flags = self.to_device(columns.pop("unit.flags"))
        self._measures = self.to_device(columns["window.measures"])
        lengths = columns["window.length"].astype(np.int64)
        self._lengths, self._starts = self.to_device(lengths), self.to_device(np.cumsum(lengths) - lengths)
        self._columns = columns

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

    def to_device(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def batch(self, windows: Indexes) -> tuple[Batch, Tensor]:
        """The windows, padded, and their units' flags."""
        rows = self.to_device(windows)
        length = padded_length(int(self["window.length"][windows].max()), self._max_units)
        steps = torch.arange(length, device=self.device)
        present = steps < self._lengths[rows, None]
        positions = (self._starts[rows, None] + steps) * present
        flags = self._flags[positions] * present
        action = (flags & ACTION_BITS).long()
        new = torch.where(present, self._new[positions].long() & 0xFFFF, PAD)
        old = torch.where(action == EQUAL, new, self._old[positions].long() & 0xFFFF)
        return Batch(old, new, action, present, self._measures[rows].float()), flags

    def batches_by_length(self, windows: Indexes, size: int) -> list[Indexes]:
        ordered = windows[np.argsort(self["window.length"][windows], kind="stable")]
        return [ordered[first : first + size] for first in range(0, len(ordered), size)]

    def shuffled_batches(self, windows: Indexes, size: int, seed: Sequence[int]) -> list[Indexes]:
        """Batches of like length, which need little padding, in random order."""
        random = np.random.default_rng(seed)
        windows = random.permutation(windows)
        pool = size * _BATCHES_SORTED_TOGETHER
        batches = [
            batch
            for first in range(0, len(windows), pool)
            for batch in self.batches_by_length(windows[first : first + pool], size)
        ]
        return [batches[index] for index in random.permutation(len(batches))]
