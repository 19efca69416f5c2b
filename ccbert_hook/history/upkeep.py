"""Keeps a repository's index file current: in full for a command that may wait, and at a glance for a commit."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from ccbert_hook.git.clone import shallow_boundary
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.walking import TooFarError, unknown_commits
from ccbert_hook.history import database
from ccbert_hook.history.keys import key_of, short_key
from ccbert_hook.history.labels import DAY
from ccbert_hook.history.past import Index
from ccbert_hook.progress import with_progress

# A commit indexes this much itself, as the commit before it is always new. More is left to the background.
_COMMITS_AT_A_GLANCE, _FILES_AT_A_GLANCE = 20, 24
_COMMITS_WALKED_AT_A_GLANCE = 500
_DAYS_UNUSED_FILES_ARE_KEPT = 30
_WORN_ANCESTRY_BYTES = 4096


@dataclass(frozen=True)
class Glance:
    index: Index | None
    is_current: bool
    newest: Sequence[str] = ()  # if not: the indexed commits that the tips descend from, and how many came since
    behind: int = 0


class Upkeep:
    def __init__(self, repository: Repository, fix_pattern: str) -> None:
        self.repository = repository
        self.fix_pattern = fix_pattern
        # Worktrees with other patterns, and other releases, each keep a file and do not undo one another's work.
        variant = f"-{short_key(fix_pattern)}" if fix_pattern else ""
        self.path = repository.state_folder / f"history-{database.FORMAT}{variant}.sqlite"
        self.failure_log = self.path.with_suffix(".failed")
        self._shallow = key_of(*sorted(shallow_boundary(repository.common_dir)))

    def open(self, tips: Sequence[str], may_wait: bool, overhaul: bool) -> Glance:
        index = self._open()
        if index and not overhaul and index.has_all(tips):
            return Glance(index, True)
        if not may_wait:
            return self._glance(index, tips)
        if index:
            index.close()
        self.update(tips, wait=True, overhaul=overhaul)
        if not (index := self._open()):
            raise database.DamageError
        return Glance(index, True)

    def update(self, tips: Sequence[str], wait: bool, overhaul: bool = False) -> None:
        """Without `wait`, it leaves the work to any indexer that is at it. An overhaul looks for damage and gaps."""
        self.path.parent.mkdir(exist_ok=True)
        with database.writers_lock(self.path, wait) as is_held:
            if not is_held:
                return
            try:
                self._extend(tips, overhaul, in_parallel=wait)
            except database.FAULTS as fault:
                if not database.is_damage(fault):
                    raise
                database.discard(self.path)
                self._extend(tips, False, in_parallel=wait)
            self.failure_log.unlink(missing_ok=True)

    def progress(self, tip: str) -> tuple[int, int]:
        """How many of its commits are indexed, and how many are not."""
        if not (index := self._open()):
            return 0, 0
        with closing(index):
            unknown = unknown_commits(self.repository.git, [tip], index)
            return sum(1 for _ in index.past(unknown.boundary).commits()), len(unknown.commit_ids)

    def is_being_written(self) -> bool:
        self.path.parent.mkdir(exist_ok=True)
        with database.writers_lock(self.path, wait=False) as is_held:
            return not is_held

    def discard(self) -> None:
        with suppress(*database.FAULTS), database.writers_lock(self.path, wait=False) as is_held:
            if is_held:
                database.discard(self.path)

    def _glance(self, index: Index | None, tips: Sequence[str]) -> Glance:
        limit = _COMMITS_WALKED_AT_A_GLANCE if index else _COMMITS_AT_A_GLANCE
        try:
            unknown = unknown_commits(self.repository.git, tips, index or (), limit)
        except TooFarError:
            return Glance(index, False)
        if len(unknown.commit_ids) <= _COMMITS_AT_A_GLANCE:
            self.path.parent.mkdir(exist_ok=True)
            with database.writers_lock(self.path, wait=False) as is_held, suppress(TooFarError):
                if is_held:
                    index = self._reopened(index)
                    self._add(index, [one for one in unknown.commit_ids if one not in index], _FILES_AT_A_GLANCE)
                    return Glance(index, True)
        return Glance(index, False, unknown.boundary, len(unknown.commit_ids))

    def _open(self) -> Index | None:
        connection = database.open_existing(self.path, self._shallow)
        return Index(connection) if connection else None

    def _reopened(self, index: Index | None) -> Index:
        """Once the lock is held, as the file may have been made or replaced since it was opened."""
        fresh = self._open() or self._create()
        if index:
            index.close()
        return fresh

    def _create(self) -> Index:
        for other in self.path.parent.glob("history-*.sqlite"):
            if time.time() - other.stat().st_mtime > _DAYS_UNUSED_FILES_ARE_KEPT * DAY:
                database.discard(other)
        return Index(database.create(self.path, self._shallow))

    def _extend(self, tips: Sequence[str], overhaul: bool, in_parallel: bool) -> None:
        with closing(self._open() or self._create()) as index:
            unknown = unknown_commits(self.repository.git, tips, index)
            # Each abandoned commit, as from an amend, leaves a hole in the ancestry of all that follow.
            is_worn = len(bytes(index.past(unknown.boundary).ancestry)) > _WORN_ANCESTRY_BYTES
            if (is_worn and (overhaul or not in_parallel)) or (overhaul and not index.is_whole()):
                raise database.DamageError
            self._add(index, unknown.commit_ids, in_parallel=in_parallel)

    def _add(
        self, index: Index, commit_ids: list[str], max_files: int | None = None, in_parallel: bool = False
    ) -> None:
        from ccbert_hook.history.indexing import index_commits

        added = index_commits(index, self.repository, commit_ids, self.fix_pattern, in_parallel, max_files)
        deque(with_progress(added, len(commit_ids), "Indexing") if in_parallel else added, maxlen=0)
