"""`looks-like-unfix`: the model's own sense that a hunk undoes a fix. It needs no history."""

from collections.abc import Iterator

from ccbert_hook.findings.evidence import Evidence
from ccbert_hook.model.risk import looks_like_unfix
from ccbert_hook.results import Finding, Kind, finding_in

KIND = Kind(
    "looks-like-unfix",
    "An edit that reads like a bug fix run backwards.",
    "it may undo a bug fix",
    "which case the old code handled; `git blame` shows why it was there.",
)


def find(evidence: Evidence) -> Iterator[Finding]:
    for position, scored in enumerate(evidence.scores.hunks):
        if looks_like_unfix(scored.unfix_evidence, evidence.scores.calibration):
            index, message = (*scored.code.erased, scored.focus)[0], "This edit reads like a bug fix run backwards."
            yield finding_in(KIND, position, scored.path, scored.hunk, index, message)
