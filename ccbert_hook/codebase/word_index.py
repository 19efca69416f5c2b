"""Which files hold a word, or define it. It is a cache, in SQLite's full-text index.

It keeps every version that it has read, so it lists too many files but never too few. Callers read them to be sure.
"""

import math
import os
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from ccbert_hook.git.background import give_way, start_in_background
from ccbert_hook.git.classify import language_of
from ccbert_hook.git.files import read_versions, reason_by_entry
from ccbert_hook.git.listing import Entry, list_without_renames
from ccbert_hook.git.process import GitError
from ccbert_hook.git.repository import Repository
from ccbert_hook.history import database
from ccbert_hook.syntax.grammars import grammar_of, headers_in

FILE_NAME = "words-1.sqlite"  # its number also stands for the rules that fill it
_SCHEMA = """
CREATE TABLE IF NOT EXISTS covered (number INTEGER PRIMARY KEY, commit_id TEXT NOT NULL UNIQUE, versions INTEGER);
CREATE TABLE IF NOT EXISTS versions (id INTEGER PRIMARY KEY, path BLOB, blob TEXT, UNIQUE (path, blob));
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    used, defined, content='', detail=column, columnsize=0, tokenize="ascii tokenchars '_'"
);
"""
# A commit reads this much itself, the nearest files first. More is left to the background.
_BYTES_READ_QUICKLY, _BYTES_PER_FILE = 16_000_000, 3_000
_BYTES_PER_TRANSACTION = 8_000_000
_SECONDS_TO_WAIT = 5  # for another indexer
_SPARE_VERSIONS, _MAX_GROWTH = 50_000, 3


class WordIndex:
    def __init__(self, repository: Repository, may_wait: bool, path: Path | None) -> None:
        """With no path, it is held in memory."""
        self._repository = repository
        self._may_wait = may_wait
        self._path = path
        self._database: sqlite3.Connection | None = None
        self._covered: set[str] = set()
        self._was_rebuilt = False
        self.unfinished: list[str] = []  # commits

    def paths(self, commit_ids: Sequence[str], near: str, words: Sequence[str], defined: str = "") -> list[str]:
        """The files of those commits that may hold all the words, and define that one. The nearest come first."""
        query = " ".join([*(f'used:"{word}"' for word in words), *([f'defined:"{defined}"'] if defined else [])])
        select = "SELECT DISTINCT path FROM versions WHERE id IN (SELECT rowid FROM words WHERE words MATCH ?)"
        while True:
            try:
                rows = self.cover(commit_ids, near).execute(select, (query,)).fetchall()
                return nearest_first([os.fsdecode(path) for (path,) in rows], near)
            except database.FAULTS as fault:
                if not self._path:
                    raise
                self._start_again(database.is_damage(fault))

    def cover(self, commit_ids: Sequence[str], near: str = "") -> sqlite3.Connection:
        connection = self._database = self._database or self._connect()
        for commit_id in (one for one in commit_ids if one not in self._covered):
            if not connection.execute("SELECT 1 FROM covered WHERE commit_id = ?", (commit_id,)).fetchone():
                seconds = _SECONDS_TO_WAIT * self._may_wait
                with database.writers_lock(self._path, seconds) if self._path else nullcontext(True) as is_held:
                    if not is_held and self._may_wait:
                        raise TimeoutError
                    if not (is_held and self._extend(connection, commit_id, near)):
                        self.unfinished.append(commit_id)
            self._covered.add(commit_id)
        return connection

    def close(self) -> None:
        """Leaves what is unfinished to the background."""
        if self._database:
            self._database.close()
        self._database = None
        if self.unfinished and self._path:
            with suppress(*database.FAULTS):
                with database.writers_lock(self._path, 0) as is_free:
                    pass
                if is_free:
                    start_in_background(self._repository.common_dir, __name__, *self.unfinished)
        self.unfinished, self._covered = [], set()

    def _start_again(self, is_damaged: bool) -> None:
        self.unfinished = []
        self.close()
        if self._path and is_damaged and not self._was_rebuilt:
            self._was_rebuilt = True
            with suppress(OSError):
                database.discard(self._path)
        else:
            self._path = None

    def _connect(self) -> sqlite3.Connection:
        if self._path:
            self._path.parent.mkdir(exist_ok=True)
        connection = sqlite3.connect(self._path or ":memory:", timeout=0.5)
        try:
            connection.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; {_SCHEMA}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _extend(self, connection: sqlite3.Connection, commit_id: str, near: str) -> bool:
        """Whether it got to the end."""
        first, last = (
            connection.execute(f"SELECT commit_id, versions FROM covered ORDER BY number {order} LIMIT 1").fetchone()
            for order in ("ASC", "DESC")
        )
        if first and self._path and not self._was_rebuilt and last[1] > _SPARE_VERSIONS + _MAX_GROWTH * first[1]:
            raise database.DamageError  # most of it is versions that are long gone
        entries = {entry.path: entry for entry in self._new_since(last and last[0], commit_id)}
        room, unsaved = math.inf if self._may_wait else _BYTES_READ_QUICKLY, 0
        with connection:
            for path in nearest_first(list(entries), near):
                if room <= 0:
                    return False
                size = self._add(connection, entries[path])
                room, unsaved = room - size, unsaved + size
                if unsaved > _BYTES_PER_TRANSACTION:
                    connection.commit()
                    unsaved = 0
            insert = "INSERT OR IGNORE INTO covered SELECT NULL, ?, coalesce(max(id), 0) FROM versions"
            connection.execute(insert, (commit_id,))
        return True

    def _new_since(self, base: str | None, commit_id: str) -> list[Entry]:
        repository = self._repository
        try:
            entries = list_without_renames(repository.git, base or repository.empty_tree(), commit_id)
        except GitError:  # the base has been pruned, or the clone lacks some trees
            return self._new_since(None, commit_id) if base else []
        return [one for one in entries if not reason_by_entry(one) and language_of(one.path, b"")]

    def _add(self, connection: sqlite3.Connection, entry: Entry) -> int:
        """Gives the work done, in bytes."""
        row = connection.execute(
            "INSERT OR IGNORE INTO versions VALUES (NULL, ?, ?)", (os.fsencode(entry.path), entry.new_id)
        )
        if not row.rowcount:
            return 0
        versions = read_versions(entry._replace(old_modes=(), old_ids=()), self._repository.objects)
        if not isinstance(versions, tuple):
            return _BYTES_PER_FILE
        text, grammar = versions.new.decode(errors="replace"), grammar_of(entry.path, versions.language)
        defined = " ".join(name for name, _ in headers_in(text, grammar))
        connection.execute("INSERT INTO words (rowid, used, defined) VALUES (?, ?, ?)", (row.lastrowid, text, defined))
        return _BYTES_PER_FILE + len(text)


def nearest_first(paths: list[str], near: str) -> list[str]:
    """By the number of leading folders shared, and then in order."""
    folders = [near[: at + 1] for at, character in enumerate(near) if character == "/"]
    return sorted(paths, key=lambda path: (-sum(map(path.startswith, folders)), path))


if __name__ == "__main__":
    give_way()
    with closing(Repository()) as opened, closing(WordIndex(opened, True, opened.state_folder / FILE_NAME)) as index:
        index.cover(sys.argv[1:])
