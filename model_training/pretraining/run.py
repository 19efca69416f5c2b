"""Pre-trains an encoder from random weights, or further."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.network import Network, encoder_shapes
from ccbert_hook.model.risk import Floats
from ccbert_hook.model.torch_backend import bundle_weights
from model_training import processes
from model_training.batches import Indexes, shuffled_batches
from model_training.corpus.layout import NO_SLIP, Corpus
from model_training.dataset import Dataset
from model_training.loop import for_bundle, initial_weights, train
from model_training.presets import PRESETS, Preset, Schedule, further
from model_training.pretraining.curve import draw_validation_curve
from model_training.pretraining.objectives import Objectives, forward_passes, masked_losses, prediction_head_shapes
from model_training.pretraining.slips import Slips, slip_head_shapes, slip_losses, slips_found
from model_training.window_store import partly_as_patches

_VALIDATION_BATCHES = 32
_CHANGES_PER_HELD_OUT = 50


class Pretraining:
    chances: Floats | None = None

    def __init__(self, corpus: Corpus, passes: Sequence[Objectives], batch_size: int, device: str) -> None:
        self.data = Dataset.of_role(corpus, "train", device)
        # The paper's own presets and its control keep to its objectives.
        is_ours = len(passes) == 1 and corpus.architecture.reads_surroundings and not corpus.architecture.concatenated
        self.finds_slips = is_ours and bool((self.data["window.slip"] != NO_SLIP).any())
        self.examples, self.lengths = self._usable_windows(self.data), self.data.windows.lengths
        self.identity = f"{self.data.repositories} for {[list(objectives) for objectives in passes]}"
        self.speeds: dict[str, float] = {}
        self._passes = passes
        if corpus.repositories("validation"):
            self._held_out = Dataset.of_role(corpus, "validation", device)
            held_out = self._usable_windows(self._held_out)
        else:
            self._held_out = self.data
            change = np.unique(self.data["window.change"][self.examples], return_inverse=True)[1]
            is_held_out = change % _CHANGES_PER_HELD_OUT == 0
            self.examples, held_out = self.examples[~is_held_out], self.examples[is_held_out]
        if not (len(self.examples) and len(held_out)):
            raise CcbertError(f"{corpus.folder} has too few changes to train and validate on; add more sources.")
        batches = shuffled_batches(held_out, self._held_out.windows.lengths, batch_size, [0])
        self._held_out_batches = batches[:_VALIDATION_BATCHES]

    def losses(self, network: Network, examples: Indexes) -> dict[str, Tensor]:
        return self._losses_on(self.data, network, examples)

    def validate(self, network: Network) -> dict[str, float]:
        torch.manual_seed(0)
        results = [self._losses_on(self._held_out, network, windows) for windows in self._held_out_batches]
        means = {name: torch.stack([result[name] for result in results]).mean().item() for name in results[0]}
        figures = {"score": -sum(means.values()), **means}
        if self.finds_slips:
            figures["slips_found"] = slips_found(network, self._held_out, np.concatenate(self._held_out_batches))
        return figures

    def _losses_on(self, data: Dataset, network: Network, windows: Indexes) -> dict[str, Tensor]:
        batch, counts = data.windows.load(windows)
        batch = partly_as_patches(batch, network.architecture)
        slips = Slips.of(data, windows, batch) if self.finds_slips else None
        losses, last_layer = masked_losses(network, batch, self._passes, counts, slips and slips.positions)
        return losses | (slip_losses(network, last_layer, batch, slips) if slips else {})

    def _usable_windows(self, data: Dataset) -> Indexes:
        is_slip = (data["window.slip"] != NO_SLIP) & self.finds_slips
        return np.flatnonzero((data.per_window("change.is_real") | is_slip) & data.trainable_windows)


def pretrain(
    corpus: Corpus,
    schedule: Schedule,
    out: Path,
    device: str,
    compiled: bool,
    without: Collection[str] = (),
    ccmlm: bool = False,
    start: Bundle | None = None,
) -> Bundle:
    if start:
        corpus.require_match(start)
        ccmlm = start.architecture.concatenated
    passes = forward_passes(preset_of(corpus, start).shared_pass, without, ccmlm)
    architecture = corpus.architecture_after(start) if start else replace(corpus.architecture, concatenated=ccmlm)
    task = Pretraining(replace(corpus, architecture=architecture), passes, schedule.batch_size, device)
    shapes = encoder_shapes(architecture) | prediction_head_shapes(architecture, passes)
    shapes |= slip_head_shapes(architecture) if task.finds_slips else {}
    weights = initial_weights(shapes, bundle_weights(start, device) if start else {}, device, schedule.seed)
    best = train(task, architecture, weights, schedule, out, compiled)
    bundle = Bundle(out.resolve().name, architecture, corpus.load_vocabulary(), for_bundle(best, shapes), None, {})
    if start:
        bundle = replace(bundle, seen=start.seen, landmarks=start.landmarks, ranker=start.ranker)
    bundle = corpus.seen_by(bundle)
    if processes.is_first():
        bundle.save(out)
        draw_validation_curve(out)
    return bundle


def preset_of(corpus: Corpus, start: Bundle | None) -> Preset:
    if not start:
        return PRESETS[corpus.require_preset()]
    preset = PRESETS["paper" if start.architecture.alignment == "paper" else "compact"]
    return replace(preset, pretraining=further(preset.pretraining))
