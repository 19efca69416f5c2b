"""`scan` on each device, and the `paper` preset beside plain torch. Without a GPU there are no rows.

For a host without pygit2, give it a corpus from `ccbert-train corpus --preset paper`:
    python benchmarks/gpu.py CORPUS [DEVICE [STEPS]]
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from clones import HOOK, scratch_clone
from timing import Row, print_table, seconds_of, timed
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad

from ccbert_hook.model.encoding import Batch
from ccbert_hook.model.network import Network, encoder_shapes
from ccbert_hook.model.torch_backend import TorchOperations
from ccbert_hook.model.vocabulary import PAD
from model_training.batches import Indexes
from model_training.corpus.layout import Corpus, open_corpus
from model_training.loop import initial_weights, train
from model_training.presets import PRESETS
from model_training.pretraining.objectives import forward_passes, masked_losses, prediction_head_shapes
from model_training.pretraining.run import Pretraining
from model_training.tuning import bfloat16_where_fast

_STEPS = 300
_SCHEDULE, _PASSES = PRESETS["paper"].pretraining, forward_passes(False, (), False)


def rows(source: Path) -> Iterator[Row]:
    if not torch.cuda.is_available():
        print("There is no CUDA GPU, so its rows are not measured.", file=sys.stderr)
        return
    with scratch_clone(source) as clone:
        yield from _scan_rows(clone)
        timed([sys.executable, "-m", "model_training", "corpus", clone, "--preset=paper", "--out", clone / "corpus"])
        yield from _paper_rows(open_corpus(clone / "corpus"), "cuda", _STEPS)


def _scan_rows(clone: Path) -> Iterator[Row]:
    """Where the ratio passes 1 is the crossover for `--device auto`."""
    timed([HOOK, "learn", "--index-only"], clone)
    newest = timed(["git", "rev-list", "--topo-order", "HEAD"], clone).output.split()
    for size in (10, 300, 1000, 3000):
        scan = [HOOK, "scan", f"{newest[min(size, len(newest) - 1)]}..HEAD", "--format=json"]
        cpu, cuda = (timed([*scan, f"--device={device}"], clone) for device in ("cpu", "cuda"))
        pairs = list(zip(*(json.loads(run.output)["changes"] for run in (cpu, cuda)), strict=True))
        difference = max(abs((one["risk"] or 0) - (other["risk"] or 0)) for one, other in pairs)
        work = f"`scan --device cuda`, {sum(len(one['hunks']) for one, _ in pairs):,} hunks"
        yield Row(work, cuda.seconds, "`cpu`", cpu.seconds, note=f"risks differ by {difference:.0e} at most")


def _paper_rows(corpus: Corpus, device: str, steps: int) -> Iterator[Row]:
    """Plain torch is eager float32, with unfused attention, every window padded in full, and a pass for each mask."""
    architecture, task = corpus.architecture, Pretraining(corpus, _PASSES, _SCHEDULE.batch_size, device)
    shapes, store = encoder_shapes(architecture) | prediction_head_shapes(architecture, _PASSES), task.data.windows
    weights = initial_weights(shapes, {}, device, 0)
    shuffled = cycle(np.random.default_rng(0).permutation(task.examples))
    batches = [np.array(list(islice(shuffled, _SCHEDULE.batch_size))) for _ in range(steps)]
    windows = np.concatenate(batches)
    units, peak = int(store.lengths[windows].sum()), _peak_operations(device)
    per_unit = 2 * sum(weight.numel() for name, weight in weights.items() if name[0].isdecimal())

    def row(work: str, ours: float, plain: float, operations: int) -> Row:
        note = f"{units / ours:,.0f} units/s; the layers reach {operations / ours / peak:.0%} of the measured peak"
        return Row(f"`paper` {work} on {device}", ours, "plain torch", plain, 1 / 4, note)

    def padded(some: Indexes) -> tuple[Batch, dict[str, int]]:
        batch, counts = store.load(some)
        room, fillers = (0, architecture.max_units - batch.old.shape[1]), (PAD, PAD, 0, 0, 0, 0)
        parts = (pad(part, room, value=filler) for part, filler in zip(batch.inputs, fillers, strict=True))
        return Batch._make([*parts, *batch[len(batch.inputs) :]]), counts

    inferring = Network(architecture, weights, TorchOperations())
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH):
        plain = _warm_seconds(lambda: [inferring.vectors(padded(some)[0]) for some in batches], device)
    with torch.no_grad(), bfloat16_where_fast(device):
        ours = _warm_seconds(lambda: list(store.run(windows, inferring.vectors)), device)
    yield row("inference", ours, plain, per_unit * units)

    training = Network(architecture, weights, TorchOperations(_SCHEDULE.dropout))
    optimiser = torch.optim.AdamW(weights.values(), _SCHEDULE.learning_rate)

    def train_plainly() -> None:
        for batch, counts in map(padded, batches):
            losses = [loss for one in _PASSES for loss in masked_losses(training, batch, [one], counts)[0].values()]
            torch.stack(losses).sum().backward()
            optimiser.step()
            optimiser.zero_grad()

    with sdpa_kernel(SDPBackend.MATH):
        plain = _warm_seconds(train_plainly, device)
    for _ in range(2):  # the first run compiles
        with TemporaryDirectory() as out:
            schedule = replace(_SCHEDULE, steps=steps + 1, validations=1)  # the first step is not timed
            train(task, architecture, weights, schedule, Path(out), compiled=device == "cuda", is_quiet=True)
            last = json.loads(Path(out, "log.jsonl").read_bytes().splitlines()[-1])
    ours = last["seconds"] * units / (last["units"] * steps / (steps + 1))
    yield row("pre-training", ours, plain, 3 * len(_PASSES) * per_unit * units)


def _peak_operations(device: str) -> float:
    """Each second, in large matrix products."""
    side = 8192 if device == "cuda" else 1024
    with bfloat16_where_fast(device):
        square = torch.randn(side, side, device=device)
        square = square @ square / side  # now in the type that products take
        return 20 * 2 * side**3 / _warm_seconds(lambda: [square @ square for _ in range(20)], device)


def _warm_seconds(work: Callable[[], object], device: str) -> float:
    def to_the_end() -> None:
        work()
        torch.get_device_module(device).synchronize()

    to_the_end()
    return seconds_of(to_the_end)


if __name__ == "__main__":
    folder, device, steps = (*sys.argv[1:], *("", "cuda", str(_STEPS))[len(sys.argv) - 1 :])
    print_table(_paper_rows(open_corpus(Path(folder)), device, int(steps)))
