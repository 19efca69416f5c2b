"""Carries each line's origin forward through history, which gives blame for every fix in one pass.

An origin names a line of new code: its commit's number, then its place among the lines that the commit wrote.
"""

from __future__ import annotations

import os
import sqlite3
import zlib
from array import array
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ccbert_hook.git.listing import Entry
from ccbert_hook.history.database import DamageError
from ccbert_hook.history.keys import key_of

type Origins = array[int]
type Replacement = tuple[int, int, list[int]]  # of the origins from a start to an end
UNKNOWN = 0  # also of comments, imports and lone brackets
WRITTEN, TRIVIAL = -1, -2
_PLACE_BITS = 32
_LONGEST_CHAIN = 32  # versions stored as edits, before one is stored whole
_CACHED_LINES = 8_000_000


class Version(NamedTuple):
    id: int
    file: int
    path: str


class Splice(NamedTuple):
    """What a hunk does to the identity of lines. They are those of the old file, from 0."""

    start: int
    end: int
    sources: list[int]  # for each line that takes their place: the line that it continues, WRITTEN or TRIVIAL
    erased: list[int]  # lines whose code is gone


def first_origin(commit_number: int) -> int:
    return commit_number << _PLACE_BITS


def commit_of(origin: int) -> int:
    return origin >> _PLACE_BITS


def unknown_origins(lines: int) -> Origins:
    return array("q", [UNKNOWN]) * lines


def pack(numbers: Sequence[int]) -> bytes:
    return array("q", numbers).tobytes()


def unpack(stored: bytes, kind: str = "q") -> Origins:
    try:
        return array(kind, stored)
    except (ValueError, TypeError):
        raise DamageError from None


def replacements_of(old: Origins, splices: Sequence[Splice], fresh: Iterator[int]) -> list[Replacement]:
    """`fresh` gives the origins of written lines."""
    return [
        (start, end, [old[line] if line >= 0 else next(fresh) if line == WRITTEN else UNKNOWN for line in sources])
        for start, end, sources, _ in splices
    ]


def replaced(old: Origins, replacements: Sequence[Replacement]) -> Origins:
    new, done = unknown_origins(0), 0
    for start, end, origins in replacements:
        new += old[done:start] + array("q", origins)
        done = end
    return new + old[done:]


class Provenance:
    """The versions of files. Each is found among a commit's ancestors alone, so no other branch can affect it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._recent: OrderedDict[int, tuple[Origins, int]] = OrderedDict()  # with the length of each one's chain
        self._recent_lines = 0

    def find(self, ancestry: Ancestry, path: str, blob: str) -> Version | None:
        query = "SELECT id, file, number FROM versions WHERE key = ? ORDER BY rank DESC"
        rows = self._database.execute(query, (key_of(path, blob),)) if blob else ()
        return next((Version(version, file, path) for version, file, number in rows if number in ancestry), None)

    def origins(self, version: Version | None) -> Origins | None:
        """One per line. The caller must not change them."""
        loaded = version and self._load(version.id)
        return loaded[0] if loaded else None

    def add(
        self,
        commit: tuple[int, int],
        entry: Entry,
        earlier: Version | None,
        origins: Origins | None,
        replacements: Sequence[Replacement] | None,
    ) -> Version:
        """`commit` is its number and rank. `replacements`, if given, turn the origins of `earlier` into `origins`."""
        base, chain, stored = None, 0, None
        if origins is not None:
            loaded = earlier and replacements is not None and self._load(earlier.id)
            if earlier and loaded and replacements is not None and loaded[1] < _LONGEST_CHAIN:
                base, chain = earlier.id, loaded[1] + 1
                flat = [number for start, end, new in replacements for number in (start, end, len(new), *new)]
                stored = zlib.compress(pack(flat), 1)
            else:
                stored = zlib.compress(pack((0, 0, len(origins))) + origins.tobytes(), 1)
        (version_id,) = self._database.execute("SELECT coalesce(max(id), 0) + 1 FROM versions").fetchone()
        version = Version(version_id, earlier.file if earlier else version_id, entry.path)
        renamed_from = entry.old_paths[0] if entry.status == "R" and len(entry.old_paths) == 1 else None
        paths = (os.fsencode(entry.path), renamed_from and os.fsencode(renamed_from))
        row = (version.id, *commit, version.file, key_of(entry.path, entry.new_id), *paths, base, stored)
        self._database.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        if origins is not None:
            self._remember(version.id, origins, chain)
        return version

    def _load(self, version_id: int) -> tuple[Origins, int] | None:
        if version_id in self._recent:
            self._recent.move_to_end(version_id)
            return self._recent[version_id]
        row = self._database.execute("SELECT base, origins FROM versions WHERE id = ?", (version_id,)).fetchone()
        if row is None or (row[0] or 0) >= version_id:
            raise DamageError
        base, stored = row
        if stored is None:
            return None
        old, chain = (base and self._load(base)) or (unknown_origins(0), -1)
        try:
            flat, replacements, at = unpack(zlib.decompress(stored)), [], 0
        except (zlib.error, TypeError):
            raise DamageError from None
        while at < len(flat):
            start, end, count = flat[at : at + 3]
            at += 3 + count
            replacements.append((start, end, flat[at - count : at].tolist()))
        return self._remember(version_id, replaced(old, replacements), chain + 1)

    def _remember(self, version_id: int, origins: Origins, chain: int) -> tuple[Origins, int]:
        self._recent[version_id] = origins, chain
        self._recent_lines += len(origins) + 1
        while self._recent_lines > _CACHED_LINES:
            self._recent_lines -= len(self._recent.popitem(last=False)[1][0]) + 1
        return origins, chain


class Ancestry:
    """A set of commits, as runs of their numbers. Parents come just before their children, so there are few runs."""

    def __init__(self, stored: bytes = b"") -> None:
        self.bounds = unpack(stored, "I")  # each run's first number, then one past its last

    def __contains__(self, number: int) -> bool:
        return bisect_right(self.bounds, number) % 2 == 1

    def __bytes__(self) -> bytes:
        return self.bounds.tobytes()

    def with_newest(self, number: int) -> Ancestry:
        grown = Ancestry(bytes(self))
        grown._append(number, number + 1)
        return grown

    @staticmethod
    def union(parts: Iterable[Ancestry]) -> Ancestry:
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        joined = Ancestry()
        for run in sorted(run for part in parts for run in zip(part.bounds[::2], part.bounds[1::2], strict=True)):
            joined._append(*run)
        return joined

    def _append(self, first: int, end: int) -> None:
        if self.bounds and first <= self.bounds[-1]:
            self.bounds[-1] = max(self.bounds[-1], end)
        else:
            self.bounds.extend((first, end))
