"""`missing-companion`: a file that almost always changes with these did not."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from ccbert_hook.history.past import Past, PastCommit
from ccbert_hook.history.provenance import Version

_CHANGES_READ, _MIN_CHANGES, _MIN_SHARE = 20, 6, 0.9
_MIN_SHARE_OF_ITS_OWN = 0.5  # or it is a hub, which changes with everything
# Files that change only in larger commits are a family, such as drivers, and each also changes alone for good reason.
_MAX_USUAL_FILES = 5
_COMMITS_IN_A_SERIES = 3


class Companion(NamedTuple):
    path: str
    edited_path: str
    together: int
    changes: int
    last_together: PastCommit


def missing_companions(edited: Mapping[Version, str], changed: Collection[int], past: Past) -> list[Companion]:
    """`edited` gives the paths of the files whose code changed, and `changed` holds every file of the change."""
    found = (companion for version, path in edited.items() for companion in _of(version, path, changed, past))
    surest_last = sorted(found, key=lambda one: (one.together / one.changes, one.together, one.path))
    return list({companion.path: companion for companion in surest_last}.values())[::-1]


def _of(edited: Version, path: str, changed: Collection[int], past: Past) -> Iterator[Companion]:
    changes = dict(islice(past.changes_to(edited), _CHANGES_READ))
    if len(changes) < _MIN_CHANGES or sorted(map(len, changes.values()))[len(changes) // 2] > _MAX_USUAL_FILES:
        return
    needed, oldest = _MIN_SHARE * len(changes), min(commit.rank for commit in changes)
    for file, times in Counter(file for files in changes.values() for file in files).items():
        if times < needed or file in changed or not (other := past.newest_version(file)):
            continue
        # Counted again along its own path, as the parts of a split file are one `file`.
        its_own = list(takewhile(lambda one: one.rank >= oldest, (commit for commit, _ in past.changes_to(other))))
        together = [commit for commit in its_own if commit in changes]
        if len(together) < max(needed, _MIN_SHARE_OF_ITS_OWN * len(its_own)):
            continue
        was_just_done_apart = its_own[0] not in changes and past.commits_since(its_own[0]) < _COMMITS_IN_A_SERIES
        if not was_just_done_apart:
            yield Companion(other.path, path, len(together), len(changes), together[0])
