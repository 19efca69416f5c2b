"""Windows into one padded batch."""

from collections.abc import Sequence

import numpy as np

from ccbert_hook.encoding.encoder import Window
from ccbert_hook.encoding.units import EQUAL
from ccbert_hook.encoding.vocabulary import NULL, PAD
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.network import Batch


def pad(windows: Sequence[Window], units: int) -> Batch:
    present = np.arange(units) < np.array([[len(window.units)] for window in windows])
    old, new, action = (np.full(present.shape, filler, dtype=np.int32) for filler in (PAD, PAD, 0))
    old[present] = np.concatenate([window.units.old for window in windows])
    new[present] = np.concatenate([window.units.new for window in windows])
    action[present] = np.concatenate([window.units.action for window in windows])
    return Batch(old, new, action, present, np.array([window.measures for window in windows], dtype=np.float32))


def as_read_by(architecture: Architecture, batch: Batch) -> Batch:
    """CCMLM reads the old tokens, a separator and the new tokens. Its other two inputs are constant, so just a bias."""
    if not architecture.concatenated:
        return batch
    old, new = (batch.present & (side != NULL) for side in (batch.old, batch.new))
    room = architecture.max_units - 1
    old &= old.cumsum(axis=1) <= np.maximum(room // 2, room - new.sum(axis=1, keepdims=True))
    new &= new.cumsum(axis=1) <= room - old.sum(axis=1, keepdims=True)
    separator = np.full_like(batch.new[:, :1], NULL)
    kept = np.hstack([old, separator == NULL, new])
    lengths = kept.sum(axis=1, keepdims=True)
    present = np.arange(lengths.max()) < lengths
    blank = np.full(present.shape, PAD, dtype=batch.new.dtype)
    tokens = blank.copy()
    tokens[present] = np.hstack([batch.old, separator, batch.new])[kept]
    return Batch(blank, tokens, np.full_like(blank, EQUAL), present, batch.measures)
