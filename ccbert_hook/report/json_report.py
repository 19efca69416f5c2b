"""The JSON report."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from ccbert_hook.assess.assessment import Assessment, ScoredHunk
from ccbert_hook.report.printable import valid_unicode

SCHEMA = 1


def json_report(model: str, assessments: Iterable[Assessment]) -> str:
    return json.dumps({"schema": SCHEMA, "model": model, "changes": [_change(one) for one in assessments]}, indent=2)


def _change(assessment: Assessment) -> dict[str, Any]:
    return {
        "id": valid_unicode(assessment.id),
        "subject": assessment.subject,
        "risk": assessment.risk,
        "level": assessment.level,
        "history": False,
        "hunks": [_hunk(hunk) for hunk in assessment.hunks],
        "findings": [],
        "skipped": [{"path": valid_unicode(file.path), "reason": file.reason} for file in assessment.skipped],
    }


def _hunk(scored: ScoredHunk) -> dict[str, Any]:
    return {
        "id": scored.id,
        "path": valid_unicode(scored.path),
        "start": scored.hunk.new_start,
        "lines": scored.hunk.new_lines,
        "line": scored.line,
        "risk": scored.risk,
        "unfix": scored.unfix,
        "findings": [asdict(finding) for finding in scored.findings],
    }
