"""Windows into one padded batch."""

from collections.abc import Sequence

import numpy as np

from ccbert_hook.encoding.encoder import Window
from ccbert_hook.encoding.vocabulary import PAD
from ccbert_hook.model.network import Batch


def pad(windows: Sequence[Window], units: int) -> Batch:
    present = np.arange(units) < np.array([[len(window.units)] for window in windows])
    old, new, action = (np.full(present.shape, filler, dtype=np.int32) for filler in (PAD, PAD, 0))
    old[present] = np.concatenate([window.units.old for window in windows])
    new[present] = np.concatenate([window.units.new for window in windows])
    action[present] = np.concatenate([window.units.action for window in windows])
    return Batch(old, new, action, present, np.array([window.measures for window in windows], dtype=np.float32))
