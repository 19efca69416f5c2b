"""Writes commits into the index, parents first."""

import json
import os
import re
import time
from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import count, repeat

from ccbert_hook.git.listing import Entry
from ccbert_hook.history.database import DamageError
from ccbert_hook.history.fixes import named_culprits
from ccbert_hook.history.labels import DAY
from ccbert_hook.history.past import ANY_FILE, RANK_TIE_BITS, Index, Past
from ccbert_hook.history.provenance import (
    UNKNOWN,
    Origins,
    Replacement,
    Version,
    commit_of,
    first_origin,
    pack,
    replaced,
    replacements_of,
    unknown_origins,
)
from ccbert_hook.history.reading import IGNORE_FILE, FileEdits, Reader, Reading
from ccbert_hook.syntax.reformatting import Leniency

_FIRST_YEAR = 365 * DAY  # where a clock that was never set starts
_MAX_FILES_TOGETHER = 30  # more is a sweep, which says nothing of what belongs together


class Recorder:
    def __init__(self, index: Index, reader: Reader, cut_off: Collection[str] = ()) -> None:
        """`cut_off` holds a shallow clone's oldest commits, which did not write the lines that they seem to."""
        self._index = index
        self._database = index.database
        self._provenance = index.provenance
        self._reader = reader
        self._cut_off = cut_off

    def add(self, reading: Reading) -> None:
        commit = reading.commit
        parents = [self._index.past([parent]) for parent in commit.parents]
        before = parents[0] if len(parents) == 1 else self._index.past(commit.parents)
        (number,) = self._database.execute("SELECT coalesce(max(number), 0) + 1 FROM commits").fetchone()
        rank = ((before.rank >> RANK_TIE_BITS) + 1) << RANK_TIE_BITS | int(commit.id[:8], 16)
        has_own_lines = len(parents) < 2 and commit.id not in self._cut_off
        fresh = count(first_origin(number)) if has_own_lines else repeat(UNKNOWN)
        files = []
        for entry in commit.entries:
            source = reading.sources.get(entry.path)
            version = self._add_version((number, rank), entry, source, parents or [before], fresh)
            files.append(version.file)
            if entry.path == IGNORE_FILE:
                self._add_ignore_list(number, rank, entry.new_id, before)
        row = (
            *(number, commit.id, rank, _believable(commit.time, before.time if parents else None), commit.subject),
            bytes(before.ancestry.with_newest(number)),
            pack(files) if has_own_lines and len(files) <= _MAX_FILES_TOGETHER else None,
            *(reading.is_fix, len(parents) > 1),
            " ".join(named_culprits(commit.body)) if reading.is_fix else "",
            reading.has_gaps,
        )
        self._database.execute("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def _add_version(
        self, commit: tuple[int, int], entry: Entry, source: FileEdits | None, parents: list[Past], fresh: Iterator[int]
    ) -> Version:
        earlier = [past.version(*old) for past, *old in zip(parents, entry.old_paths, entry.old_ids, strict=True)]
        if source is None:
            is_same = entry.new_id in entry.old_ids
            base = earlier[entry.old_ids.index(entry.new_id)] if is_same else next(filter(None, earlier), None)
            origins = self._provenance.origins(base) if is_same else None
            return self._provenance.add(commit, entry, base, origins, [])
        olds = [self._old_origins(*side) for side in zip(earlier, source.old_lengths, strict=True)]
        edits = [replacements_of(old, splices, fresh) for old, splices in zip(olds, source.splices, strict=True)]
        origins = replaced(olds[0], edits[0])
        for old, replacements in zip(olds[1:], edits[1:], strict=True):  # a merge's lines come from any parent
            origins = array(
                "q", [own or other for own, other in zip(origins, replaced(old, replacements), strict=True)]
            )
        base = next(filter(None, earlier), None)
        version = self._provenance.add(commit, entry, base, origins, None if olds[1:] else edits[0])
        if source.fix_edits:
            self._add_edits(commit[0], version.file, entry.path, source, olds[0], edits[0])
        return version

    def _old_origins(self, version: Version | None, lines: int) -> Origins:
        origins = self._provenance.origins(version)
        if origins is not None and len(origins) != lines:
            raise DamageError
        return origins or unknown_origins(lines)

    def _add_edits(
        self, number: int, file: int, path: str, source: FileEdits, old: Origins, replacements: Sequence[Replacement]
    ) -> None:
        for position, hunk, keys, passages in source.fix_edits:
            splice = source.splices[0][position]
            _, _, new_side = replacements[position]
            written = [origin for origin in new_side if commit_of(origin) == number]
            erased = [old[line] for line in splice.erased]
            nearby = [old[line] for line in splice.sources if line >= 0]
            text = json.dumps((hunk.old_start, hunk.new_start, hunk.lines), separators=(",", ":"))
            row = (number, file, os.fsencode(path), source.language, text, *map(pack, (written, erased, nearby)))
            edit_id = self._database.execute("INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            rows = [(file, key, edit_id) for key in keys] + [(ANY_FILE, key, edit_id) for key in passages]
            self._database.executemany("INSERT INTO edit_keys VALUES (?, ?, ?)", rows)

    def _add_ignore_list(self, number: int, rank: int, blob_id: str, before: Past) -> None:
        """Lines keep the origin that they were given. Aliases lead past it, for the commits that see this list."""
        blob = self._reader.objects.read(blob_id.encode()) if blob_id else None
        named = (
            re.findall(r"(?m)^[ \t]*([0-9a-f]{7,64})\b", blob.data.decode("utf-8-sig", "replace").lower())
            if blob
            else ()
        )
        listed = {commit.id: commit for name in named if (commit := before.commit_named(name))}
        numbers = pack([commit.number for commit in listed.values()])
        newly_listed = [commit.id for commit in listed.values() if commit.number not in before.ignored]
        for reading in self._reader.read(newly_listed, Leniency.ANYTHING):
            if len(reading.commit.parents) == 1:
                self._add_aliases(reading)
        self._database.execute("INSERT INTO ignore_lists VALUES (?, ?, ?)", (rank, number, numbers))

    def _add_aliases(self, reading: Reading) -> None:
        before, after = self._index.past(reading.commit.parents), self._index.past([reading.commit.id])
        for entry in reading.commit.entries:
            given = self._provenance.origins(after.version(entry.path, entry.new_id))
            if given and (source := reading.sources.get(entry.path)):
                old = self._old_origins(before.version(entry.old_paths[0], entry.old_ids[0]), source.old_lengths[0])
                older = replaced(old, replacements_of(old, source.splices[0], repeat(UNKNOWN)))
                pairs = (pair for pair in zip(given, older, strict=True) if commit_of(pair[0]) not in before.ancestry)
                self._database.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", (p for p in pairs if all(p)))


def _believable(commit_time: int, parents_time: int | None) -> int:
    """Ages and labels are counted back from a commit's time, so one wrong clock would shift them all."""
    now = int(time.time())
    if parents_time is None:
        return commit_time if commit_time <= now + DAY else now
    return parents_time if commit_time > now + DAY or commit_time < _FIRST_YEAR <= parents_time else commit_time
