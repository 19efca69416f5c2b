"""Encodes changes and runs the model on them, several at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.assess.classifier import probability, spread_sample, window_odds
from ccbert_hook.assess.probability import Floats
from ccbert_hook.assess.scores import Scores, scores_from_classifier, scores_from_heads
from ccbert_hook.encoding.encoder import EncodedHunk, Window, all_windows, encode_files
from ccbert_hook.encoding.measures import Facts
from ccbert_hook.git.change import Change
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.devices import Runner
from ccbert_hook.model.network import Network
from ccbert_hook.model.numpy_backend import numpy_network

_Run = Callable[[Sequence[Window], float], Any]  # gives an output for each window
Finish = Callable[[Facts | None], Scores]  # the encoder has run, and history has yet to be asked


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
            yield probability(self.bundle.weights, np.array(odds), len(all_windows(hunks))) if hunks else None

    def vector(self, change: Change) -> NDArray[np.float32]:
        ((_, _, vectors),) = self._run(iter([change]), 1, self._runner.vectors)
        return np.asarray(np.mean(vectors, axis=0))

    def _finish(self, hunks: list[EncodedHunk], outputs: list[Any], facts: Facts | None) -> Scores:
        bundle = self.bundle
        if not bundle.task:
            return scores_from_heads(bundle, self._risk_heads, hunks, outputs, facts)
        remaining = iter(outputs)
        odds = np.array([sum(islice(remaining, len(hunk.windows))) for hunk in hunks])
        risk = probability(bundle.weights, np.array(spread_sample(outputs)), len(outputs))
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
