"""Checkable statements about one place. Each kind is a module with a `KIND`, and a `find` that reads `Evidence`."""

from ccbert_hook.findings import looks_like_unfix, missing_companion, similar_bug, undoes_fix
from ccbert_hook.findings.evidence import Evidence
from ccbert_hook.results import Finding

_MODULES = (undoes_fix, looks_like_unfix, similar_bug, missing_companion)  # the surest first
KINDS = [module.KIND for module in _MODULES]


def find(evidence: Evidence) -> list[Finding]:
    """A past commit is held against a place once, and never against the amend that replaces it."""
    found: dict[object, Finding] = {}
    for finding in (finding for module in _MODULES for finding in module.find(evidence)):
        if not (finding.commit and finding.commit == evidence.change.amends):
            place = finding.id if finding.hunk is None else finding.hunk
            found.setdefault((place, finding.commit or finding.kind), finding)
    return list(found.values())
