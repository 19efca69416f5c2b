"""The JSON report."""

import json
from collections.abc import Iterable
from typing import Any

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.results import Assessment, Finding, ScoredHunk
from ccbert_hook.text import valid_unicode

SCHEMA = 1


def json_report(model: str, assessments: Iterable[Assessment]) -> str:
    return json.dumps({"schema": SCHEMA, "model": model, "changes": [_change(one) for one in assessments]}, indent=2)


def _change(assessment: Assessment) -> dict[str, Any]:
    by_hunk: dict[int | None, list[dict[str, Any]]] = {}
    for finding in assessment.findings:
        by_hunk.setdefault(finding.hunk, []).append(_finding(finding))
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
        "hunks": [_hunk(hunk, by_hunk.get(position, [])) for position, hunk in enumerate(assessment.hunks)],
        "findings": by_hunk.get(None, []),
        "skipped": [{"path": valid_unicode(file.path), "reason": file.reason} for file in assessment.skipped],
    }


def _hunk(scored: ScoredHunk, findings: list[dict[str, Any]]) -> dict[str, Any]:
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
        "findings": findings,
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
        "path": next((place["path"] for place in related if place["path"] != at["path"]), None),
        "repair": finding.repair and _repair(finding.repair_path or finding.at.path, finding.repair),
    }


def _repair(path: str, hunk: Hunk) -> dict[str, Any]:
    edited = [index for index, line in enumerate(hunk.lines) if line.origin != CONTEXT] or [0]
    lines = hunk.lines[edited[0] : edited[-1] + 1]
    old, new = ([line.text for line in lines if line.origin != other] for other in (ADDED, REMOVED))
    return {"path": valid_unicode(path), "line": max(hunk.new_start, 1) + edited[0], "old": old, "new": new}
