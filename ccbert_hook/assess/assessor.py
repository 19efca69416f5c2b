"""Assesses changes, and loads the model and the index only once one of them has something to score."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

from ccbert_hook.assess.assessment import Assessment
from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.access import History
from ccbert_hook.model.devices import require_cuda
from ccbert_hook.settings import Settings

if TYPE_CHECKING:
    from ccbert_hook.assess.levels import Levels
    from ccbert_hook.assess.scorer import Scorer


class Assessor:
    def __init__(
        self, settings: Settings, dismissed_in: Repository | None = None, history: History | None = None
    ) -> None:
        self.settings = settings
        self._dismissed_in = dismissed_in
        self._history = history
        # What the user asked for by name is checked whether or not there is anything to score.
        if settings.device == "cuda":
            require_cuda()
        if settings.model:
            _ = self.scorer

    def assess(self, changes: Iterable[Change], count: int, levels: "Levels | None" = None) -> Iterator[Assessment]:
        remaining = iter(changes)
        for done, change in enumerate(remaining):
            if change.files:
                if self._history:
                    self._history.catch_up_meanwhile()
                yield from self._score(chain([change], remaining), count - done, levels or self._levels())
                return
            yield self._unscored(change)

    @cached_property
    def scorer(self) -> "Scorer":
        from ccbert_hook.assess.scorer import Scorer
        from ccbert_hook.model.bundle import load_bundle

        bundle = load_bundle(self.settings.model)
        bundle.require_calibration()
        return Scorer(bundle, self.settings.device)

    def _score(self, changes: Iterator[Change], count: int, levels: "Levels") -> Iterator[Assessment]:
        from ccbert_hook.assess.verdict import judge
        from ccbert_hook.dismissals import Dismissals, read_dismissals

        dismissals = read_dismissals(self._dismissed_in) if self._dismissed_in else Dismissals()
        for change, scores in self.scorer.score(changes, count):
            if scores is None:
                yield self._unscored(change)
                continue
            judge_with = partial(judge, change, scores, self.scorer, levels, dismissals)
            assessment, caveat = self._history.consult(change.parents, judge_with) if self._history else (None, "")
            yield replace(assessment or judge_with(None), history_caveat=caveat)

    def _unscored(self, change: Change) -> Assessment:
        return Assessment(change.id, change.subject, change.skipped, history=self._history is not None)

    def _levels(self) -> "Levels":
        from ccbert_hook.assess.learnt import load_levels
        from ccbert_hook.assess.levels import Levels

        bundle, history = self.scorer.bundle, self._history
        learnt = history and load_levels(history.repository.state_folder, bundle, self.settings)
        return learnt or Levels.shipped(bundle.require_calibration())
