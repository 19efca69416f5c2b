"""The network on torch, for CUDA and for training."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.encoding import Array, Batch, Window, as_read_by, pad
from ccbert_hook.model.network import NORM_EPSILON, Network, Outputs

WINDOWS_PER_BATCH = {"cuda": 512, "cpu": 16}
_LENGTH_STEP = 16
_Rows = NDArray[np.intp]


class TorchOperations:
    def __init__(self, dropout_rate: float = 0.0) -> None:
        self._dropout_rate = dropout_rate
        # cuDNN's attention plans afresh for each batch shape, and ours keep changing.
        torch.backends.cuda.enable_cudnn_sdp(False)

    def embed(self, table: Tensor, ids: Tensor) -> Tensor:
        return functional.embedding(ids, table)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(x, weight, bias)

    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, weight.shape, weight, bias, NORM_EPSILON)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x, approximate="tanh")

    def attention(self, query: Tensor, key: Tensor, value: Tensor, present: Tensor) -> Tensor:
        if query.is_cpu and query.requires_grad:  # the fused kernel's backward pass is slow there
            scores: Tensor = (query * query.shape[-1] ** -0.5) @ key.mT
            return (scores + present.to(scores.dtype).log()[:, None, None]).softmax(-1) @ value
        return functional.scaled_dot_product_attention(query, key, value, attn_mask=present[:, None, None])

    def dropout(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self._dropout_rate) if self._dropout_rate else x

    def concatenate(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), dim=-1)

    def mean(self, x: Tensor, included: Tensor) -> Tensor:
        return (x * included[..., None]).sum(dim=1) / included.sum(dim=1, keepdim=True).clamp(min=1)

    def sum_by(self, rows: Tensor, group: Tensor, groups: int) -> Tensor:
        return torch.zeros(groups, rows.shape[1], device=rows.device).index_add(0, group, rows.float())

    exp, log = staticmethod(torch.exp), staticmethod(torch.log)


def padded_length(longest: int, max_units: int) -> int:
    """Fused attention wants lengths in steps."""
    return min(-(-longest // _LENGTH_STEP) * _LENGTH_STEP, max_units)


def bundle_weights(bundle: Bundle, device: str) -> dict[str, Tensor]:
    try:
        return {name: torch.tensor(w, dtype=torch.float32, device=device) for name, w in bundle.weights.items()}
    except torch.OutOfMemoryError:
        raise GpuFullError from None


def bundle_network(bundle: Bundle, device: str) -> Network:
    return Network(bundle.architecture, bundle_weights(bundle, device), TorchOperations())


class TorchBackend:
    """Runs in float32, so that a commit's level does not depend on the device."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self._device = device
        self._batch_size = BatchSize(WINDOWS_PER_BATCH[device])
        self._network = bundle_network(bundle, device)

    def run(self, windows: Sequence[Window]) -> list[Outputs]:
        def by_window(batch: Batch) -> Iterable[Outputs]:
            pooled, unfix, shares, owners = (one.cpu().numpy() for one in (*self._network(batch), batch.window_of_line))
            return map(Outputs, pooled, unfix, np.split(shares, owners.searchsorted(np.arange(1, len(pooled)))))

        return self._each(windows, by_window)

    def vectors(self, windows: Sequence[Window]) -> Array:
        return np.stack(self._each(windows, lambda batch: self._network.vectors(batch).cpu().numpy()))

    @torch.inference_mode()
    def _each[Result](self, windows: Sequence[Window], work: Callable[[Batch], Iterable[Result]]) -> list[Result]:
        architecture = self._network.architecture

        def run_batch(indexes: Array) -> Iterable[Result]:
            units = padded_length(len(windows[indexes[-1]].units), architecture.max_units)
            batch = as_read_by(architecture, pad([windows[index] for index in indexes], units))
            return work(Batch._make(torch.from_numpy(part).to(self._device) for part in batch))

        results: dict[int, Result] = {}
        for indexes, of_batch in self._batch_size.each(np.argsort([len(one.units) for one in windows]), run_batch):
            results.update(zip(indexes.tolist(), of_batch, strict=True))
        return [results[index] for index in range(len(windows))]


class GpuFullError(CcbertError):
    def __init__(self) -> None:
        super().__init__("the GPU has too little free memory; free some, or use --device cpu.")


class BatchSize:
    """Shrinks batches until they fit the GPU's memory. Once halved, it stays so."""

    def __init__(self, size: int) -> None:
        self.size = size

    def each[Result](self, rows: _Rows, work: Callable[[_Rows], Result]) -> Iterator[tuple[_Rows, Result]]:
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
