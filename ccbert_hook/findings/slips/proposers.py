"""Every proposer. They need no NumPy, so they can run while the model loads."""

from collections import Counter
from types import ModuleType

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
from ccbert_hook.results import Candidate, Place

PROPOSERS = (stale_use, swapped_arguments, missed_place, lost_in_move, paste_slip, wrong_name, unlike_other_calls)


def candidates_in(snapshot: Snapshot) -> list[Candidate]:
    return [candidate for proposer in PROPOSERS for candidate in proposed_by(proposer, snapshot)]


def proposed_by(proposer: ModuleType, snapshot: Snapshot) -> list[Candidate]:
    found: list[Candidate] = list(proposer.candidates(snapshot))
    places = Counter(one.finding.at for one in found)
    for one in found:
        path, line = one.finding.at
        one.features["like_near"] = sum(places[Place(path, line + by)] for by in (-1, 0, 1))
    return found
