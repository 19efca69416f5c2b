"""Chooses where the network runs."""

import os
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ccbert_hook.errors import CcbertError

if TYPE_CHECKING:
    from ccbert_hook.model.bundle import Bundle
    from ccbert_hook.model.encoding import Array, Window
    from ccbert_hook.model.network import Outputs
    from ccbert_hook.model.numpy_backend import NumpyBackend
    from ccbert_hook.model.torch_backend import TorchBackend

# NumPy scores about this many windows in the time that torch takes to start CUDA.
CUDA_BREAK_EVEN_WINDOWS = 1500


def switch_off_library_threads() -> None:
    """Call before NumPy is imported. Windows are scored on threads of our own, and its pool would only compete."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")


def require_cuda() -> None:
    if not find_spec("torch"):
        raise CcbertError(
            "CUDA needs torch; install the `gpu` extra (pre-commit id `ccbert-gpu`), or use --device cpu."
        )
    if not cuda_is_available():
        raise CcbertError("torch finds no CUDA GPU; check the driver and torch's build, or use --device cpu.")


def cuda_is_available() -> bool:
    if not find_spec("torch"):
        return False
    from importlib.metadata import version

    if version("torch").endswith("+cpu"):  # saves importing it
        return False
    import torch

    return torch.cuda.is_available()


class Runner:
    """Runs windows on NumPy, or on CUDA. `auto` moves to CUDA once the work in sight repays its start-up."""

    def __init__(self, bundle: "Bundle", device: str) -> None:
        self._bundle = bundle
        self._device = device

    @property
    def windows_per_run(self) -> int:
        """Enough to keep the device busy, and few enough that results keep coming."""
        return 4096 if self._device == "cuda" else 256

    def run(self, windows: Sequence["Window"], windows_in_sight: float) -> list["Outputs"]:
        return self.backend(windows_in_sight).run(windows)

    def vectors(self, windows: Sequence["Window"], windows_in_sight: float) -> "Array":
        return self.backend(windows_in_sight).vectors(windows)

    def backend(self, windows_in_sight: float) -> "NumpyBackend | TorchBackend":
        if self._device == "auto" and windows_in_sight >= CUDA_BREAK_EVEN_WINDOWS:
            self._device = "cuda" if cuda_is_available() else "cpu"
        return self._cuda if self._device == "cuda" else self._numpy

    @cached_property
    def _numpy(self) -> "NumpyBackend":
        from ccbert_hook.model.numpy_backend import NumpyBackend

        return NumpyBackend(self._bundle)

    @cached_property
    def _cuda(self) -> "TorchBackend":
        from ccbert_hook.model.torch_backend import TorchBackend

        return TorchBackend(self._bundle, "cuda")
