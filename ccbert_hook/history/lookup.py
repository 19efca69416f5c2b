"""All that history knows of one change, as plain data."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from ccbert_hook.git.change import Change, FileChange, Hunk
from ccbert_hook.history.database import DamageError
from ccbert_hook.history.facts import Facts, facts_of
from ccbert_hook.history.keys import FAULTY, MENDED, NetEdit, edit_key, key_of, net_edit, passage_keys
from ccbert_hook.history.labels import DAY
from ccbert_hook.history.past import ANY_FILE, Past, PastCommit, PastEdit
from ccbert_hook.history.provenance import UNKNOWN, Origins, Version, commit_of
from ccbert_hook.results import RecentFix
from ccbert_hook.syntax.code_lines import CodeLines, code_lines

_RECENT_DAYS, _MAX_RECENT_FIXES = 180, 3


class Site(NamedTuple):
    """A hunk, in the history of its file."""

    path: str
    language: str
    hunk: Hunk
    code: CodeLines
    net: NetEdit
    origins: dict[int, int]  # of the old lines that have one, by their index in the hunk
    fixes_here: list[PastEdit]  # those that wrote what it erases, or erased what it writes
    fixes_moved_here: list[PastEdit]  # the same, to code that has since moved here from elsewhere
    recent_fixes: list[RecentFix]  # those that wrote its lines, and then the rest of its file's, newest first
    is_given_up: bool = False  # by a merge


class Lookup(NamedTuple):
    caveat: str = ""  # what history lacked, or why there was none
    facts: Facts | None = None
    sites: Sequence[Site] = ()  # one for each hunk, or none without history
    given_up: Sequence[list[Site]] = ()  # by a merge, of each parent, with the fixes that only that parent has


def look_up(change: Change, code: Sequence[CodeLines], past: Past) -> Lookup:
    """`code` holds each hunk's."""
    sides = change.given_up if past.index.has_all(change.parents) else []
    given_up = [list(_given_up(side, change.parents, past)) for side in sides]
    return Lookup("", facts_of(change, past) if code else None, list(_sites(change, iter(code), past)), given_up)


def _given_up(side: Change, parents: Sequence[str], past: Past) -> Iterator[Site]:
    other = past.index.past(set(parents) - set(side.parents))
    code = (code_lines(hunk, file.language) for file in side.files for hunk in file.hunks)
    for site in _sites(side, code, past):
        own = [edit for edit in site.fixes_here if edit.commit.number not in other.ancestry]
        yield site._replace(fixes_here=own, fixes_moved_here=[], is_given_up=True)


def _sites(change: Change, each_code: Iterator[CodeLines], past: Past) -> Iterator[Site]:
    edit, entries = cache(past.edit), {entry.path: entry for entry in change.entries}
    for file in change.files:
        # None for a new file, and for one whose last change is not yet indexed.
        version = past.version(entries[file.path].old_paths[0], entries[file.path].old_ids[0])
        lines, fixes = past.index.provenance.origins(version), _recent_fixes(version, past) if version else []
        for hunk in file.hunks:
            code, origins = next(each_code), _origins(file, hunk, lines, past) if lines else {}
            here, elsewhere, net = set(), set(), net_edit(hunk, code, file.language)
            if version and not net.is_empty:
                keys = [edit_key(net.old, net.new), *(key_of(code.code[index]) for index in code.written)]
                here = past.edits_with_keys(version.file, keys)
                here |= past.edits_that_wrote(origins.get(index, UNKNOWN) for index in code.erased)
                mended = passage_keys(hunk, code, code.erased, MENDED)
                elsewhere = past.edits_with_keys(ANY_FILE, mended | passage_keys(hunk, code, code.written, FAULTY))
            moved = [
                one
                for one in map(edit, elsewhere)
                if one.around.isdisjoint(origins.values()) and past.has_left_its_place(one)
            ]
            wrote_here = set(map(commit_of, origins.values()))
            recent = [RecentFix(fix.id, fix.subject, fix.number in wrote_here) for fix in fixes]
            recent.sort(key=lambda fix: not fix.same_lines)
            found = list(map(edit, here)), moved, recent[:_MAX_RECENT_FIXES]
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
