"""Reads safetensors content where it lies. The library's own loader would copy it."""

import json
from mmap import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NUMPY_KINDS = {"U": "<u", "I": "<i", "F": "<f"}


def arrays_in(content: bytes | mmap) -> dict[str, NDArray[Any]]:
    """They are read-only."""
    body = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:body])
    header.pop("__metadata__", None)
    arrays = {}
    for name, entry in header.items():
        kind = "?" if entry["dtype"] == "BOOL" else f"{_NUMPY_KINDS[entry['dtype'][0]]}{int(entry['dtype'][1:]) // 8}"
        arrays[name] = np.ndarray(entry["shape"], kind, content, body + entry["data_offsets"][0])
    return arrays
