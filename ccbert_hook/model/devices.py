"""Chooses where the network runs."""

import os
from importlib.util import find_spec

from ccbert_hook.errors import CcbertError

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
