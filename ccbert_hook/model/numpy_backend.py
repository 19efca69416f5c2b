"""The network on NumPy: no torch to install or import."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.encoding import Array, Batch, Window, as_read_by, pad
from ccbert_hook.model.network import NORM_EPSILON, Network, Outputs

_MAX_THREADS = 8
_TABLES = ("tokens", "words.tokens", "words.hashed")


class NumpyOperations:
    def embed(self, table: Array, ids: Array) -> Array:
        return table[ids].astype(np.float32)

    def linear(self, x: Array, weight: Array, bias: Array) -> Array:
        y = x @ weight.T
        y += bias
        return y

    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array:
        y = x - x.mean(axis=-1, keepdims=True)
        y /= np.sqrt(np.vecdot(y, y)[..., None] / y.shape[-1] + NORM_EPSILON)
        y *= weight
        y += bias
        return y

    def gelu(self, x: Array) -> Array:
        """0.5 x (1 + tanh(u)), as x / (1 + exp(-2u)), which is faster. u is sqrt(2 / pi) (x + 0.044715 x^3)."""
        y = x * x
        y *= -0.0713548162
        y -= 1.5957691216
        y *= x
        with np.errstate(over="ignore"):  # which rightly gives 0
            np.exp(y, out=y)
        y += 1
        return np.divide(x, y, out=y)

    def attention(self, query: Array, key: Array, value: Array, present: Array) -> Array:
        scores = (query * query.shape[-1] ** -0.5) @ key.swapaxes(-1, -2)
        if not present.all():
            scores = np.where(present[:, None, None], scores, -np.inf)
        scores -= scores.max(axis=-1, keepdims=True)
        np.exp(scores, out=scores)
        return (scores @ value) / scores.sum(axis=-1, keepdims=True)

    def dropout(self, x: Array) -> Array:
        return x

    def concatenate(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts, axis=-1)

    def mean(self, x: Array, included: Array) -> Array:
        shares = included.astype(np.float32)[:, None]
        return (shares @ x)[:, 0] / np.maximum(shares.sum(axis=-1), 1)

    def sum_by(self, rows: Array, group: Array, groups: int) -> Array:
        return (np.arange(groups)[:, None] == group).astype(np.float32) @ rows

    exp, log = staticmethod(np.exp), staticmethod(np.log)


def numpy_network(bundle: Bundle, names: Iterable[str]) -> Network:
    """With those weights alone. Of the large tables, only the rows that are looked up need widening."""
    weights = {
        name: bundle.weights[name] if name in _TABLES else bundle.weights[name].astype(np.float32) for name in names
    }
    return Network(bundle.architecture, weights, NumpyOperations())


class NumpyBackend:
    """Runs each window alone: no padding, and a score that is the same to the last bit in any company."""

    def __init__(self, bundle: Bundle) -> None:
        self._network = numpy_network(bundle, bundle.shapes)

    def run(self, windows: Sequence[Window]) -> list[Outputs]:
        return [Outputs(pooled[0], unfix[0], shares) for pooled, unfix, shares in self._each(windows, self._network)]

    def vectors(self, windows: Sequence[Window]) -> Array:
        return np.concatenate(self._each(windows, self._network.vectors))

    def _each[Result](self, windows: Sequence[Window], work: Callable[[Batch], Result]) -> list[Result]:
        def run_one(window: Window) -> Result:
            return work(as_read_by(self._network.architecture, pad([window], len(window.units))))

        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:  # longest first, so they end together
            longest_first = sorted(range(len(windows)), key=lambda index: -len(windows[index].units))
            results = dict(zip(longest_first, pool.map(run_one, (windows[at] for at in longest_first)), strict=True))
        return [results[index] for index in range(len(windows))]
