"""History for one run of a command. It opens the index only if asked, and survives whatever is wrong with it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.clone import shallow_boundary
from ccbert_hook.git.repository import Repository
from ccbert_hook.policy.settings import Settings
from ccbert_hook.text import count

if TYPE_CHECKING:
    from ccbert_hook.helper import Helper
    from ccbert_hook.history.past import Past
    from ccbert_hook.history.upkeep import Glance, Upkeep

_Answer = TypeVar("_Answer")


class History:
    def __init__(
        self, repository: Repository, settings: Settings, tips: Sequence[str], may_wait: bool, overhaul: bool = False
    ) -> None:
        """It can be asked about `tips` and their ancestors."""
        self.repository = repository
        self.settings = settings
        self._tips = list(tips)
        self._may_wait = may_wait
        self._overhaul = overhaul
        self._glance: Glance | None = None
        self._fault = ""
        self._helper: Helper[Any] | None = None

    @cached_property
    def upkeep(self) -> "Upkeep":
        from ccbert_hook.history.upkeep import Upkeep

        return Upkeep(self.repository, self.settings.fix_pattern)

    def catch_up_meanwhile(self) -> None:
        """Lets another core index the last few commits while the model loads. Otherwise `consult` does it."""
        if not (self._helper or self._may_wait):
            self.catch_up_after(lambda: None)

    def catch_up_after(self, work: Callable[[], _Answer]) -> "Helper[_Answer]":
        """The same, on a helper that does `work` first."""
        from ccbert_hook.helper import Helper

        self._helper = helper = Helper(work, self._catch_up)
        return helper

    def consult(self, commit_ids: Sequence[str], ask: "Callable[[Past], _Answer]") -> tuple[_Answer | None, str]:
        """The answer and what history lacked, or else None and the reason."""
        from ccbert_hook.history.database import FAULTS, is_damage

        if self._helper:
            self._helper.wait()
        may_rebuild = True
        while not self._fault:
            try:
                return self._consult(commit_ids, ask)
            except FAULTS as fault:
                self._let_go()
                if is_damage(fault) and may_rebuild:
                    may_rebuild = False
                    self.upkeep.discard()
                else:
                    self._fault = f"its index is unusable: {getattr(fault, 'strerror', None) or fault}"
        return None, self._fault

    def require(self, commit_ids: Sequence[str], ask: "Callable[[Past], _Answer]") -> tuple[_Answer, str]:
        answer, caveat = self.consult(commit_ids, ask)
        if answer is None:
            raise CcbertError(
                f"history cannot be used, as {caveat}; check that {self.repository.state_folder} can be written."
            )
        return answer, caveat

    def close(self) -> None:
        """Starts the background indexer if it is needed. By now that cannot compete with the scoring."""
        if self._helper:
            self._helper.wait()
        glance = self._glance
        self._let_go()
        is_needed = not glance.is_current if glance else not self.repository.state_folder.exists()
        if is_needed and self._tips and not self._may_wait:
            from ccbert_hook.history.background import start_indexer
            from ccbert_hook.history.database import FAULTS

            with suppress(*FAULTS):
                start_indexer(self.upkeep, self._tips)

    def _catch_up(self) -> None:
        if not self._may_wait:
            self._glance = self.upkeep.open(self._tips, may_wait=False, overhaul=False)
            self._let_go()

    def _consult(self, commit_ids: Sequence[str], ask: "Callable[[Past], _Answer]") -> tuple[_Answer | None, str]:
        self._glance = glance = self._glance or self.upkeep.open(self._tips, self._may_wait, self._overhaul)
        if glance.index and (glance.is_current or glance.index.has_all(commit_ids)):
            past = glance.index.past(commit_ids)
            return ask(past), "shallow clone" if self.is_shallow else "partial clone" if past.has_gaps else ""
        log = self.upkeep.failure_log
        failure = f"indexing failed: {log.read_text('utf-8', 'replace').rstrip('.')}" if log.exists() else ""
        if glance.index and glance.newest and list(commit_ids) == self._tips:
            return ask(glance.index.past(glance.newest)), failure or f"{count(glance.behind, 'commit')} not yet indexed"
        return None, failure or "still indexing"

    @cached_property
    def is_shallow(self) -> bool:
        return bool(shallow_boundary(self.repository.common_dir))

    def _let_go(self) -> None:
        if self._glance and self._glance.index:
            self._glance.index.close()
        self._glance = None
