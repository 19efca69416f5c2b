"""A check from end to end: read, encode, look up, score, find, judge. It alone knows what overlaps with what.

The model and the index are loaded only once a change has something to score.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need
from ccbert_hook.model.devices import require_cuda
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Assessment

if TYPE_CHECKING:
    from ccbert_hook.helper import Helper
    from ccbert_hook.history.access import History
    from ccbert_hook.model.scoring import Scorer
    from ccbert_hook.policy.verdict import Policy

_Read = TypeVar("_Read")
_NEEDED_LATER = ("rapidfuzz.distance", "ccbert_hook.findings", "ccbert_hook.policy.verdict")


class Pipeline:
    def __init__(
        self, settings: Settings, repository: Repository | None = None, tips: Sequence[str] = (), need: Need = Need.NONE
    ) -> None:
        """History can be asked about `tips` and their ancestors."""
        self.settings = settings
        self._repository = repository
        self._tips = tips
        self._need = need
        self._helper: Helper | None = None
        # What the user asked for by name is checked whether or not there is anything to score.
        if settings.device == "cuda":
            require_cuda()
        if settings.model:
            _ = self.scorer

    def assess(self, changes: Iterable[Change], count: int, policy: "Policy | None" = None) -> Iterator[Assessment]:
        """In order. `count` says how many changes to expect. The policy is the repository's, unless one is given."""
        remaining = iter(changes)
        for done, change in enumerate(remaining):
            if change.files:
                yield from self._assess(chain([change], remaining), count - done, policy or self._policy())
                return
            yield self._unscored(change)

    def _assess(self, changes: Iterator[Change], count: int, policy: "Policy") -> Iterator[Assessment]:
        from ccbert_hook.findings import find
        from ccbert_hook.findings.evidence import Evidence
        from ccbert_hook.history.lookup import Lookup
        from ccbert_hook.policy.verdict import judge

        scorer, history = self.scorer, self.history
        for encoded in scorer.encode(changes, count):
            change, code = encoded.change, [hunk.code for hunk in encoded.hunks]
            self._finish_helper()
            if not change.files:
                yield self._unscored(change)
                continue
            past = history.look_up(change, code) if history else Lookup()
            scores = scorer.score(encoded, past.facts)
            findings = find(Evidence(change, past, scores, scorer.vector))
            yield judge(change, past, scores, findings, policy)

    def read(self, read: Callable[[], _Read]) -> _Read:
        """A helper reads, and then indexes, while the model loads. So only it imports pygit2, and only we NumPy."""
        from concurrent.futures import ThreadPoolExecutor

        from ccbert_hook.helper import Helper

        self._helper = helper = Helper(read, self.history.catch_up if self.history else lambda: None)
        with ThreadPoolExecutor(1) as pool:
            warming = pool.submit(self.scorer.backend)
            for module in _NEEDED_LATER:
                import_module(module)
            warming.result()
        return helper.result(read)

    def close(self) -> None:
        """A first commit starts the indexer, even if it has no source."""
        if self._helper:
            self._helper.close()
        is_first = self._repository and not self._repository.state_folder.exists()
        if (is_first or "history" in vars(self)) and self.history:
            self.history.close()

    @cached_property
    def history(self) -> "History | None":
        if not self._repository or self._need is Need.NONE:
            return None
        from ccbert_hook.history.access import History

        return History(self._repository, self.settings.fix_pattern, self._tips, self._need)

    @cached_property
    def scorer(self) -> "Scorer":
        from ccbert_hook.model.bundle import load_bundle
        from ccbert_hook.model.scoring import Scorer

        bundle = load_bundle(self.settings.model_in_force)
        bundle.require_calibration()
        return Scorer(bundle, self.settings.device)

    def _finish_helper(self) -> None:
        helper, self._helper = self._helper, None
        if helper:
            if self.history:
                self.history.backlog = helper.result(self.history.catch_up)
            helper.close()

    def _policy(self) -> "Policy":
        from ccbert_hook.policy.dismissals import read_dismissals
        from ccbert_hook.policy.levels import learnt_levels
        from ccbert_hook.policy.verdict import Policy

        if not (repository := self._repository):
            return Policy()
        levels = learnt_levels(repository.state_folder, self.scorer.bundle, self.settings) if self.history else None
        return Policy(levels, read_dismissals(repository))

    def _unscored(self, change: Change) -> Assessment:
        return Assessment(change.id, change.subject, change.skipped, history=self._need is not Need.NONE)
