"""A check from end to end: read, encode, look up, score, find, judge. It alone knows what overlaps with what.

The model and the index are loaded only once a change has something to score.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, TypeVar, cast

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
        while (change := next(remaining, None)) and not change.files:
            yield self._unscored(change)
        if not change:
            return
        from ccbert_hook.findings import find
        from ccbert_hook.findings.evidence import Evidence
        from ccbert_hook.history.lookup import Lookup
        from ccbert_hook.policy.verdict import judge, policy_of

        scorer, history = self.scorer, self.history
        policy = policy or policy_of(self._repository, scorer.bundle, self.settings, is_learnt=bool(history))
        for encoded in scorer.encode(chain([change], remaining), count):
            change = encoded.change
            if not change.files:
                yield self._unscored(change)
                continue
            if history and self._helper and self._helper.steps_left:
                history.backlog = self._helper.result()
            lookup = history.look_up(change, [hunk.code for hunk in encoded.hunks]) if history else Lookup()
            scores = scorer.score(encoded, lookup.facts)
            findings = find(Evidence(change, lookup, scores, scorer.vector))
            yield judge(change, lookup, scores, findings, policy)

    def read(self, read: Callable[[], _Read]) -> _Read:
        """A helper reads, and then indexes, while the model loads. So only it imports pygit2, and only we NumPy."""
        from concurrent.futures import ThreadPoolExecutor

        from ccbert_hook.helper import Helper

        self._helper = helper = Helper([read, self.history.catch_up] if self.history else [read])
        with ThreadPoolExecutor(1) as pool:
            warming = pool.submit(self.scorer.backend)
            for module in _NEEDED_LATER:
                import_module(module)
            warming.result()
        return cast(_Read, helper.result())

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

    def _unscored(self, change: Change) -> Assessment:
        return Assessment(change.id, change.subject, change.skipped, history=self._need is not Need.NONE)
