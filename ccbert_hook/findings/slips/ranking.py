"""From a change's many candidates to its few findings."""

from collections.abc import Sequence

from ccbert_hook.git.change import REMOVED, Change
from ccbert_hook.model.ranker import Ranker
from ccbert_hook.results import Candidate, Finding, Place

_LINES_APART = 2  # nearer findings are taken for one slip, seen in two ways


def find(change: Change, candidates: Sequence[Candidate], ranker: Ranker, taken: Sequence[Place] = ()) -> list[Finding]:
    """The surest first. `taken` holds the places of surer findings."""
    scores = ranker.scores([one.features for one in candidates], [one.terms for one in candidates]).tolist()
    passed = sorted((at for at, score in enumerate(scores) if score >= ranker.threshold), key=lambda at: -scores[at])
    places, claims, found = list(taken), set(), []
    for one in (candidates[at] for at in passed):
        at = one.finding.at
        if one.claim not in claims and not any(
            path == at.path and abs(line - at.line) <= _LINES_APART for path, line in places
        ):
            claims.add(one.claim)
            places.append(at)
            found.append(_in_its_hunk(change, one.finding))
    return found


def _in_its_hunk(change: Change, finding: Finding) -> Finding:
    hunks = ((file.path, hunk) for file in change.files for hunk in file.hunks)
    for position, (path, hunk) in enumerate(hunks):
        if path == finding.at.path and 0 <= (offset := finding.at.line - hunk.new_start) < hunk.new_lines:
            new_side = [index for index, line in enumerate(hunk.lines) if line.origin != REMOVED]
            return finding._replace(hunk=position, focus=new_side[offset])
    return finding
