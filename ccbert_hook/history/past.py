"""What the index knows as of a commit. Nothing from later, or from other branches, is ever seen."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ccbert_hook.git.change import Hunk, Line
from ccbert_hook.history.database import DamageError
from ccbert_hook.history.keys import key_of
from ccbert_hook.history.provenance import UNKNOWN, Ancestry, Origins, Provenance, Version, commit_of, unpack

ANY_FILE = 0
RANK_TIE_BITS = 32  # a rank is the commit's depth, with the start of its hash to break ties
_COMMIT = "commits.number, commits.id, commits.rank, time, subject, is_fix, is_merge"


class PastCommit(NamedTuple):
    number: int
    id: str
    rank: int
    time: int
    subject: str
    is_fix: bool
    is_merge: bool


class PastEdit(NamedTuple):
    """One hunk of a small fix."""

    id: int
    commit: PastCommit
    file: int
    path: str
    language: str
    hunk: Hunk
    written: Origins
    around: set[int]  # the origins of those lines and their neighbours, looking through ignored commits
    lines: int  # written and erased, in this hunk and in the whole fix
    lines_of_fix: int


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.provenance = Provenance(database)

    def close(self) -> None:
        self.database.close()

    def __contains__(self, commit_id: object) -> bool:
        return self.database.execute("SELECT 1 FROM commits WHERE id = ?", (commit_id,)).fetchone() is not None

    def has_all(self, commit_ids: Iterable[str]) -> bool:
        return all(commit_id in self for commit_id in commit_ids)

    def is_whole(self) -> bool:
        """Sound, and made from a clone that lacked nothing."""
        has_gaps = self.database.execute("SELECT 1 FROM commits WHERE has_gaps").fetchone()
        return not has_gaps and self.database.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]

    def past(self, commit_ids: Iterable[str]) -> "Past":
        """Those commits, which must be indexed, and their ancestors."""
        query = "SELECT ancestry, rank, time FROM commits WHERE id = ?"
        rows = [self.database.execute(query, (commit_id,)).fetchone() for commit_id in commit_ids]
        if None in rows:
            raise DamageError
        ancestry = Ancestry.union(Ancestry(row[0]) for row in rows)
        return Past(self, ancestry, max((row[1] for row in rows), default=0), max((row[2] for row in rows), default=0))

    def commit(self, number: int) -> PastCommit:
        if not (row := self.database.execute(f"SELECT {_COMMIT} FROM commits WHERE number = ?", (number,)).fetchone()):
            raise DamageError
        return PastCommit(*row)


class Past:
    def __init__(self, index: Index, ancestry: Ancestry, rank: int, time: int) -> None:
        self.index = index
        self.ancestry = ancestry
        self.rank = rank
        self.time = time  # the newest commit's, as a staged change has none of its own
        self._database = index.database

    def version(self, path: str, blob: str) -> Version | None:
        return self.index.provenance.find(self.ancestry, path, blob)

    def commit_named(self, short_id: str) -> PastCommit | None:
        rows = self._database.execute(f"SELECT {_COMMIT} FROM commits WHERE id BETWEEN ?1 AND ?1 || 'g'", (short_id,))
        found = [PastCommit(*row) for row in rows if row[0] in self.ancestry]
        return found[0] if len(found) == 1 else None

    def commits(self) -> Iterator[PastCommit]:
        rows = self._database.execute(f"SELECT {_COMMIT} FROM commits ORDER BY number")
        return (PastCommit(*row) for row in rows if row[0] in self.ancestry)

    def newest(self, count: int) -> list[tuple[int, int, bool, bool]]:
        """Of each of the newest commits but merges: its number and time, and whether it is a fix or has gaps."""
        query = "SELECT number, time, is_fix, has_gaps FROM commits WHERE rank <= ? AND NOT is_merge ORDER BY rank DESC"
        with closing(self._database.execute(query, (self.rank,))) as rows:
            return list(islice((row for row in rows if row[0] in self.ancestry), count))

    def paths_fixed_by(self, numbers: Iterable[int]) -> list[tuple[int, str]]:
        query = "SELECT DISTINCT number, path FROM edits WHERE number IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, (json.dumps(list(numbers)),))
        return [(number, os.fsdecode(path)) for number, path in rows]

    @cached_property
    def ignored(self) -> frozenset[int]:
        """The commits that .git-blame-ignore-revs lists."""
        rows = self._database.execute("SELECT number, ignored FROM ignore_lists ORDER BY rank DESC")
        return frozenset(next((unpack(ignored) for number, ignored in rows if number in self.ancestry), ()))

    def commits_since(self, commit: PastCommit) -> int:
        return (self.rank >> RANK_TIE_BITS) - (commit.rank >> RANK_TIE_BITS)

    def counts(self, number: int) -> bool:
        return number in self.ancestry and number not in self.ignored

    def true_origin(self, origin: int) -> int:
        """Looks through ignored commits."""
        while commit_of(origin) in self.ignored:
            older = self._database.execute("SELECT older FROM aliases WHERE origin = ?", (origin,)).fetchone()
            origin = older[0] if older and older[0] < origin else UNKNOWN
        return origin

    def edit(self, edit_id: int) -> PastEdit:
        query = "SELECT number, file, path, language, hunk, written, erased, nearby FROM edits WHERE id = ?"
        row = self._database.execute(query, (edit_id,)).fetchone()
        try:
            number, file, path, language, stored, *origins = row
            old_start, new_start, lines = json.loads(stored)
            hunk = Hunk(old_start, new_start, list(map(Line._make, lines)))
        except (ValueError, TypeError):
            raise DamageError from None
        written, erased, nearby = map(unpack, origins)
        around = set(map(self.true_origin, written + nearby)) - {UNKNOWN}
        of_fix = self._database.execute("SELECT written, erased FROM edits WHERE number = ?", (number,))
        sizes = len(written + erased), sum(len(unpack(side)) for sides in of_fix for side in sides)
        commit = self.index.commit(number)
        return PastEdit(edit_id, commit, file, os.fsdecode(path), language, hunk, written, around, *sizes)

    def has_left_its_place(self, edit: PastEdit) -> bool:
        """Whether most of the lines in and around it are gone from its file."""
        now = set(map(self.true_origin, self.index.provenance.origins(self.newest_version(edit.file)) or ()))
        return now.isdisjoint(edit.written) and 2 * len(now & edit.around) <= len(edit.around)

    def edits_that_wrote(self, origins: Iterable[int]) -> set[int]:
        wanted = set(origins) - {UNKNOWN}
        return {
            edit_id
            for number in set(map(commit_of, wanted))
            for edit_id, written in self._database.execute("SELECT id, written FROM edits WHERE number = ?", (number,))
            if not wanted.isdisjoint(unpack(written))
        }

    def edits_with_keys(self, file: int, keys: Iterable[int]) -> set[int]:
        query = """SELECT edit, number FROM edit_keys JOIN edits ON id = edit
                   WHERE edit_keys.file = ? AND key IN (SELECT value FROM json_each(?))"""
        rows = self._database.execute(query, (file, json.dumps(list(keys))))
        return {edit_id for edit_id, number in rows if self.counts(number)}

    def changes_to(self, version: Version) -> Iterator[tuple[PastCommit, set[int]]]:
        """The file's commits, newest first, each with all the files that it changed. No merges or sweeps."""
        query = f"""SELECT path, renamed_from, files, {_COMMIT} FROM versions JOIN commits USING (number)
                    WHERE file = ? AND versions.rank <= ? ORDER BY versions.rank DESC"""
        followed = os.fsencode(version.path)
        for path, renamed_from, files, *commit in self._database.execute(query, (version.file, self.rank)):
            if path == followed and commit[0] in self.ancestry:
                followed = renamed_from or followed
                if files is not None and commit[0] not in self.ignored:
                    yield PastCommit(*commit), set(unpack(files))

    def newest_version(self, file: int) -> Version | None:
        """None once it has been deleted."""
        query = "SELECT id, number, key, path FROM versions WHERE file = ? AND rank <= ? ORDER BY rank DESC"
        for version_id, number, key, path in self._database.execute(query, (file, self.rank)):
            if number in self.ancestry:
                version = Version(version_id, file, os.fsdecode(path))
                return None if key == key_of(version.path, "") else version
        return None

    @property
    def has_gaps(self) -> bool:
        rows = self._database.execute("SELECT number FROM commits WHERE has_gaps")
        return any(number in self.ancestry for (number,) in rows)
