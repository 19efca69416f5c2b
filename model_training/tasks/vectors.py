"""The encoder's pooled vectors of many windows."""

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.network import Batch, Network
from model_training import processes
from model_training.batches import Indexes
from model_training.tuning import bfloat16_where_fast, keep_freed_memory
from model_training.window_store import WindowStore


@torch.no_grad()
def frozen_vectors(network: Network, store: WindowStore, windows: Indexes) -> Tensor:
    """In the order given, with zeros for a window that has no units. Every process must call it."""
    keep_freed_memory()

    def pooled_of(batch: Batch) -> Tensor:
        with bfloat16_where_fast(store.device):
            pooled: Tensor = network.pool(network.encode(batch.old, batch.new, batch.action, batch.present), batch)
        return pooled.float()

    own = np.flatnonzero(store.lengths[windows])[processes.rank() :: processes.count()]
    pooled = torch.zeros(len(windows), 2 * network.architecture.width, device=store.device)
    for rows, vectors in store.run(windows[own], pooled_of, shows_progress=True):
        pooled[own[rows]] = vectors
    return processes.summed(pooled)
