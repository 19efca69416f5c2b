"""A run's state in one safetensors file, replaced atomically."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from torch import Tensor

from ccbert_hook.errors import CcbertError
from ccbert_hook.storage import write_atomically

Weights = dict[str, Tensor]
CHECKPOINT = "checkpoint.safetensors"
SCORES = "scores.json"  # takes the checkpoint's place when a classifier is finished


@dataclass
class Progress:
    settings: str
    step: int = 0
    units: int = 0
    seconds: float = 0.0
    validations: int = 0
    best_score: float = float("-inf")


def save_checkpoint(
    path: Path, progress: Progress, weights: Weights, best: Weights, optimiser: torch.optim.Optimizer
) -> None:
    tensors = {f"best/{name}": weight for name, weight in best.items()}
    for name, weight in weights.items():
        tensors[f"weights/{name}"] = weight
        tensors |= {f"{moment}/{name}": value for moment, value in optimiser.state[weight].items()}
    on_cpu = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(on_cpu, {"progress": json.dumps(asdict(progress))}))


def resume(path: Path, settings: str, weights: Weights, best: Weights, optimiser: torch.optim.Optimizer) -> Progress:
    """Loads the checkpoint, if there is one, into the arguments."""
    if not path.exists():
        if holds_a_run(path.parent):
            raise _other_settings(path.parent)
        return Progress(settings)
    with safe_open(path, "pt") as stored:
        progress = Progress(**json.loads(stored.metadata()["progress"]))
        require_same_settings(path.parent, progress.settings, settings)
        for key in stored.keys():  # noqa: SIM118 (not a dict)
            part, _, name = key.partition("/")
            tensor = stored.get_tensor(key).to(weights[name].device)
            if part == "weights":
                weights[name].data.copy_(tensor)
            elif part == "best":
                best[name] = tensor
            else:
                optimiser.state[weights[name]][part] = tensor
    return progress


def weights_in(path: Path) -> Weights:
    """A checkpoint's latest, or none if there is no such file."""
    tensors = safetensors.torch.load_file(path) if path.exists() else {}
    return {key.removeprefix("weights/"): tensor for key, tensor in tensors.items() if key.startswith("weights/")}


def require_same_settings(folder: Path, stored: str, wanted: str) -> None:
    if stored != wanted:
        raise _other_settings(folder)


def holds_a_run(folder: Path) -> bool:
    return (folder / CHECKPOINT).exists() or (folder / SCORES).exists()


def _other_settings(folder: Path) -> CcbertError:
    return CcbertError(f"{folder} holds a run with other settings; choose another --out, or delete it.")


def weights_checksum(weights: Mapping[str, NDArray[Any]]) -> int:
    """Tells starting points apart. The token table is enough, as all training changes it."""
    return zlib.crc32(weights["tokens"].tobytes()) if weights else 0
