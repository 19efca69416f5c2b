"""A check from end to end: read, encode, look up, score, find, judge. It alone knows what overlaps with what.

The model and the index are loaded only once a change has something to score.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, cast

from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need
from ccbert_hook.model.devices import require_cuda
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Assessment, Candidate, Finding
from ccbert_hook.syntax.code_lines import CodeLines

if TYPE_CHECKING:
    from ccbert_hook.codebase.snapshot import Sources
    from ccbert_hook.helper import Helper
    from ccbert_hook.history.access import History
    from ccbert_hook.history.lookup import Lookup
    from ccbert_hook.model.ranker import Ranker
    from ccbert_hook.model.scoring import Scorer
    from ccbert_hook.policy.verdict import Policy

_NEEDED_LATER = ("rapidfuzz.distance", "ccbert_hook.findings.undoes_fix", "ccbert_hook.policy.verdict")


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        repository: Repository | None = None,
        tips: Sequence[str] = (),
        need: Need = Need.NONE,
        may_wait: bool = True,
    ) -> None:
        """History can be asked about `tips` and their ancestors. `may_wait` is for the index of words."""
        self.settings = settings
        self._repository = repository
        self._tips = tips
        self._need = need
        self.finds_slips = True
        self._may_wait = may_wait
        self._helper: Helper | None = None
        self._proposed: dict[str, list[Candidate]] = {}  # by the helper
        # What the user asked for by name is checked whether or not there is anything to score.
        if settings.device == "cuda":
            require_cuda()
        if settings.model:
            _ = self.scorer

    def assess(self, changes: Iterable[Change], count: int, policy: "Policy | None" = None) -> Iterator[Assessment]:
        """In order. `count` says how many changes to expect. The policy is the repository's, unless one is given."""
        remaining = iter(changes)
        while (change := next(remaining, None)) and not (change.files or change.given_up):
            yield self._unscored(change)
        if not change:
            return
        from ccbert_hook.policy.verdict import judge, judge_unscored, policy_of

        scorer, history = self.scorer, self.history
        policy = policy or policy_of(self._repository, scorer.bundle, self.settings, is_learnt=bool(history))
        for encoded in scorer.encode(chain([change], remaining), count):
            change = encoded.change
            if not (change.files or change.given_up):
                yield self._unscored(change)
                continue
            if self._helper and self._helper.steps_left:
                backlog, self._proposed = self._helper.result()
                if history:
                    history.backlog = backlog
            candidates = self._proposed.pop(change.id) if change.id in self._proposed else self.candidates(change)
            lookup, findings = self.find(change, [hunk.code for hunk in encoded.hunks], candidates)
            if change.files:
                yield judge(change, lookup, scorer.score(encoded, lookup.facts), findings, policy)
            else:
                yield judge_unscored(self._unscored(change), findings, policy)

    def find(
        self, change: Change, code: Sequence[CodeLines], candidates: list[Candidate]
    ) -> "tuple[Lookup, list[Finding]]":
        """`code` holds each hunk's. The encoder plays no part."""
        from ccbert_hook.findings import undoes_fix
        from ccbert_hook.findings.slips import ranking
        from ccbert_hook.history.lookup import Lookup

        lookup = self.history.look_up(change, code) if self.history else Lookup()
        undone = undoes_fix.find(change, lookup)
        return lookup, undone + ranking.find(change, candidates, self._ranker, [finding.at for finding in undone])

    def read(self, read: Callable[[], list[Change]]) -> list[Change]:
        """A helper reads, indexes and proposes while the model loads. So only it imports pygit2, and only we NumPy."""
        from concurrent.futures import ThreadPoolExecutor

        from ccbert_hook.helper import Helper

        history, changes = self.history, cache(read)

        def look_around() -> object:
            backlog = history and history.catch_up()
            proposed = {change.id: self.candidates(change) for change in changes() if change.files or change.given_up}
            self._sources.close()
            return backlog, proposed

        self._helper = helper = Helper([changes, look_around])
        with ThreadPoolExecutor(1) as pool:
            warming = pool.submit(self.scorer.backend)
            for module in _NEEDED_LATER:
                import_module(module)
            warming.result()
        return cast(list[Change], helper.result())

    def candidates(self, change: Change) -> list[Candidate]:
        from ccbert_hook.codebase.snapshot import Snapshot
        from ccbert_hook.findings.slips.proposers import candidates_in

        return candidates_in(Snapshot(change, self._sources)) if self.finds_slips else []

    def close(self) -> None:
        """A first commit starts the indexer, even if it has no source."""
        if self._helper:
            self._helper.close()
        is_first = self._repository and not self._repository.state_folder.exists()
        if (is_first or "history" in vars(self)) and self.history:
            self.history.close()
        if "_sources" in vars(self):
            self._sources.close()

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

    @cached_property
    def _ranker(self) -> "Ranker":
        from ccbert_hook.model.bundle import ranker_for

        return ranker_for(self.scorer.bundle)

    @cached_property
    def _sources(self) -> "Sources":
        from ccbert_hook.codebase.snapshot import Sources
        from ccbert_hook.codebase.word_index import FILE_NAME, WordIndex

        if not (repository := self._repository):
            return Sources(None)
        path = repository.state_folder / FILE_NAME
        may_write = self._need is not Need.NONE or os.access(path, os.W_OK)
        return Sources(repository, WordIndex(repository, self._may_wait, path if may_write else None))

    def _unscored(self, change: Change) -> Assessment:
        return Assessment(change.id, change.subject, change.skipped, history=self._need is not Need.NONE)
