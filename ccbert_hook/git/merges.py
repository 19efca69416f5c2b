"""What a merge gives up of each parent's work, as when a conflict is resolved by taking one side whole."""

from collections.abc import Iterator
from itertools import islice

from ccbert_hook.git import hunks
from ccbert_hook.git.change import Change, FileChange
from ccbert_hook.git.classify import Scope
from ccbert_hook.git.files import Versions, assemble, read_versions, reason_by_entry, source_file
from ccbert_hook.git.listing import Entry, list_between, list_staged
from ccbert_hook.git.process import GitError, ObjectReader

_MAX_FILES = 200  # of each side


def given_up(merge: Change, is_staged: bool, objects: ObjectReader, scope: Scope) -> Iterator[Change]:
    """For each of two parents: the edits from the merge in which it wins every conflict, to the real one."""
    git = objects.git
    try:
        base = git.lines("merge-base", *merge.parents)[0]
        sides = [list_between(git, base, parent) for parent in merge.parents]
        results = [list_staged(git, one) if is_staged else list_between(git, one, merge.id) for one in merge.parents]
    except GitError:  # they share no commit in this clone
        return
    for parent, own, other, result in zip(merge.parents, sides, sides[::-1], results, strict=True):
        ours, theirs = {entry.path: entry for entry in own}, {entry.old_paths[0]: entry.new_id for entry in other}
        entries = []
        for entry in result:
            if (our := ours.get(entry.old_paths[0])) and not reason_by_entry(entry, scope):
                entries.append(entry._replace(picked=(our.old_ids[0], theirs.get(our.old_paths[0], our.old_ids[0]))))
        files = (file for entry in islice(entries, _MAX_FILES) if (file := _compared(entry, objects, scope)))
        if kept := assemble(merge.id, merge.subject, files).files:
            yield Change(merge.id, files=kept, parents=[parent], entries=entries)


def _compared(entry: Entry, objects: ObjectReader, scope: Scope) -> FileChange | None:
    versions = read_versions(entry, objects, scope)
    if not isinstance(versions, Versions):
        return None
    parent, winning = versions.old
    file = source_file(entry.path, versions.language, hunks.diff(winning, versions.new))
    if not isinstance(file, FileChange):
        return None
    return file._replace(parent_positions=hunks.new_positions(hunks.diff(winning, parent), winning.count(b"\n")))
