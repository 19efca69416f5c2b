"""Assesses changes, and loads the model and the index only once one of them has something to score."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ccbert_hook.assess.assessment import Assessment
from ccbert_hook.git.change import Change
from ccbert_hook.history.access import History
from ccbert_hook.model.devices import require_cuda

if TYPE_CHECKING:
    from ccbert_hook.assess.levels import Levels
    from ccbert_hook.assess.scorer import Scorer


class Assessor:
    def __init__(self, model: Path | None = None, device: str = "auto", history: History | None = None) -> None:
        self._model = model
        self._device = device
        self._history = history
        # What the user asked for by name is checked whether or not there is anything to score.
        if device == "cuda":
            require_cuda()
        if model:
            _ = self.scorer

    def assess(self, changes: Iterable[Change], count: int, levels: "Levels | None" = None) -> Iterator[Assessment]:
        remaining = iter(changes)
        for done, change in enumerate(remaining):
            if change.files:
                yield from self._score(chain([change], remaining), count - done, levels or self._levels())
                return
            yield self._unscored(change)

    @cached_property
    def scorer(self) -> "Scorer":
        from ccbert_hook.assess.scorer import Scorer
        from ccbert_hook.model.bundle import load_bundle

        bundle = load_bundle(self._model)
        bundle.require_calibration()
        return Scorer(bundle, self._device)

    def _score(self, changes: Iterator[Change], count: int, levels: "Levels") -> Iterator[Assessment]:
        from ccbert_hook.assess.verdict import judge

        for change, scores in self.scorer.score(changes, count):
            if scores is None:
                yield self._unscored(change)
                continue
            judge_with = partial(judge, change, scores, self.scorer, levels)
            assessment, caveat = self._history.consult(change.parents, judge_with) if self._history else (None, "")
            yield replace(assessment or judge_with(None), history_caveat=caveat)

    def _unscored(self, change: Change) -> Assessment:
        return Assessment(change.id, change.subject, change.skipped, history=self._history is not None)

    def _levels(self) -> "Levels":
        from ccbert_hook.assess.learnt import load_levels
        from ccbert_hook.assess.levels import Levels

        bundle, history = self.scorer.bundle, self._history
        learnt = history and load_levels(history.repository.state_folder, bundle, history.settings)
        return learnt or Levels.shipped(bundle.require_calibration())
