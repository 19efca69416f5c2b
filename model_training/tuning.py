"""What makes training faster."""

import ctypes
import platform
from collections.abc import Callable

import torch
from torch import Tensor

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def compile_for_any_batch(encode: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Leaves only the windows and units dimensions open, so that kernels are tuned to the width."""
    compiled = torch.compile(encode)

    def run(*inputs: Tensor) -> Tensor:
        for tensor in inputs:
            torch._dynamo.maybe_mark_dynamic(tensor, [0, 1])
        return compiled(*inputs)

    return run


def bfloat16_where_fast(device: str) -> torch.autocast:
    if device == "cuda":
        is_fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_fast = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.autocast(device, torch.bfloat16, enabled=is_fast)


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system, and each step on a CPU would fault their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
