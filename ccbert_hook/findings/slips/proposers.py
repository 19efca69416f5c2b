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
from ccbert_hook.results import Candidate

PROPOSERS = (stale_use, swapped_arguments, missed_place, lost_in_move, paste_slip, wrong_name, unlike_other_calls)


def candidates_in(snapshot: Snapshot) -> list[Candidate]:
    return [candidate for proposer in PROPOSERS for candidate in proposer.candidates(snapshot)]
