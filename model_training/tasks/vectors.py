"""The encoder's pooled vectors of many windows."""

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.model.network import Network
from ccbert_hook.model.torch_backend import WINDOWS_PER_BATCH
from ccbert_hook.report.progress import with_progress
from model_training import processes
from model_training.batches import Indexes, batches_by_length
from model_training.tuning import bfloat16_where_fast, keep_freed_memory
from model_training.window_store import WindowStore


def pooled_vectors(network: Network, store: WindowStore, windows: Indexes, shows_progress: bool = False) -> Tensor:
    """In the order given. A window that has no units gets zeros."""
    lengths = store.lengths[windows]
    batches = batches_by_length(np.flatnonzero(lengths), lengths, WINDOWS_PER_BATCH[store.device])
    pooled = torch.zeros(len(windows), 2 * network.architecture.width, device=store.device)
    for rows in with_progress(iter(batches), len(batches)) if shows_progress else batches:
        batch = store.load(windows[rows]).batch
        with bfloat16_where_fast(store.device):
            pooled[rows] = network.pool(
                network.encode(batch.old, batch.new, batch.action, batch.present), batch
            ).float()
    return pooled


@torch.no_grad()
def frozen_vectors(network: Network, store: WindowStore, windows: Indexes) -> Tensor:
    """The processes share the work, so every one must call it."""
    keep_freed_memory()
    own = slice(processes.rank(), None, processes.count())
    pooled = torch.zeros(len(windows), 2 * network.architecture.width, device=store.device)
    pooled[own] = pooled_vectors(network, store, windows[own], shows_progress=True)
    return processes.summed(pooled)
