"""Windows as shards hold them, and as the network reads them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ccbert_hook.model.config import Architecture
from ccbert_hook.model.encoding import Batch, as_read_by
from ccbert_hook.model.network import Network
from ccbert_hook.model.torch_backend import WINDOWS_PER_BATCH, BatchSize, padded_length
from ccbert_hook.model.units import EQUAL
from ccbert_hook.model.vocabulary import NULL, PAD
from ccbert_hook.progress import with_progress
from model_training import processes
from model_training.batches import Indexes
from model_training.tuning import bfloat16_where_fast, keep_freed_memory

_SHARE_AS_PATCHES = 0.1


class Loaded(NamedTuple):
    batch: Batch
    counts: dict[str, int]  # of `units`, and of `old` and `new` tokens; known without waiting for the device


class WindowStore:
    """Numbers the windows of several shards in one run. Only a batch's own units are ever copied."""

    def __init__(self, shards: Sequence[Mapping[str, NDArray[Any]]], architecture: Architecture, device: str) -> None:
        self.device = device
        self._architecture = architecture
        self._batch_size = BatchSize(WINDOWS_PER_BATCH[device])
        self._shards = [dict(shard) for shard in shards]
        lengths = [shard["window.length"].astype(np.intp) for shard in shards]
        self.lengths = np.concatenate(lengths)
        self._starts = np.concatenate([np.cumsum(of_shard) - of_shard for of_shard in lengths])
        self._shard_numbers = np.repeat(np.arange(len(shards), dtype=np.int32), list(map(len, lengths)))
        self._rows = np.concatenate([np.arange(len(of_shard), dtype=np.int32) for of_shard in lengths])

    def subset(self, windows: Indexes) -> "WindowStore":
        part = copy(self)
        part.lengths, part._starts = self.lengths[windows], self._starts[windows]
        part._shard_numbers, part._rows = self._shard_numbers[windows], self._rows[windows]
        return part

    def load(self, windows: Indexes) -> Loaded:
        batch = as_read_by(self._architecture, self.padded(windows))
        tokens = {side: batch.present & (getattr(batch, side) != NULL) for side in ("old", "new")}
        counts = {name: int(np.count_nonzero(mask)) for name, mask in (("units", batch.present), *tokens.items())}
        on_device = Batch._make(map(self.to_device, batch))
        widened = {name: getattr(on_device, name).long() for name in Batch._fields[:5]}
        return Loaded(on_device._replace(**widened, measures=on_device.measures.float()), counts)

    def run[Result](
        self, windows: Indexes, work: Callable[[Batch], Result], shows_progress: bool = False
    ) -> Iterator[tuple[Indexes, Result]]:
        """In batches of like length that fit the device. Gives each one's places in `windows`, and its result."""
        size, by_length = self._batch_size, np.argsort(self.lengths[windows], kind="stable")
        results = size.each(by_length, lambda rows: work(self.load(windows[rows]).batch))
        return with_progress(results, -(-len(windows) // size.size)) if shows_progress else results

    def to_device(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def padded(self, windows: Indexes) -> Batch:
        """As NumPy arrays."""
        lengths, starts = self.lengths[windows], self._starts[windows]
        shards = [self._shards[number] for number in self._shard_numbers[windows].tolist()]
        spans = list(map(slice, starts.tolist(), (starts + lengths).tolist()))
        present = np.arange(padded_length(int(lengths.max()), self._architecture.max_units)) < lengths[:, None]

        def gathered(column: str, filler: int, kind: type) -> NDArray[Any]:
            rows: NDArray[Any] = np.full(present.shape, filler, dtype=kind)
            rows[present] = np.concatenate([shard[column][span] for shard, span in zip(shards, spans, strict=True)])
            return rows

        action, usage, surprise, line = (
            gathered(f"unit.{name}", 0, np.uint8) for name in ("action", "usage", "surprise", "line")
        )
        new = gathered("unit.new", PAD, np.int32)
        old = np.where(action == EQUAL, new, gathered("unit.old", PAD, np.int32))
        rows = self._rows[windows].tolist()
        measures = np.array([shard["window.measures"][row] for shard, row in zip(shards, rows, strict=True)])
        return Batch.of((old, new, action, usage, surprise, present), line, measures)


def partly_as_patches(batch: Batch, architecture: Architecture) -> Batch:
    """Some windows lose their surroundings, so that the model also learns to read a bare patch."""
    if not architecture.reads_surroundings:
        return batch
    is_kept = torch.rand(len(batch.usage), 1, device=batch.usage.device) > _SHARE_AS_PATCHES
    return batch._replace(usage=batch.usage * is_kept, surprise=batch.surprise * is_kept)


@torch.no_grad()
def frozen_vectors(network: Network, store: WindowStore, windows: Indexes) -> Tensor:
    """In the order given, with zeros for a window that has no units. Every process must call it."""
    keep_freed_memory()

    def pooled_of(batch: Batch) -> Tensor:
        with bfloat16_where_fast(store.device):
            pooled: Tensor = network(batch).pooled
        return pooled.float()

    own = np.flatnonzero(store.lengths[windows])[processes.rank() :: processes.count()]
    pooled = torch.zeros(len(windows), 2 * network.architecture.width + 2, device=store.device)
    for rows, vectors in store.run(windows[own], pooled_of, shows_progress=True):
        pooled[own[rows]] = vectors
    return processes.summed(pooled)
