"""`missing-companion`: a file that almost always changes with these did not."""

import os
from collections.abc import Iterator

from ccbert_hook.findings.evidence import Evidence
from ccbert_hook.history.lookup import COMPANIONS_SHARE, Companion
from ccbert_hook.history.past import PastCommit
from ccbert_hook.results import Finding, Kind, Place, content_id, place_in
from ccbert_hook.text import cite

KIND = Kind(
    "missing-companion",
    "A file that almost always changes with this one did not.",
    "a file that usually changes with it did not",
    "whether that file needs to change too.",
)
_MIN_SHARE_OF_ITS_OWN = 0.5  # or it is a hub, which changes with everything
# Files that change only in larger commits are a family, such as drivers, and each also changes alone for good reason.
_MAX_USUAL_FILES = 5
_COMMITS_IN_A_SERIES = 3


def find(evidence: Evidence) -> Iterator[Finding]:
    # A file whose last change is not yet indexed is known by its path alone.
    listed = {path for entry in evidence.change.entries for path in (entry.path, *entry.old_paths)}
    missed = [one for one in evidence.lookup.companions if one.path not in listed and _is_missed(one)]
    missed.sort(key=lambda one: (len(_together(one)) / len(one.edited_changes), len(_together(one)), one.path))
    for companion in reversed({one.path: one for one in missed}.values()):
        path, edited_path, together = companion.path, companion.edited_path, _together(companion)
        edited = next(scored for scored in evidence.scores.hunks if scored.path == edited_path)
        last, pair_id = together[0], content_id(os.fsencode(f"{edited_path}\0{path}"))
        message = (
            f"{path} did not change, as it did in {len(together)} of the last {len(companion.edited_changes)} commits"
            f" to {edited_path}, such as {cite(last.id, last.subject)}."
        )
        related = [place_in(edited_path, edited.hunk, edited.focus)]
        yield Finding(KIND, pair_id, Place(path, 1), None, 0, message, related, last.id, last.subject, path)


def _is_missed(companion: Companion) -> bool:
    own, edited = companion.changes, companion.edited_changes
    is_family = sorted(map(len, edited.values()))[len(edited) // 2] > _MAX_USUAL_FILES
    was_just_done_apart = own[0] not in edited and companion.commits_since < _COMMITS_IN_A_SERIES
    needed = max(COMPANIONS_SHARE * len(edited), _MIN_SHARE_OF_ITS_OWN * len(own))
    return len(_together(companion)) >= needed and not (is_family or was_just_done_apart)


def _together(companion: Companion) -> list[PastCommit]:
    return [commit for commit in companion.changes if commit in companion.edited_changes]
