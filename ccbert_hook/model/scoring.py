"""Runs a bundle on changes: the encoder on several at a time, and then the heads on each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ccbert_hook.git.change import Change
from ccbert_hook.history.facts import FACTS, Facts
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.devices import CUDA_BREAK_EVEN_WINDOWS, cuda_is_available
from ccbert_hook.model.encoding import Array, EncodedHunk, Window, all_windows, encode_files
from ccbert_hook.model.measures import as_input
from ccbert_hook.model.network import Network, Outputs
from ccbert_hook.model.numpy_backend import NumpyBackend, numpy_network
from ccbert_hook.model.risk import (
    Floats,
    change_risk,
    classifier_probability,
    hazard_kept,
    sigmoid,
    spread_sample,
    window_hazards,
    window_odds,
)
from ccbert_hook.results import FileRecord, ScoredHunk, hunk_id
from ccbert_hook.syntax.reformatting import changed_runs

if TYPE_CHECKING:
    from ccbert_hook.model.torch_backend import TorchBackend

_Choice = Callable[[list[Window]], list[Window]]
# Enough to keep the device busy, and few enough that results keep coming.
_WINDOWS_PER_RUN, _WINDOWS_PER_CUDA_RUN = 256, 4096
_FEWEST_FIXES_CITED = 2


class Encoded(NamedTuple):
    change: Change
    hunks: list[EncodedHunk]
    outputs: list[Any]  # for each window: the network's Outputs, or a classifier's vector


class Scores(NamedTuple):
    risk: float
    hunks: list[ScoredHunk]
    calibration: Calibration
    reads_history: bool = False


class Scorer:
    """On NumPy, or on CUDA. `auto` moves to CUDA once the work in sight repays its start-up."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.bundle = bundle
        self._device = device

    def encode(self, changes: Iterable[Change], count: int, choose: _Choice = list) -> Iterator[Encoded]:
        """In order. `count` says how many changes to expect, and `choose` which of each one's windows to run."""
        remaining = iter(changes)
        while group := self._next_group(remaining):
            chosen = [choose(all_windows(hunks)) for _, hunks in group]
            windows = [window for of_change in chosen for window in of_change]
            backend = self.backend(len(windows) * count / len(group))
            outputs = iter((backend.vectors if self.bundle.task else backend.run)(windows) if windows else ())
            count -= len(group)
            for (change, hunks), of_change in zip(group, chosen, strict=True):
                yield Encoded(change, hunks, list(islice(outputs, len(of_change))))

    def score(self, encoded: Encoded, facts: Facts | None = None) -> Scores:
        """The heads run on NumPy, after the encoder, so that history can be indexed meanwhile."""
        bundle, (_, hunks, outputs) = self.bundle, encoded
        windows = np.array([len(hunk.windows) for hunk in hunks])
        starts = windows.cumsum() - windows
        if bundle.task:  # labels on whole commits teach nothing about undone fixes or single lines
            risk = self.classify(encoded._replace(outputs=spread_sample(outputs)))
            odds = np.add.reduceat(self._odds(outputs), starts)
            return Scores(risk, _shared_out(risk, hunks, odds), bundle.require_calibration())

        facts = facts if bundle.history_calibration else None
        measures = np.array([window.measures for window in all_windows(hunks)], dtype=np.float32)
        known = as_input(facts).astype(np.float32).repeat(windows, axis=0) if facts else None
        logits = self._heads.risks(np.stack([output.pooled for output in outputs]), measures, known)
        by_head = window_hazards([*logits, self._heads.risk_by_counts(measures, None)], hazard_kept(measures))
        hazards, _, by_counts, by_size = np.add.reduceat(by_head, starts, axis=1)
        risk = float(change_risk(bundle, hazards.sum(), bool(facts)))
        scored = _shared_out(risk, hunks, hazards)
        for at, hunk in enumerate(hunks):
            own = slice(starts[at], starts[at] + windows[at])
            unfix = max(float(window.unfix) for window in outputs[own])
            shares = _line_shares(hunk, outputs[own], by_head[0, own])
            is_owed_to_history = by_counts[at] / by_size[at] > hazards[at] / by_counts[at]
            scored[at] = replace(
                scored[at],
                focus=max(shares, key=shares.__getitem__, default=scored[at].focus),
                unfix=float(sigmoid(unfix)),
                size_factor=float(hazards[at] / by_size[at]),
                file_record=_file_record(facts[at]) if facts and is_owed_to_history else None,
                line_shares=shares,
            )
        return Scores(risk, scored, bundle.calibration_for(bool(facts)), bool(facts))

    def classify(self, encoded: Encoded) -> float:
        """The probability of a classifier's label, from a `spread_sample` of the windows."""
        return classifier_probability(self.bundle.weights, self._odds(encoded.outputs), len(all_windows(encoded.hunks)))

    def vector(self, change: Change) -> Array:
        windows = all_windows(encode_files(change.files, self.bundle.vocabulary, self.bundle.architecture))
        return self.backend(len(windows)).vectors(windows).mean(axis=0)

    def backend(self, windows_in_sight: float = 0) -> "NumpyBackend | TorchBackend":
        if self._device == "auto" and windows_in_sight >= CUDA_BREAK_EVEN_WINDOWS:
            self._device = "cuda" if cuda_is_available() else "cpu"
        return self._cuda if self._device == "cuda" else self._numpy

    @cached_property
    def _numpy(self) -> NumpyBackend:
        return NumpyBackend(self.bundle)

    @cached_property
    def _cuda(self) -> "TorchBackend":
        from ccbert_hook.model.torch_backend import TorchBackend

        return TorchBackend(self.bundle, "cuda")

    @cached_property
    def _heads(self) -> Network:
        return numpy_network(self.bundle, (name for name in self.bundle.weights if "risk." in name))

    def _odds(self, vectors: Sequence[Array]) -> Floats:
        return np.asarray(window_odds(np, self.bundle.weights, np.array(vectors, dtype=np.float64)))

    def _next_group(self, changes: Iterator[Change]) -> list[tuple[Change, list[EncodedHunk]]]:
        group = []
        room = _WINDOWS_PER_CUDA_RUN if self._device == "cuda" else _WINDOWS_PER_RUN
        while room > 0 and (change := next(changes, None)):
            hunks = encode_files(change.files, self.bundle.vocabulary, self.bundle.architecture)
            group.append((change, hunks))
            room -= len(all_windows(hunks)) or 1
        return group


def _shared_out(risk: float, hunks: Sequence[EncodedHunk], weights: Floats) -> list[ScoredHunk]:
    """With risks that combine, by noisy-or, into the change's."""
    risks = -np.expm1(np.log1p(-risk) * weights / weights.sum())
    return [
        ScoredHunk(hunk_id(path, hunk), path, hunk, code, share, (*code.written, *next(changed_runs(hunk)))[0])
        for (path, hunk, code, _), share in zip(hunks, risks.tolist(), strict=True)
    ]


def _line_shares(encoded: EncodedHunk, outputs: Sequence[Outputs], hazards: Floats) -> dict[int, float]:
    """Each window's hazard is shared among its written lines. A long line may be in several windows."""
    by_line = np.zeros(len(encoded.hunk.lines))
    for window, output, of_window in zip(encoded.windows, outputs, hazards, strict=True):
        by_line[window.written] += of_window * np.exp(output.log_shares[:, 0])
    return dict(zip(encoded.code.written, (by_line[encoded.code.written] / (by_line.sum() or 1)).tolist(), strict=True))


def _file_record(facts: Sequence[int]) -> FileRecord | None:
    record = FileRecord(*(facts[FACTS.index(name)] for name in ("file_fixes", "file_changes")))
    return record if record.fixes >= _FEWEST_FIXES_CITED else None
