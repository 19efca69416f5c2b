"""The network on torch, for CUDA and for training."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ccbert_hook.encoding.encoder import Window
from ccbert_hook.model.batching import pad
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import NORM_EPSILON, Batch, Logits, Network

_WINDOWS_PER_BATCH = {"cuda": 512, "cpu": 16}
_LENGTH_STEP = 16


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
        return functional.scaled_dot_product_attention(query, key, value, attn_mask=present[:, None, None])

    def dropout(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self._dropout_rate) if self._dropout_rate else x

    def concatenate(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), dim=-1)

    def mean(self, x: Tensor, included: Tensor) -> Tensor:
        return (x * included[..., None]).sum(dim=1) / included.sum(dim=1, keepdim=True).clamp(min=1)


def padded_length(longest: int, max_units: int) -> int:
    """Fused attention wants lengths in steps."""
    return min(-(-longest // _LENGTH_STEP) * _LENGTH_STEP, max_units)


def bundle_weights(bundle: Bundle, device: str) -> dict[str, Tensor]:
    return {name: torch.tensor(w, dtype=torch.float32, device=device) for name, w in bundle.weights.items()}


def bundle_network(bundle: Bundle, device: str) -> Network:
    return Network(bundle.architecture, bundle_weights(bundle, device), TorchOperations())


class TorchBackend:
    """Runs in float32, so that a commit's level does not depend on the device."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self._device = device
        self._network = bundle_network(bundle, device)

    @torch.inference_mode()
    def run(self, windows: Sequence[Window]) -> list[Logits]:
        by_length = sorted(range(len(windows)), key=lambda index: len(windows[index].units))
        size = _WINDOWS_PER_BATCH[self._device]
        logits: dict[int, Logits] = {}
        for first in range(0, len(windows), size):
            indexes = by_length[first : first + size]
            units = padded_length(len(windows[indexes[-1]].units), self._network.architecture.max_units)
            batch = pad([windows[index] for index in indexes], units)
            outputs = self._network(Batch(*(torch.from_numpy(part).to(self._device) for part in batch)))
            rows = zip(indexes, *(output.cpu().numpy() for output in outputs), strict=True)
            for index, risk, size_risk, unfix, blame in rows:
                logits[index] = Logits(risk, size_risk, unfix, blame[: len(windows[index].units)])
        return [logits[index] for index in range(len(windows))]
