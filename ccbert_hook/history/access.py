"""History for one run of a command. It opens the index only if asked, and survives whatever is wrong with it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need
from ccbert_hook.history.database import FAULTS, DamageError, is_damage
from ccbert_hook.history.index_file import Backlog, IndexFile
from ccbert_hook.history.labels import Blame, blames_within
from ccbert_hook.history.lookup import Lookup, look_up
from ccbert_hook.history.past import Index, Past, PastCommit
from ccbert_hook.syntax.code_lines import CodeLines
from ccbert_hook.text import count, notify


class History:
    def __init__(self, repository: Repository, fix_pattern: str, tips: Sequence[str], need: Need) -> None:
        """It can be asked about `tips` and their ancestors."""
        self.backlog: Backlog | None = None  # until it has tried to catch up
        self._file = IndexFile(repository, fix_pattern)
        self._tips = list(tips)
        self._need = need
        self._may_wait = need is not Need.IF_READY
        self._index: Index | None = None
        self._was_rebuilt = self._is_in_memory = False
        self._fault = ""

    def catch_up(self) -> Backlog | None:
        """What can be done ahead, on another core. Give the result to `backlog`."""
        with suppress(*FAULTS):  # the first question meets it again
            self.backlog = None if self._may_wait else self._file.catch_up(self._tips)
        return self.backlog

    def look_up(self, change: Change, code: Sequence[CodeLines]) -> Lookup:
        """A gate gets an error where other runs do without history."""
        found = self._ask(lambda: self._look_up(change, code))
        return self._required(found) if self._need is Need.GATE else found or Lookup(self._fault)

    def commits(self) -> tuple[list[PastCommit], str]:
        """Those of the tips' history, and what that lacked."""
        return self._required(self._ask(lambda: (list((past := self._past(self._tips)).commits()), self._gaps(past))))

    def blames(self, horizon_days: int) -> dict[str, list[Blame]]:
        return self._required(self._ask(lambda: blames_within(self._past(self._tips), horizon_days)))

    def past(self, commit_ids: Sequence[str]) -> Past:
        """Only for a history that may wait."""
        return self._required(self._ask(lambda: self._past(commit_ids)))

    def close(self) -> None:
        """Starts the background indexer if it is needed. By now that cannot compete with the scoring."""
        self._let_go()
        is_needed = self.backlog.commits if self.backlog else not self._file.path.parent.exists()
        if is_needed and self._tips and not self._may_wait:
            with suppress(*FAULTS):
                self._file.update_in_background(self._tips)

    def _look_up(self, change: Change, code: Sequence[CodeLines]) -> Lookup:
        behind, newest = self.backlog or Backlog()
        if not behind or (self._index and self._index.has_all(change.parents)):
            caveat = self._gaps(past := self._past(change.parents))
        elif newest and change.parents == self._tips:
            past, caveat = self._past(newest), self._file.failure or f"{count(behind, 'commit')} not yet indexed"
        else:
            return Lookup(self._file.failure or "still indexing")
        found = look_up(change, code, past)
        # In a shallow clone, old lines would seem to have no past.
        return found._replace(caveat=caveat, facts=None if self._file.repository.cut_off else found.facts)

    def _gaps(self, past: Past) -> str:
        return "shallow clone" if self._file.repository.cut_off else "partial clone" if past.has_gaps else ""

    def _ask[Answer](self, query: Callable[[], Answer]) -> Answer | None:
        while not self._fault:
            try:
                self._index = self._index or self._open()
                return query()
            except FAULTS as fault:
                self._let_go()
                self.backlog = None
                if is_damage(fault) and not self._was_rebuilt:
                    self._was_rebuilt = True
                    self._file.discard()
                elif self._need is Need.GATE and not self._is_in_memory:
                    self._is_in_memory = True
                    notify(f"{self._file.path} cannot be used ({fault}), so history is being read without it.")
                else:
                    self._fault = f"its index is unusable: {getattr(fault, 'strerror', None) or fault}"
        return None

    def _required[Answer](self, answer: Answer | None) -> Answer:
        if answer is None:
            raise CcbertError(f"history cannot be used, as {self._fault}; see that {self._file.path} can be written.")
        return answer

    def _past(self, commit_ids: Sequence[str]) -> Past:
        if not self._index:
            raise DamageError
        return self._index.past(commit_ids)

    def _open(self) -> Index | None:
        if not self._may_wait:
            self.backlog = self.backlog or self._file.catch_up(self._tips)
            return self._file.open()
        if self._is_in_memory:
            return self._file.in_memory(self._tips, may_copy=not self._was_rebuilt)
        self._index = self._file.open()
        if self._index and self._need is not Need.OVERHAULED and self._index.has_all(self._tips):
            return self._index
        self._let_go()
        if not self._file.update(self._tips, self._need):
            raise TimeoutError("another process is writing it")
        return self._file.open()

    def _let_go(self) -> None:
        if self._index:
            self._index.close()
        self._index = None
