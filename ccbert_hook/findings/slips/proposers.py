"""Every proposer. They need no NumPy, so they can run while the model loads."""

from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips import (
    lost_in_move,
    missed_place,
    paste_slip,
    stale_use,
    swapped_arguments,
    unlike_other_calls,
    wrong_name,
)
from ccbert_hook.results import Candidate, Finding, Place

PROPOSERS = (stale_use, swapped_arguments, missed_place, lost_in_move, paste_slip, wrong_name, unlike_other_calls)


def candidates_in(snapshot: Snapshot) -> list[Candidate]:
    found = [candidate for proposer in PROPOSERS for candidate in proposer.candidates(snapshot)]
    by_place: dict[Place, list[Finding]] = {}
    for one in found:
        by_place.setdefault(one.finding.at, []).append(one.finding)
    for finding, _, features, _ in found:
        path, line = finding.at
        near = [
            other for by in (-1, 0, 1) for other in by_place.get(Place(path, line + by), ()) if other is not finding
        ]
        features["kinds_near"] = len({other.kind for other in near} - {finding.kind})
        features["like_near"] = sum(other.kind == finding.kind for other in near)
        features["same_repair"] = sum(other.repair == finding.repair for other in near)
    return found
