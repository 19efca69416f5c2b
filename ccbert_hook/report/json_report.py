"""The JSON report."""

import json
from collections.abc import Iterable
from typing import Any

from ccbert_hook.results import Assessment, Finding, ScoredHunk
from ccbert_hook.text import valid_unicode

SCHEMA = 1


def json_report(model: str, assessments: Iterable[Assessment]) -> str:
    return json.dumps({"schema": SCHEMA, "model": model, "changes": [_change(one) for one in assessments]}, indent=2)


def _change(assessment: Assessment) -> dict[str, Any]:
    return {
        "id": valid_unicode(assessment.id),
        "subject": assessment.subject,
        "risk": assessment.risk,
        "level": assessment.level,
        "risk_level": assessment.risk_level,
        "rate": assessment.rate and assessment.rate._asdict(),
        "history": assessment.history,
        "risk_reads_history": assessment.risk_reads_history,
        "history_caveat": valid_unicode(assessment.history_caveat) or None,
        "hunks": [_hunk(hunk) for hunk in assessment.hunks],
        "findings": list(map(_finding, assessment.findings_outside_hunks)),
        "skipped": [{"path": valid_unicode(file.path), "reason": file.reason} for file in assessment.skipped],
    }


def _hunk(scored: ScoredHunk) -> dict[str, Any]:
    return {
        "id": scored.id,
        "path": valid_unicode(scored.path),
        "start": scored.hunk.new_start,
        "lines": scored.hunk.new_lines,
        "line": scored.line,
        "suspects": [{"line": line, "share": share} for line, share in scored.suspects.items()],
        "risk": scored.risk,
        "unfix": scored.unfix,
        "dismissed": scored.dismissed_share == 1,
        "findings": list(map(_finding, scored.findings)),
        "recent_fixes": [fix._asdict() for fix in scored.recent_fixes],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    at, *related = ({"path": valid_unicode(path), "line": line} for path, line in (finding.at, *finding.related))
    return {
        "id": finding.id,
        "kind": finding.kind.name,
        "at": at,
        "related": related,
        "message": valid_unicode(finding.message),
        "commit": finding.commit,
        "subject": finding.subject,
        "path": finding.path and valid_unicode(finding.path),
    }
