"""Changes as bags of tokens."""

from typing import Any

import numpy as np
from scipy import sparse

from ccbert_hook.model.units import EQUAL
from model_training.batches import Indexes
from model_training.window_store import WindowStore

_TOKEN_IDS = 1 << 16
_WINDOWS_PER_BATCH = 4096


def token_counts(store: WindowStore, change_of_window: Indexes, changes: int) -> Any:
    """A sparse row for each change, with its added, removed and unchanged tokens counted apart."""
    counts = sparse.csr_matrix((changes, 3 * _TOKEN_IDS), dtype=np.float32)
    for first in range(0, len(store.lengths), _WINDOWS_PER_BATCH):
        windows = np.arange(first, min(first + _WINDOWS_PER_BATCH, len(store.lengths)))
        old, new, action, _, _, present = store.padded(windows).inputs
        change, edited = np.broadcast_to(change_of_window[windows, None], present.shape), action != EQUAL
        rows = np.concatenate([change[present], change[edited]])
        tokens = np.concatenate([(new + _TOKEN_IDS * edited)[present], old[edited] + 2 * _TOKEN_IDS])
        counts += sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, tokens)), shape=counts.shape)
    return counts[:, np.unique(counts.indices)]
