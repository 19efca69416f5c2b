"""`missing-companion`: a file that almost always changes with these did not."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ccbert_hook.history.past import Past, PastCommit

_CHANGES_READ, _MIN_CHANGES, _MIN_SHARE = 20, 6, 0.9
# Files that change only in larger commits are a family, such as drivers, and each also changes alone for good reason.
_MAX_USUAL_FILES = 5
_COMMITS_IN_A_SERIES = 3


class Companion(NamedTuple):
    path: str
    edited_path: str
    together: int
    changes: int
    last_together: PastCommit


def missing_companions(edited: Mapping[int, str], changed: Collection[int], past: Past) -> list[Companion]:
    """`edited` gives the paths of the files whose code changed, and `changed` holds every file of the change."""
    found = (companion for file, path in edited.items() for companion in _of(file, path, changed, past))
    surest_last = sorted(found, key=lambda one: (one.together / one.changes, one.together, one.path))
    return list({companion.path: companion for companion in surest_last}.values())[::-1]


def _of(file: int, path: str, changed: Collection[int], past: Past) -> Iterator[Companion]:
    changes = list(islice(past.changes_to(file), _CHANGES_READ))
    if len(changes) < _MIN_CHANGES or sorted(len(files) for _, files in changes)[len(changes) // 2] > _MAX_USUAL_FILES:
        return
    for other, together in Counter(other for _, files in changes for other in files).items():
        if other in changed or together < _MIN_SHARE * len(changes):
            continue
        ((latest, its_files),) = islice(past.changes_to(other), 1)
        was_just_done_apart = file not in its_files and past.commits_since(latest) < _COMMITS_IN_A_SERIES
        if not was_just_done_apart and (other_path := past.path_of(other)):
            last_together = next(commit for commit, files in changes if other in files)
            yield Companion(other_path, path, together, len(changes), last_together)
