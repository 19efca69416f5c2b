"""All that history knows of one change, as plain data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from ccbert_hook.git.change import Change, FileChange, Hunk
from ccbert_hook.history.database import DamageError
from ccbert_hook.history.facts import Facts, facts_of
from ccbert_hook.history.keys import NetEdit, edit_key, key_of, net_edit
from ccbert_hook.history.labels import DAY
from ccbert_hook.history.past import ANY_FILE, Past, PastCommit, PastEdit
from ccbert_hook.history.provenance import UNKNOWN, Origins, Version, commit_of
from ccbert_hook.history.shapes import shapes_of
from ccbert_hook.results import RecentFix
from ccbert_hook.syntax.code_lines import CodeLines

_RECENT_DAYS, _MAX_RECENT_FIXES = 180, 3
_CHANGES_READ, _MIN_CHANGES, COMPANIONS_SHARE = 20, 6, 0.9
_MAX_FILES_FOR_COMPANIONS = 30  # a sweep leaves files out on purpose


class Site(NamedTuple):
    """A hunk, in the history of its file."""

    path: str
    language: str
    hunk: Hunk
    code: CodeLines
    net: NetEdit
    origins: dict[int, int]  # of the old lines that have one, by their index in the hunk
    fixes_here: list[PastEdit]  # those that wrote what it erases, or erased what it writes
    fixes_alike: list[PastEdit]  # in any file: those to a line with the shape of one that it writes
    recent_fixes: list[RecentFix]  # those that wrote its lines, and then the rest of its file's, newest first


class Companion(NamedTuple):
    """A file that is not in the change, but was in nearly all the last changes to one that is."""

    path: str
    changes: list[PastCommit]  # newest first, as far back as those of the edited file
    commits_since: int  # the newest of them
    edited_path: str
    edited_changes: dict[PastCommit, set[int]]  # each with all its files


class Lookup(NamedTuple):
    caveat: str = ""  # what history lacked, or why there was none
    facts: Facts | None = None
    sites: Sequence[Site] = ()  # one for each hunk, or none without history
    companions: Sequence[Companion] = ()


def look_up(change: Change, code: Sequence[CodeLines], past: Past) -> Lookup:
    """`code` holds each hunk's."""
    versions = {entry.path: past.version(entry.old_paths[0], entry.old_ids[0]) for entry in change.entries}
    sites = list(_sites(change, iter(code), versions, past))
    companions: list[Companion] = []
    if len(versions) <= _MAX_FILES_FOR_COMPANIONS and not any(entry.is_merged for entry in change.entries):
        changed = {version.file for version in versions.values() if version}
        for path in dict.fromkeys(site.path for site in sites if site.code.written or site.code.erased):
            companions += _companions(version, changed, path, past) if (version := versions[path]) else ()
    return Lookup("", facts_of(change, past), sites, companions)


def _sites(
    change: Change, each_code: Iterator[CodeLines], versions: dict[str, Version | None], past: Past
) -> Iterator[Site]:
    edit = cache(past.edit)
    placed_edit = cache(lambda edit_id: edit(edit_id)._replace(place=past.place_of(edit(edit_id))))
    for file in change.files:
        version = versions[file.path]  # None for a new file, and for one whose last change is not yet indexed
        lines, fixes = past.index.provenance.origins(version), _recent_fixes(version, past) if version else []
        for hunk in file.hunks:
            code, origins = next(each_code), _origins(file, hunk, lines, past) if lines else {}
            here, net = set(), net_edit(hunk, code, file.language)
            if version and not net.is_empty:
                keys = [edit_key(net.old, net.new), *(key_of(code.code[index]) for index in code.written)]
                here = past.edits_with_keys(version.file, keys)
                here |= past.edits_that_wrote(origins.get(index, UNKNOWN) for index in code.erased)
            alike = past.edits_with_keys(ANY_FILE, shapes_of(hunk, code, code.written).values())
            wrote_here = set(map(commit_of, origins.values()))
            recent = [RecentFix(fix.id, fix.subject, fix.number in wrote_here) for fix in fixes]
            recent.sort(key=lambda fix: not fix.same_lines)
            found = list(map(edit, here)), list(map(placed_edit, alike)), recent[:_MAX_RECENT_FIXES]
            yield Site(file.path, file.language, hunk, code, net, origins, *found)


def _origins(file: FileChange, hunk: Hunk, lines: Origins, past: Past) -> dict[int, int]:
    positions = hunk.old_positions()
    if file.parent_positions:
        positions = {index: file.parent_positions[at] for index, at in positions.items()}
    if max(positions.values(), default=0) >= len(lines):
        raise DamageError
    found = {index: past.true_origin(lines[at]) for index, at in positions.items() if at >= 0}
    return {index: origin for index, origin in found.items() if origin != UNKNOWN}


def _recent_fixes(version: Version, past: Past) -> list[PastCommit]:
    commits = (commit for commit, _ in past.changes_to(version))
    return [one for one in takewhile(lambda one: past.time - one.time <= _RECENT_DAYS * DAY, commits) if one.is_fix]


def _companions(edited: Version, changed: set[int], path: str, past: Past) -> Iterator[Companion]:
    changes = dict(islice(past.changes_to(edited), _CHANGES_READ))
    if len(changes) < _MIN_CHANGES:
        return
    oldest = min(commit.rank for commit in changes)
    for file, times in Counter(file for files in changes.values() for file in files).items():
        if times < COMPANIONS_SHARE * len(changes) or file in changed or not (other := past.newest_version(file)):
            continue
        # Read again along its own path, as the parts of a split file are one `file`.
        if own := list(takewhile(lambda one: one.rank >= oldest, (commit for commit, _ in past.changes_to(other)))):
            yield Companion(other.path, own, past.commits_since(own[0]), path, changes)
