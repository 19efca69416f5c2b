"""Training in several processes, under `torchrun`. With one process, all of this does nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from model_training.batches import Indexes
from model_training.checkpoint import Weights

_Losses = Callable[[Indexes], dict[str, Tensor]]
_LONGEST_WAIT = timedelta(hours=12)  # the first process may be cloning and encoding


@contextmanager
def joined(device: str) -> Iterator[None]:
    if "LOCAL_RANK" not in os.environ:
        yield
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device == "cuda" else "gloo", timeout=_LONGEST_WAIT)
    yield
    distributed.barrier()
    distributed.destroy_process_group()


def count() -> int:
    return distributed.get_world_size() if _are_several() else 1


def rank() -> int:
    return distributed.get_rank() if _are_several() else 0


def is_first() -> bool:
    """Only the first process writes and prints."""
    return rank() == 0


def wait_for_all() -> None:
    if _are_several():
        distributed.barrier()


@contextmanager
def first_then_others() -> Iterator[None]:
    """For work that leaves its result on disk, where the others then find it."""
    if not is_first():
        wait_for_all()
    yield
    if is_first():
        wait_for_all()


def own_share(examples: Indexes) -> Indexes:
    """The batch is divided, so the number of processes does not change the schedule."""
    return np.resize(examples, max(len(examples), count()))[rank() :: count()]


def first_process_value(value: float, device: str) -> float:
    if not _are_several():
        return value
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    distributed.broadcast(shared, 0)
    return shared.item()


def summed(own: Tensor) -> Tensor:
    if _are_several():
        distributed.all_reduce(own)
    return own


def sharing_gradients(losses: _Losses, weights: Weights) -> _Losses:
    return DistributedDataParallel(_Module(losses, weights)) if _are_several() else losses


def _are_several() -> bool:
    return distributed.is_available() and distributed.is_initialized()


class _Module(torch.nn.Module):
    def __init__(self, losses: _Losses, weights: Weights) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterList(weight for weight in weights.values() if weight.requires_grad)
        self.forward = losses
