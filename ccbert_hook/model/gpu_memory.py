"""Shrinks batches until they fit the GPU's memory."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError

_Rows = NDArray[np.intp]
_Result = TypeVar("_Result")


class GpuFullError(CcbertError):
    def __init__(self) -> None:
        super().__init__("the GPU has too little free memory; free some, or use --device cpu.")


class BatchSize:
    """Once halved, it stays so."""

    def __init__(self, size: int) -> None:
        self.size = size

    def each(self, rows: _Rows, work: Callable[[_Rows], _Result]) -> Iterator[tuple[_Rows, _Result]]:
        """Each batch of `rows`, in order, with what `work` makes of it."""
        while len(rows):
            batch = rows[: self.size]
            try:
                result = work(batch)
            except torch.OutOfMemoryError:
                self.halve(len(batch))
            else:
                yield batch, result
                rows = rows[len(batch) :]

    def halve(self, failed: int) -> None:
        if failed == 1:
            raise GpuFullError from None
        self.size = (failed + 1) // 2
