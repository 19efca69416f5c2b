"""The one training loop."""

import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count, islice
from math import ceil
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.network import Network, Shapes
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.torch_backend import BatchSize, GpuFullError, TorchOperations
from model_training import processes
from model_training.batches import Indexes, drawn, shuffled_batches
from model_training.checkpoint import CHECKPOINT, Progress, Weights, resume, save_checkpoint, weights_checksum
from model_training.log import Log
from model_training.presets import Schedule
from model_training.tuning import bfloat16_where_fast, compile_for_any_batch, keep_freed_memory

_SECONDS_BETWEEN_LOGS = 20
_SECONDS_BETWEEN_CHECKPOINTS = 120


class TrainingTask(Protocol):
    identity: str  # of the data and the objective; a checkpoint of another is refused
    examples: Indexes  # those to train on: windows, or whole changes
    chances: Floats | None  # that each of them is drawn for a pass; None draws them all
    lengths: Indexes  # in units, by example
    speeds: dict[str, float]  # weights that learn at a multiple of the learning rate

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]: ...

    def validate(self, network: Network) -> dict[str, float]:
        """Figures to log. The weights with the highest `score` are kept."""
        ...


def initial_weights(
    shapes: Shapes, start_from: Weights, device: str, seed: int, frozen: Container[str] = ()
) -> Weights:
    """Random values for whatever `start_from` lacks, or has in another shape."""
    generator = torch.Generator().manual_seed(seed)
    weights: Weights = {}
    for name, shape in shapes.items():
        if name in start_from and start_from[name].shape == shape:
            weight = start_from[name]
        elif len(shape) == 1:
            weight = torch.full(shape, 1.0 if name.endswith("norm.weight") else 0.0)
        else:
            weight = 0.02 * torch.randn(shape, generator=generator)
        weights[name] = torch.nn.Parameter(weight.to(device, copy=True), requires_grad=name not in frozen)
    return weights


def for_bundle(weights: Weights, names: Iterable[str]) -> dict[str, NDArray[np.float16]]:
    return {name: weights[name].detach().cpu().half().numpy() for name in names}


def train(
    task: TrainingTask,
    architecture: Architecture,
    weights: Weights,
    schedule: Schedule,
    out: Path,
    compiled: bool = False,
    is_quiet: bool = False,
) -> Weights:
    """Returns the best weights. Run again with the same arguments, it goes on from its last checkpoint."""
    device = _first(weights).device.type
    keep_freed_memory()
    schedule = replace(
        schedule, steps=schedule.steps or schedule.passes * ceil(_drawn_per_pass(task) / schedule.batch_size)
    )
    network = Network(architecture, weights, TorchOperations(schedule.dropout))
    if compiled:
        network.encode = compile_for_any_batch(network.encode)  # type: ignore[method-assign]
    optimiser = _optimiser(weights, task.speeds, schedule)
    losses_of = processes.sharing_gradients(lambda examples: task.losses(network, examples), weights)
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = out / CHECKPOINT
    best: Weights = {}
    progress = resume(checkpoint, _settings(task, weights, schedule), weights, best, optimiser)
    log = Log(out, progress.step, device, is_quiet)
    batches = islice(_batches(task, schedule), progress.step, None)
    last_tick = last_log = last_checkpoint = time.monotonic()
    recent: list[dict[str, Tensor]] = []
    at_once = BatchSize(schedule.batch_size)

    while progress.validations < schedule.validations:
        examples = next(batches)
        # Seeded afresh, so that a resumed run draws the same masks.
        torch.manual_seed(np.random.SeedSequence([schedule.seed, progress.step, processes.rank()]).generate_state(1)[0])
        done = _share_done(progress, schedule)
        for group in optimiser.param_groups:
            group["lr"] = group["speed"] * schedule.learning_rate * max(min(done / schedule.warm_up, 1 - done), 1e-3)
        losses = _with_gradients(losses_of, processes.own_share(examples), weights, at_once)
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()

        now = time.monotonic()
        progress.seconds += now - last_tick if progress.step else 0  # the first step may compile
        if schedule.minutes:  # or the processes would stop at different steps
            progress.seconds = processes.first_process_value(progress.seconds, device)
        progress.step += 1
        progress.units += int(task.lengths[examples].sum())
        recent.append(losses)
        due = int(_share_done(progress, schedule) * schedule.validations)
        validates, progress.validations = due > progress.validations, due
        if validates or now - last_log > _SECONDS_BETWEEN_LOGS:
            figures = {name: torch.stack([step[name] for step in recent]).mean().item() for name in losses}
            if validates:
                figures |= _validate(task, architecture, weights, best, progress)
            log.add(progress, _share_done(progress, schedule), figures)
            recent, last_log = [], now
        if processes.is_first() and (validates or now - last_checkpoint > _SECONDS_BETWEEN_CHECKPOINTS):
            save_checkpoint(checkpoint, progress, weights, best, optimiser)
            last_checkpoint = now
        last_tick = time.monotonic()
    processes.wait_for_all()
    return best


def _with_gradients(
    losses_of: Callable[[Indexes], dict[str, Tensor]], examples: Indexes, weights: Weights, at_once: BatchSize
) -> dict[str, Tensor]:
    """A batch that does not fit the GPU is taken in parts, whose gradients add up. So the schedule stays the same."""

    def of_part(part: Indexes) -> dict[str, Tensor]:
        with bfloat16_where_fast(_first(weights).device.type):
            losses = {name: loss * (len(part) / len(examples)) for name, loss in losses_of(part).items()}
        torch.stack(list(losses.values())).sum().backward()
        return {name: loss.detach() for name, loss in losses.items()}

    while True:
        parts = np.array_split(examples, ceil(len(examples) / at_once.size))
        try:
            results = list(map(of_part, parts))
        except (torch.OutOfMemoryError, GpuFullError):
            if processes.count() > 1:  # the others are already waiting for this one's gradients
                raise CcbertError("a GPU ran out of memory; give a smaller --batch-size.") from None
            at_once.halve(len(parts[0]))
            for weight in weights.values():
                weight.grad = None
        else:
            return {name: torch.stack([result[name] for result in results]).sum() for name in results[0]}


def _first(weights: Weights) -> Tensor:
    """The token table, unless the task has no encoder."""
    return next(iter(weights.values()))


def _optimiser(weights: Weights, speeds: Mapping[str, float], schedule: Schedule) -> torch.optim.AdamW:
    groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for name, weight in weights.items():
        if weight.requires_grad:
            groups[speeds.get(name, 1.0), schedule.weight_decay if weight.dim() > 1 else 0.0].append(weight)
    listed = [{"params": group, "speed": speed, "weight_decay": decay} for (speed, decay), group in groups.items()]
    return torch.optim.AdamW(listed, betas=(0.9, 0.98), fused=True)


def _settings(task: TrainingTask, weights: Weights, schedule: Schedule) -> str:
    start = weights_checksum({"tokens": _first(weights).detach().cpu().numpy()})
    return f"{schedule} on {len(task.examples)} examples of {task.identity} from {start}"


def _batches(task: TrainingTask, schedule: Schedule) -> Iterator[Indexes]:
    for epoch in count():
        seed, examples = (schedule.seed, epoch), task.examples
        if task.chances is not None:
            examples = drawn(examples, task.chances, seed)
        yield from shuffled_batches(examples, task.lengths, schedule.batch_size, seed)


def _drawn_per_pass(task: TrainingTask) -> float:
    return len(task.examples) if task.chances is None else float(task.chances.sum())


def _share_done(progress: Progress, schedule: Schedule) -> float:
    return progress.seconds / (60 * schedule.minutes) if schedule.minutes else progress.step / (schedule.steps or 1)


def _validate(
    task: TrainingTask, architecture: Architecture, weights: Weights, best: Weights, progress: Progress
) -> dict[str, float]:
    with torch.no_grad(), bfloat16_where_fast(_first(weights).device.type):
        figures = task.validate(Network(architecture, weights, TorchOperations()))
    if not best or figures["score"] >= progress.best_score:
        progress.best_score = figures["score"]
        best.update({name: weight.detach().clone() for name, weight in weights.items()})
    return {f"validation_{name}": value for name, value in figures.items()}
