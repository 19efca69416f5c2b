"""The index's SQLite file. It is a cache: one that is damaged, or was made from other inputs, is thrown away."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

FORMAT = 4  # also stands for the rules that fill the tables
_SCHEMA = """
CREATE TABLE inputs (key INTEGER NOT NULL);  -- of the shallow boundary and the grafts
CREATE TABLE commits (
    number INTEGER PRIMARY KEY,     -- in the order of indexing, which differs between clones
    id TEXT NOT NULL UNIQUE,
    rank INTEGER NOT NULL,          -- the same in every clone, and higher than that of any ancestor
    time INTEGER NOT NULL,
    subject TEXT NOT NULL,
    ancestry BLOB NOT NULL,
    files BLOB,                     -- null for merges and sweeps
    is_fix INTEGER NOT NULL,
    is_merge INTEGER NOT NULL,
    culprits TEXT NOT NULL,         -- the hashes that its message blames
    has_gaps INTEGER NOT NULL       -- this clone lacked some of its content
);
CREATE INDEX commits_by_rank ON commits (rank, time, is_fix, has_gaps) WHERE NOT is_merge;
CREATE INDEX commits_with_gaps ON commits (number) WHERE has_gaps;
CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    number INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    file INTEGER NOT NULL,          -- the id of its first version, which renames and splits pass on
    key INTEGER NOT NULL,           -- of path and blob
    path BLOB NOT NULL,
    renamed_from BLOB,
    base INTEGER,
    origins BLOB                    -- the edits to those of `base`; null if it was not read as source
);
CREATE INDEX versions_by_key ON versions (key, rank);
CREATE INDEX versions_by_file ON versions (file, rank);
CREATE TABLE edits (                -- the hunks of small fixes and repairs
    id INTEGER PRIMARY KEY,
    number INTEGER NOT NULL,
    file INTEGER NOT NULL,
    path BLOB NOT NULL,
    language TEXT NOT NULL,
    hunk TEXT NOT NULL,
    written BLOB NOT NULL,          -- these three are line origins
    erased BLOB NOT NULL,
    nearby BLOB NOT NULL
);
CREATE INDEX edits_by_commit ON edits (number);
CREATE TABLE edit_keys (file INTEGER, key INTEGER, edit INTEGER, PRIMARY KEY (file, key, edit)) WITHOUT ROWID;
CREATE TABLE ignore_lists (rank INTEGER NOT NULL, number INTEGER NOT NULL, ignored BLOB NOT NULL);
CREATE TABLE aliases (origin INTEGER PRIMARY KEY, older INTEGER NOT NULL);
"""
_PAGE_CACHE_KILOBYTES = 65536
_SECONDS_FOR_A_LOCKED_FILE = 0.5
_SECONDS_PER_WAIT = 0.2  # SQLite does not hear Ctrl-C while it waits
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT}


class DamageError(Exception):
    """SQLite does not notice damage inside a value, so whatever decodes or cross-checks one raises this."""

    def __init__(self) -> None:
        super().__init__("its tables contradict themselves")


FAULTS = (sqlite3.DatabaseError, DamageError, OSError)


def is_damage(fault: Exception) -> bool:
    """As opposed to a file that is in use, read-only or out of reach, a full disk, or a slip in a query."""
    is_unreadable = str(fault).startswith(("no such table", "Could not decode"))  # these have no code of their own
    return isinstance(fault, DamageError) or _code(fault) in _DAMAGE or is_unreadable


def open_existing(path: Path, inputs: int) -> sqlite3.Connection | None:
    """None unless the file is there, and was made by these rules from the same inputs."""
    if not path.exists():
        return None
    database = sqlite3.connect(path, timeout=_SECONDS_FOR_A_LOCKED_FILE)
    try:
        has_format = database.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        if has_format and database.execute("SELECT key FROM inputs").fetchall() == [(inputs,)]:
            return _tuned(database)
    except sqlite3.Error as fault:
        if not is_damage(fault):
            database.close()
            raise
    database.close()
    return None


def create(path: Path, inputs: int) -> sqlite3.Connection:
    """Call with the lock held."""
    discard(path)
    database = _tuned(sqlite3.connect(path, timeout=_SECONDS_FOR_A_LOCKED_FILE))
    database.execute("PRAGMA journal_mode = WAL")  # so that a commit reads while an indexer writes
    start = f"INSERT INTO inputs VALUES ({inputs:d}); PRAGMA user_version = {FORMAT:d};"
    database.executescript(f"BEGIN; {_SCHEMA} {start} COMMIT;")
    return database


def in_memory(original: sqlite3.Connection | None) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.executescript(f"PRAGMA temp_store = MEMORY; {'' if original else _SCHEMA}")
    if original:
        original.executescript("BEGIN; SELECT * FROM inputs")  # or `backup` would wait for ever for a locked file
        original.backup(database)
    return database


def discard(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        path.with_name(path.name + ending).unlink(missing_ok=True)


@contextmanager
def writers_lock(path: Path, seconds: float) -> Iterator[bool]:
    """Gives whether it was had in time. It is SQLite's own lock on an empty file, which a killed process lets go of."""
    lock, deadline = path.with_suffix(".lock"), time.monotonic() + seconds
    if lock.exists() and lock.stat().st_size:
        lock.write_bytes(b"")
    with closing(sqlite3.connect(lock, timeout=min(seconds, _SECONDS_PER_WAIT))) as holder:
        while not (is_held := _try_to_hold(holder)) and time.monotonic() < deadline:
            pass
        yield is_held


def _try_to_hold(holder: sqlite3.Connection) -> bool:
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE")
    except sqlite3.OperationalError as fault:
        if _code(fault) != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _tuned(database: sqlite3.Connection) -> sqlite3.Connection:
    database.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA cache_size = -{_PAGE_CACHE_KILOBYTES}")
    return database


def _code(fault: Exception) -> int:
    return int(getattr(fault, "sqlite_errorcode", 0)) & 0xFF
