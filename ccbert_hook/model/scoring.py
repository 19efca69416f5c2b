"""Encodes changes and runs the model on them, several at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import CONTEXT, Change
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.devices import Runner
from ccbert_hook.model.encoding import EncodedHunk, Window, all_windows, encode_files
from ccbert_hook.model.measures import FACTS, Facts, as_input
from ccbert_hook.model.network import Network, Outputs
from ccbert_hook.model.numpy_backend import numpy_network
from ccbert_hook.model.risk import (
    Floats,
    calibrated_risk,
    classifier_probability,
    hazard,
    hazard_kept,
    sigmoid,
    spread_sample,
    unfix_evidence,
    window_odds,
)
from ccbert_hook.results import FileRecord, ScoredHunk, hunk_id

_Run = Callable[[Sequence[Window], float], Any]  # gives an output for each window
Finish = Callable[[Facts | None], "Scores"]  # the encoder has run, and history has yet to be asked
_FEWEST_FIXES_CITED = 2


class Scorer:
    def __init__(self, bundle: Bundle, device: str) -> None:
        self.bundle = bundle
        self._runner = Runner(bundle, device)

    def score(self, changes: Iterator[Change], count: int) -> Iterator[tuple[Change, Finish | None]]:
        """In order. `count` says how many changes to expect."""
        for change, hunks, outputs in self._run(changes, count, self._odds if self.bundle.task else self._runner.run):
            yield change, partial(self._finish, hunks, outputs) if hunks else None

    def warm_up(self) -> None:
        self._runner.backend(windows_in_sight=0)

    def classify(self, changes: Iterator[Change], count: int) -> Iterator[float | None]:
        for _, hunks, odds in self._run(changes, count, self._odds, spread_sample):
            yield (
                classifier_probability(self.bundle.weights, np.array(odds), len(all_windows(hunks))) if hunks else None
            )

    def vector(self, change: Change) -> NDArray[np.float32]:
        ((_, _, vectors),) = self._run(iter([change]), 1, self._runner.vectors)
        return np.asarray(np.mean(vectors, axis=0))

    def _finish(self, hunks: list[EncodedHunk], outputs: list[Any], facts: Facts | None) -> "Scores":
        bundle = self.bundle
        if not bundle.task:
            return scores_from_heads(bundle, self._risk_heads, hunks, outputs, facts)
        remaining = iter(outputs)
        odds = np.array([sum(islice(remaining, len(hunk.windows))) for hunk in hunks])
        risk = classifier_probability(bundle.weights, np.array(spread_sample(outputs)), len(outputs))
        return scores_from_classifier(hunks, odds, risk, bundle.require_calibration())

    @cached_property
    def _risk_heads(self) -> Network:
        return numpy_network(self.bundle, (name for name in self.bundle.weights if "risk." in name))

    def _odds(self, windows: Sequence[Window], windows_in_sight: float) -> Floats:
        vectors = self._runner.vectors(windows, windows_in_sight).astype(np.float64)
        return np.asarray(window_odds(np, self.bundle.weights, vectors))

    def _run(
        self, changes: Iterator[Change], count: int, run: _Run, choose: Callable[[list[Window]], list[Window]] = list
    ) -> Iterator[tuple[Change, list[EncodedHunk], list[Any]]]:
        while group := self._next_group(changes):
            chosen = [choose(all_windows(hunks)) for _, hunks in group]
            windows = [window for of_change in chosen for window in of_change]
            outputs = iter(run(windows, len(windows) * count / len(group)) if windows else ())
            count -= len(group)
            for (change, hunks), of_change in zip(group, chosen, strict=True):
                yield change, hunks, list(islice(outputs, len(of_change)))

    def _next_group(self, changes: Iterator[Change]) -> list[tuple[Change, list[EncodedHunk]]]:
        group = []
        windows = 0
        for change in changes:
            hunks = encode_files(change.files, self.bundle.vocabulary, self.bundle.architecture)
            group.append((change, hunks))
            windows += len(all_windows(hunks)) or 1
            if windows >= self._runner.windows_per_run:
                break
        return group


class Scores(NamedTuple):
    risk: float
    hunks: list[ScoredHunk]
    calibration: Calibration
    reads_history: bool = False


def scores_from_heads(
    bundle: Bundle, heads: Network, hunks: Sequence[EncodedHunk], outputs: Sequence[Outputs], facts: Facts | None
) -> Scores:
    """`outputs` has an item for each window. Give `facts` only to a bundle that reads history."""
    calibration = (facts and bundle.history_calibration) or bundle.require_calibration()
    windows = np.array([len(hunk.windows) for hunk in hunks])
    starts = windows.cumsum() - windows
    measures = np.array([window.measures for window in all_windows(hunks)], dtype=np.float32)
    known = as_input(facts).astype(np.float32).repeat(windows, axis=0) if facts else None
    risks = heads.risks(np.stack([output.pooled for output in outputs]), measures, known)
    by_head = hazard([*risks, heads.risk_without_encoder(measures, None)]) * hazard_kept(measures)
    window_hazards = by_head[0]
    hazards, without_encoder, by_size = np.add.reduceat(by_head, starts, axis=1)
    risk = float(calibrated_risk(hazards.sum(), calibration))
    scored = []
    for at, (encoded, hunk_risk) in enumerate(zip(hunks, _shared_out(risk, hazards), strict=True)):
        own = slice(starts[at], starts[at] + windows[at])
        unfix = max(float(window.unfix) for window in outputs[own])
        shares = _line_shares(encoded, outputs[own], window_hazards[own])
        is_owed_to_history = without_encoder[at] / by_size[at] > hazards[at] / without_encoder[at]
        scored.append(
            ScoredHunk(
                id=hunk_id(encoded.path, encoded.hunk),
                path=encoded.path,
                hunk=encoded.hunk,
                code=encoded.code,
                risk=float(hunk_risk),
                focus=max(shares, key=shares.__getitem__, default=_first_edit(encoded)),
                unfix=float(sigmoid(unfix)),
                unfix_evidence=float(unfix_evidence(unfix, encoded.hunk.changed_lines, len(hunks))),
                size_factor=float(hazards[at] / by_size[at]),
                file_record=_file_record(facts[at]) if facts and is_owed_to_history else None,
                line_shares=shares,
            )
        )
    return Scores(risk, scored, calibration, bool(facts))


def scores_from_classifier(hunks: Sequence[EncodedHunk], odds: Floats, risk: float, calibration: Calibration) -> Scores:
    """Labels on whole commits teach nothing about undone fixes or single lines. `odds` holds each hunk's."""
    scored = [
        ScoredHunk(
            hunk_id(encoded.path, encoded.hunk),
            encoded.path,
            encoded.hunk,
            encoded.code,
            float(share),
            _first_edit(encoded),
        )
        for encoded, share in zip(hunks, _shared_out(risk, odds), strict=True)
    ]
    return Scores(risk, scored, calibration)


def _shared_out(risk: float, weights: Floats) -> Floats:
    """Hunks' risks that combine, by noisy-or, into the change's."""
    return np.asarray(-np.expm1(np.log1p(-risk) * weights / weights.sum()))


def _line_shares(encoded: EncodedHunk, outputs: Sequence[Outputs], hazards: Floats) -> dict[int, float]:
    """Each window's hazard is shared among the units of its written lines."""
    is_written = np.zeros(len(encoded.hunk.lines), dtype=bool)
    is_written[encoded.code.written] = True
    by_line = np.zeros(len(is_written))
    for window, output, of_window in zip(encoded.windows, outputs, hazards, strict=True):
        odds = np.exp(output.blame.astype(np.float64)) * is_written[window.units.line]
        by_line += np.bincount(window.units.line, odds, len(by_line)) * of_window / (odds.sum() or 1)
    return dict(zip(encoded.code.written, (by_line[is_written] / (by_line.sum() or 1)).tolist(), strict=True))


def _file_record(facts: Sequence[int]) -> FileRecord | None:
    record = FileRecord(*(facts[FACTS.index(name)] for name in ("file_fixes", "file_changes")))
    return record if record.fixes >= _FEWEST_FIXES_CITED else None


def _first_edit(encoded: EncodedHunk) -> int:
    edited = encoded.code.written or [index for index, line in enumerate(encoded.hunk.lines) if line.origin != CONTEXT]
    return edited[0]
