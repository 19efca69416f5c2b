"""Keeps a repository's index file current: in full for a command that may wait, and otherwise as it can."""

import json
import math
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from typing import NamedTuple

from ccbert_hook.git.background import give_way, start_in_background
from ccbert_hook.git.listing import TooFarError, unknown_commits
from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need, database
from ccbert_hook.history.indexing import index_commits
from ccbert_hook.history.keys import key_of, short_key
from ccbert_hook.history.labels import DAY
from ccbert_hook.history.past import Index

# A commit indexes this much itself, as the commit before it is always new. More is left to the background.
_COMMITS_INDEXED_QUICKLY, _COMMITS_WALKED_QUICKLY = 20, 500
_SECONDS_TO_WAIT = {Need.UNATTENDED: 0.0, Need.GATE: 5}  # for another indexer, which may have hung
_DAYS_UNUSED_FILES_ARE_KEPT = 30
_WORN_ANCESTRY_BYTES = 4096


class Backlog(NamedTuple):
    """What the index lacks of some commits' history."""

    commits: int = 0  # or, where they were not all counted, at least
    newest_indexed: Sequence[str] = ()


class IndexFile:
    def __init__(self, repository: Repository, fix_pattern: str) -> None:
        self.repository = repository
        self.fix_pattern = fix_pattern
        # Worktrees with other patterns, and other releases, each keep a file and do not undo one another's work.
        variant = f"-{short_key(fix_pattern)}" if fix_pattern else ""
        self.path = repository.state_folder / f"history-{database.FORMAT}{variant}.sqlite"
        self.failure_log = self.path.with_suffix(".failed")
        self._inputs = key_of(*sorted(repository.cut_off), *repository.grafts)

    @property
    def failure(self) -> str:
        """Of the last background indexer."""
        log = self.failure_log
        return f"indexing failed: {log.read_text('utf-8', 'replace').rstrip('.')}" if log.exists() else ""

    def open(self) -> Index | None:
        connection = database.open_existing(self.path, self._inputs)
        return Index(connection) if connection else None

    def catch_up(self, tips: Sequence[str]) -> Backlog:
        """Indexes what takes no time, and waits for nobody."""
        with closing(index) if (index := self.open()) else nullcontext():
            limit = _COMMITS_WALKED_QUICKLY if index else _COMMITS_INDEXED_QUICKLY
            try:
                new, boundary = unknown_commits(self.repository.git, tips, index or (), limit)
            except TooFarError:
                return Backlog(limit)
        if (new or not index) and len(new) <= _COMMITS_INDEXED_QUICKLY:
            with self.lock() as is_held, suppress(TooFarError):
                if is_held:  # the file may have been made or replaced since it was opened
                    with closing(self.open() or self._create()) as index:
                        new = [one for one in new if one not in index]
                        index_commits(index, self.repository, new, self.fix_pattern, Need.IF_READY)
                    return Backlog()
        return Backlog(len(new), boundary)

    def update(self, tips: Sequence[str], need: Need) -> bool:
        """False if another indexer is at it, and was not worth waiting for."""
        with self.lock(_SECONDS_TO_WAIT.get(need, math.inf)) as is_held:
            if is_held:
                try:
                    self._extend(tips, need)
                except database.FAULTS as fault:
                    if not database.is_damage(fault):
                        raise
                    database.discard(self.path)
                    self._extend(tips, need)
                self.failure_log.unlink(missing_ok=True)
            return is_held

    def update_in_background(self, tips: Sequence[str]) -> None:
        with self.lock() as is_free:
            if not is_free:
                return
        start_in_background(self.repository.common_dir, __name__, json.dumps(self.fix_pattern), *tips)

    def in_memory(self, tips: Sequence[str], may_copy: bool) -> Index:
        """For when the file cannot be brought up to date. It starts from whatever can be read of it."""
        index = Index(database.in_memory(None))
        with suppress(*database.FAULTS):
            if may_copy and (original := self.open()):
                with closing(original):
                    index = Index(database.in_memory(original.database))
        new, _ = unknown_commits(self.repository.git, tips, index)
        index_commits(index, self.repository, new, self.fix_pattern, Need.GATE)
        return index

    def lock(self, seconds: float = 0) -> AbstractContextManager[bool]:
        self.path.parent.mkdir(exist_ok=True)
        with suppress(OSError):
            self._remove_unused()
        return database.writers_lock(self.path, seconds)

    def discard(self) -> None:
        with suppress(*database.FAULTS), self.lock() as is_held:
            if is_held:
                database.discard(self.path)

    def _create(self) -> Index:
        index = Index(database.create(self.path, self._inputs))
        self.repository.share_state()
        return index

    def _remove_unused(self) -> None:
        """The files of other releases and other patterns."""
        for stem in {path.stem for path in self.path.parent.glob("history-*")} - {self.path.stem}:
            paths = list(self.path.parent.glob(f"{stem}.*"))
            if all(time.time() - path.stat().st_mtime > _DAYS_UNUSED_FILES_ARE_KEPT * DAY for path in paths):
                for path in paths:
                    path.unlink()

    def _extend(self, tips: Sequence[str], need: Need) -> None:
        with closing(self.open() or self._create()) as index:
            new, boundary = unknown_commits(self.repository.git, tips, index)
            # Each abandoned commit, as from an amend, leaves a hole in the ancestry of all that follow.
            is_worn = len(bytes(index.past(boundary).ancestry)) > _WORN_ANCESTRY_BYTES
            is_overhaul = need is Need.OVERHAULED
            if (is_worn and (is_overhaul or need is Need.UNATTENDED)) or (is_overhaul and not index.is_whole()):
                raise database.DamageError
            index_commits(index, self.repository, new, self.fix_pattern, need)


def _index_in_background(fix_pattern: str, *tips: str) -> None:
    with closing(Repository()) as repository:
        file = IndexFile(repository, json.loads(fix_pattern))
        try:
            file.update(tips, Need.UNATTENDED)
        except Exception as error:  # nobody is watching, so the next report tells of it
            with suppress(OSError):
                file.failure_log.write_text(str(error) or repr(error), encoding="utf-8", errors="replace")


if __name__ == "__main__":
    give_way()
    _index_in_background(*sys.argv[1:])
