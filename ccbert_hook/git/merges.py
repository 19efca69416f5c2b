"""What a merge gives up of each parent's work, as when a conflict is resolved by taking one side whole."""

from collections.abc import Iterator

from ccbert_hook.git.change import Change
from ccbert_hook.git.classify import Scope
from ccbert_hook.git.files import Versions, assemble, compared_with_merged, read_versions, reason_by_entry
from ccbert_hook.git.listing import list_between, list_staged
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
        read = ((entry.path, read_versions(entry, objects, scope)) for entry in entries[:_MAX_FILES])
        files = (compared_with_merged(path, one, one.old[1]) for path, one in read if isinstance(one, Versions))
        if kept := assemble(merge.id, merge.subject, files).files:
            yield Change(merge.id, files=kept, parents=[parent], entries=entries)
