"""Assesses changes, and loads the model and the index only once one of them has something to score."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.access import History
from ccbert_hook.model.devices import require_cuda
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Assessment

if TYPE_CHECKING:
    from ccbert_hook.history.past import Past
    from ccbert_hook.model.measures import Facts
    from ccbert_hook.model.scoring import Finish, Scorer
    from ccbert_hook.policy.levels import Levels

_Read = TypeVar("_Read")
_NEEDED_LATER = ("rapidfuzz.distance", "ccbert_hook.policy.verdict", "ccbert_hook.findings.gathering")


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

    def read_while_loading(self, read: Callable[[], _Read]) -> _Read:
        """Only the helper imports pygit2, and only this process NumPy."""
        from ccbert_hook.helper import Helper

        helper = self._history.catch_up_after(read) if self._history else Helper(read, lambda: None)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            warming = pool.submit(self.scorer.warm_up)
            for module in _NEEDED_LATER:
                import_module(module)
            warming.result()
        result = helper.result()
        if not self._history:
            helper.wait()
        return result

    def assess(self, changes: Iterable[Change], count: int, levels: "Levels | None" = None) -> Iterator[Assessment]:
        remaining = iter(changes)
        for done, change in enumerate(remaining):
            if change.files:
                if self._history:
                    self._history.catch_up_meanwhile()
                yield from self._score(chain([change], remaining), count - done, levels or self._learnt_levels())
                return
            yield self._unscored(change)

    @cached_property
    def scorer(self) -> "Scorer":
        from ccbert_hook.model.bundle import load_bundle
        from ccbert_hook.model.scoring import Scorer

        bundle = load_bundle(self.settings.model_in_force)
        bundle.require_calibration()
        return Scorer(bundle, self.settings.device)

    def _score(self, changes: Iterator[Change], count: int, levels: "Levels | None") -> Iterator[Assessment]:
        from ccbert_hook.policy.dismissals import Dismissals, read_dismissals
        from ccbert_hook.policy.verdict import judge

        dismissals = read_dismissals(self._dismissed_in) if self._dismissed_in else Dismissals()

        def judged(change: Change, finish: "Finish", past: "Past | None") -> Assessment:
            return judge(change, finish(self._facts(change, past)), self.scorer, levels, dismissals, past)

        for change, finish in self.scorer.score(changes, count):
            if finish is None:
                yield self._unscored(change)
                continue
            judge_with = partial(judged, change, finish)
            assessment, caveat = self._history.consult(change.parents, judge_with) if self._history else (None, "")
            yield replace(assessment or judge_with(None), history_caveat=caveat)

    def _facts(self, change: Change, past: "Past | None") -> "Facts | None":
        is_cut_short = past and self._history and self._history.is_shallow  # old lines would seem to have no past
        if not (past and self.scorer.bundle.history_calibration) or is_cut_short:
            return None
        from ccbert_hook.history.facts import facts_of

        return facts_of(change, past)

    def _unscored(self, change: Change) -> Assessment:
        return Assessment(change.id, change.subject, change.skipped, history=self._history is not None)

    def _learnt_levels(self) -> "Levels | None":
        from ccbert_hook.policy.levels import load_levels

        bundle, history = self.scorer.bundle, self._history
        return load_levels(history.repository.state_folder, bundle, self.settings) if history else None
