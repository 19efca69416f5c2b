"""Reads commits for the index. It needs nothing from the index, so several processes can share the work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ccbert_hook.git.change import REMOVED, Hunk, Reason
from ccbert_hook.git.files import MAX_LINE_CHARACTERS, read_versions, reason_by_entry
from ccbert_hook.git.hunks import diff
from ccbert_hook.git.listing import Commit, Entry, TooFarError, list_commits, list_without_files
from ccbert_hook.git.process import Git, GitError, GitObject, ObjectReader
from ccbert_hook.history.fixes import Purpose, purpose_of
from ccbert_hook.history.keys import FAULTY, MENDED, edit_key, key_of, net_edit, passage_keys
from ccbert_hook.history.provenance import TRIVIAL, WRITTEN, Splice
from ccbert_hook.syntax.code_lines import CodeLines, code_lines
from ccbert_hook.syntax.reformatting import Leniency, reformatting

IGNORE_FILE = ".git-blame-ignore-revs"
_MAX_FIX_FILES, _MAX_FIX_REMOVED_LINES = 10, 100  # larger fixes blame too widely
_MAX_FIX_HUNK_LINES = 300
_CACHED_BLOBS = 128
_MAX_LINES_TRACED = 50_000  # a longer file is a table, and takes seconds to compare
# What a waiting commit can afford to have read. Past any of these, a quick reader raises TooFarError.
_QUICK_ALLOWANCE = {"entries": 480, "files": 24, "bytes": 4 << 20, "changed_lines": 8000, "ignore_lists": 0}


class FixEdit(NamedTuple):
    position: int  # among the file's hunks
    hunk: Hunk
    keys: set[int]  # what a later hunk that undoes it is found by
    passages: set[int]  # the same in any file, for code that has moved since


@dataclass(slots=True)
class FileEdits:
    """A source file's edits. The lists have an item for each parent."""

    language: str
    old_lengths: list[int]
    splices: list[list[Splice]]
    removed_lines: int = 0
    fix_edits: list[FixEdit] = field(default_factory=list)


@dataclass(slots=True)
class Reading:
    commit: Commit
    sources: dict[str, FileEdits] = field(default_factory=dict)  # by path
    is_fix: bool = False
    has_gaps: bool = False


class _Objects(ObjectReader):
    """A commit's old blob is usually the new one of a commit just before."""

    def __init__(self, git: Git, present: frozenset[str] | None) -> None:
        super().__init__(git)
        self._present = present
        self._cached = lru_cache(_CACHED_BLOBS)(super().read)

    def read(self, name: bytes) -> GitObject | None:
        return self._cached(name) if self._present is None or name.decode() in self._present else None


class Reader:
    def __init__(self, git: Git, fix_pattern: str, present: frozenset[str] | None, is_quick: bool) -> None:
        """`present` holds the blobs of a partial clone, where asking for an absent one costs a process."""
        self._fix_pattern = fix_pattern
        self._present = present
        self._allowance = Counter(_QUICK_ALLOWANCE) if is_quick else None
        self.objects = _Objects(git, present)

    def read(self, commit_ids: Sequence[str], leniency: Leniency | None = None) -> Iterator[Reading]:
        listed = self._list(commit_ids)
        if self._allowance is not None:
            entries = [entry for commit, _ in listed for entry in commit.entries]
            self._spend(entries=len(entries), ignore_lists=sum(entry.path == IGNORE_FILE for entry in entries))
            self._spend(files=sum(not reason_by_entry(entry) for entry in entries))
        for commit, is_listed in listed:
            yield self._read(commit, leniency) if is_listed else Reading(commit, has_gaps=True)

    def _spend(self, **amounts: int) -> None:
        if self._allowance is not None:
            self._allowance.subtract(amounts)
            if min(self._allowance.values()) < 0:
                raise TooFarError

    def _list(self, commit_ids: Sequence[str]) -> list[tuple[Commit, bool]]:
        try:
            return [(commit, True) for commit in list_commits(self.objects.git, commit_ids, self._present is None)]
        except GitError:
            return [
                self._list([commit.id])[0] if has_tree and len(commit_ids) > 1 else (commit, False)
                for commit, has_tree in list_without_files(self.objects.git, commit_ids)
            ]

    def _read(self, commit: Commit, leniency: Leniency | None) -> Reading:
        reading = Reading(commit)
        purpose = (
            purpose_of(commit.subject, commit.body, self._fix_pattern) if len(commit.parents) == 1 else Purpose.OTHER
        )
        leniency = leniency or (Leniency.LINE_BREAKS if purpose is Purpose.BUG_FIX else Leniency.PUNCTUATION)
        for entry in commit.entries:
            source = reason_by_entry(entry) or self._source(entry, leniency, purpose is not Purpose.OTHER)
            if isinstance(source, FileEdits):
                reading.sources[entry.path] = source
            reading.has_gaps |= source is Reason.MISSING
        if any(source.fix_edits for source in reading.sources.values()):
            reading.is_fix = purpose is Purpose.BUG_FIX
            _keep_telling_edits(reading)
        return reading

    def _source(self, entry: Entry, leniency: Leniency, says_fix: bool) -> FileEdits | Reason:
        versions = read_versions(entry, self.objects)
        if isinstance(versions, Reason):
            return versions
        self._spend(bytes=sum(map(len, (*versions.old, versions.new))))
        source = FileEdits(versions.language, [old.count(b"\n") for old in versions.old], [])
        if max(*source.old_lengths, versions.new.count(b"\n")) > _MAX_LINES_TRACED:
            return Reason.TOO_LARGE
        for old in versions.old:
            hunks = diff(old, versions.new)
            self._spend(changed_lines=sum(hunk.changed_lines for hunk in hunks))
            code = [code_lines(hunk, source.language) for hunk in hunks]
            source.splices.append([_splice(*pair, leniency) for pair in zip(hunks, code, strict=True)])
            source.removed_lines += sum(hunk.count(REMOVED) for hunk in hunks)
            for position, (hunk, lines) in enumerate(zip(hunks, code, strict=True) if says_fix else ()):
                net = net_edit(hunk, lines, source.language)
                if "".join(net.old) != "".join(net.new):
                    keys = {edit_key(net.new, net.old), *(key_of(lines.code[index]) for index in lines.erased)}
                    mended = passage_keys(hunk, lines, lines.written, MENDED)
                    passages = mended | passage_keys(hunk, lines, lines.erased, FAULTY)
                    source.fix_edits.append(FixEdit(position, hunk, keys, passages))
        return source


def _keep_telling_edits(fix: Reading) -> None:
    sources = fix.sources.values()
    removed = sum(source.removed_lines for source in sources)
    is_small = len(sources) <= _MAX_FIX_FILES and removed <= _MAX_FIX_REMOVED_LINES
    for source in sources:
        source.fix_edits = [edit for edit in source.fix_edits if is_small and _fits(edit.hunk)]


def _fits(hunk: Hunk) -> bool:
    return len(hunk.lines) <= _MAX_FIX_HUNK_LINES and all(len(line.text) <= MAX_LINE_CHARACTERS for line in hunk.lines)


def _splice(hunk: Hunk, code: CodeLines, leniency: Leniency) -> Splice:
    old_number = hunk.old_positions()
    start = min(old_number.values(), default=0)
    reformatted, absorbed = reformatting(hunk, code, leniency)
    sources = dict.fromkeys(code.written, WRITTEN) | old_number
    sources.update((index, old_number[source]) for index, source in (code.carried | reformatted).items())
    return Splice(
        start,
        start + len(old_number),
        [sources.get(index, TRIVIAL) for index, line in enumerate(hunk.lines) if line.origin != REMOVED],
        [old_number[index] for index in code.erased if index not in absorbed],
    )
