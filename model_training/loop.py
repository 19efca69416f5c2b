"""The one training loop."""

import json
import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ccbert_hook.model.config import Architecture
from ccbert_hook.model.network import Network, Shapes
from ccbert_hook.model.torch_backend import TorchOperations
from model_training.checkpoint import Progress, Weights, resume, save_checkpoint
from model_training.dataset import Dataset, Indexes
from model_training.presets import Schedule

_SECONDS_BETWEEN_LOGS = 20
_SECONDS_BETWEEN_CHECKPOINTS = 120


class Task(Protocol):
    data: Dataset
    windows: Indexes  # those to train on
    speeds: dict[str, float]  # weights that learn at a multiple of the learning rate

    def losses(self, network: Network, windows: Indexes) -> dict[str, Tensor]: ...

    def validate(self, network: Network) -> dict[str, float]:
        """Figures to log. The weights with the highest `score` are kept."""
        ...


def initial_weights(shapes: Shapes, start_from: Weights, device: str, seed: int) -> Weights:
    """Random values for whatever `start_from` lacks."""
    generator = torch.Generator().manual_seed(seed)
    weights = {}
    for name, shape in shapes.items():
        if name in start_from:
            weight = start_from[name]
        elif len(shape) == 1:
            weight = torch.full(shape, 1.0 if name.endswith("norm.weight") else 0.0)
        else:
            weight = 0.02 * torch.randn(shape, generator=generator)
        weights[name] = weight.to(device).requires_grad_()
    return weights


def for_bundle(weights: Weights, shapes: Shapes) -> dict[str, NDArray[np.float16]]:
    return {name: weights[name].detach().cpu().half().numpy() for name in shapes}


def train(
    task: Task, architecture: Architecture, weights: Weights, schedule: Schedule, out: Path, compiled: bool = False
) -> Weights:
    """Returns the best weights. Run again with the same arguments, it goes on from its last checkpoint."""
    device = task.data.device
    schedule = replace(schedule, steps=schedule.steps or schedule.passes * -(-len(task.windows) // schedule.batch_size))
    network = Network(architecture, weights, TorchOperations(schedule.dropout))
    if compiled:
        network.encode = _compile_for_any_batch(network.encode)  # type: ignore[method-assign]
    optimiser = _optimiser(weights, task.speeds, schedule)
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = out / "checkpoint.safetensors"
    best: Weights = {}
    progress = resume(checkpoint, _settings(task, weights, schedule), weights, best, optimiser)
    batches = islice(_batches(task, schedule), progress.step, None)
    last_tick = last_log = last_checkpoint = time.monotonic()
    recent: list[dict[str, Tensor]] = []

    while progress.validations < schedule.validations:
        windows = next(batches)
        torch.manual_seed(schedule.seed << 32 | progress.step)  # a resumed run draws the same masks
        done = _share_done(progress, schedule)
        for group in optimiser.param_groups:
            group["lr"] = group["speed"] * schedule.learning_rate * max(min(done / schedule.warm_up, 1 - done), 1e-3)
        with _bfloat16_where_fast(device):
            losses = task.losses(network, windows)
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()

        now = time.monotonic()
        progress.seconds += now - last_tick if progress.step else 0  # the first step may compile
        progress.step += 1
        progress.units += int(task.data["window.length"][windows].sum())
        recent.append({name: loss.detach() for name, loss in losses.items()})
        due = int(_share_done(progress, schedule) * schedule.validations)
        validates, progress.validations = due > progress.validations, due
        if validates or now - last_log > _SECONDS_BETWEEN_LOGS:
            figures = {name: torch.stack([step[name] for step in recent]).mean().item() for name in losses}
            if validates:
                figures |= _validate(task, architecture, weights, best, progress)
            _log(out, progress, schedule, figures)
            recent, last_log = [], now
        if validates or now - last_checkpoint > _SECONDS_BETWEEN_CHECKPOINTS:
            save_checkpoint(checkpoint, progress, weights, best, optimiser)
            last_checkpoint = now
        last_tick = time.monotonic()
    return best


def _compile_for_any_batch(encode: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Leaves only the windows and units dimensions open, so that kernels are tuned to the width."""
    compiled = torch.compile(encode)

    def run(*inputs: Tensor) -> Tensor:
        for tensor in inputs:
            torch._dynamo.maybe_mark_dynamic(tensor, [0, 1])
        return compiled(*inputs)

    return run


def _bfloat16_where_fast(device: str) -> torch.autocast:
    if device == "cuda":
        is_fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_fast = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.autocast(device, torch.bfloat16, enabled=is_fast)


def _optimiser(weights: Weights, speeds: Mapping[str, float], schedule: Schedule) -> torch.optim.AdamW:
    groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for name, weight in weights.items():
        groups[speeds.get(name, 1.0), schedule.weight_decay if weight.dim() > 1 else 0.0].append(weight)
    listed = [{"params": group, "speed": speed, "weight_decay": decay} for (speed, decay), group in groups.items()]
    return torch.optim.AdamW(listed, betas=(0.9, 0.98), fused=True)


def _settings(task: Task, weights: Weights, schedule: Schedule) -> str:
    start = zlib.crc32(weights["tokens"].detach().cpu().numpy().tobytes())
    return f"{schedule} on {len(task.windows)} windows of {task.data.repositories} from {start}"


def _batches(task: Task, schedule: Schedule) -> Iterator[Indexes]:
    for epoch in count():
        yield from task.data.shuffled_batches(task.windows, schedule.batch_size, (schedule.seed, epoch))


def _share_done(progress: Progress, schedule: Schedule) -> float:
    return progress.seconds / (60 * schedule.minutes) if schedule.minutes else progress.step / (schedule.steps or 1)


def _validate(
    task: Task, architecture: Architecture, weights: Weights, best: Weights, progress: Progress
) -> dict[str, float]:
    with torch.no_grad(), _bfloat16_where_fast(task.data.device):
        figures = task.validate(Network(architecture, weights, TorchOperations()))
    if not best or figures["score"] >= progress.best_score:
        progress.best_score = figures["score"]
        best.update({name: weight.detach().clone() for name, weight in weights.items()})
    return {f"validation_{name}": value for name, value in figures.items()}


def _log(out: Path, progress: Progress, schedule: Schedule, figures: dict[str, float]) -> None:
    row = {"step": progress.step, "units": progress.units, "seconds": round(progress.seconds, 1), **figures}
    with (out / "log.jsonl").open("a") as log:
        log.write(json.dumps(row) + "\n")
    done = min(_share_done(progress, schedule), 1)
    left = progress.seconds * (1 - done) / max(done, 1e-9)
    listed = " ".join(f"{name.replace('validation_', 'val_')}={value:.4f}" for name, value in figures.items())
    speed = progress.units / progress.seconds if progress.seconds else 0
    print(f"{done:4.0%} step {progress.step}, {speed:,.0f} units/s, {left:.0f} s left: {listed}", file=sys.stderr)
