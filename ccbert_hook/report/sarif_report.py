"""The SARIF 2.1.0 report."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from ccbert_hook.report import wording
from ccbert_hook.results import Assessment, Kind, Level, ScoredHunk
from ccbert_hook.text import printable, valid_unicode

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RISK = "risky-change"
_RULES = {
    _RISK: "A change that is likelier than most to need a bug fix.",
    Kind.UNDOES_FIX: "An edit that takes out what a fix put in, or puts back what it took out.",
    Kind.LOOKS_LIKE_UNFIX: "An edit that reads like a bug fix run backwards.",
    Kind.SIMILAR_BUG: "Code like that which a fix once corrected.",
    Kind.MISSING_COMPANION: "A file that almost always changes with this one did not.",
}
_HUNKS_OF_A_RISKY_CHANGE = 3
# In a message, brackets make links and braces make placeholders.
_PLAIN = str.maketrans({"[": r"\[", "]": r"\]", "\\": "\\\\", "{": "{{", "}": "}}"})


def sarif_report(model: str, assessments: Iterable[Assessment]) -> str:
    results: list[dict[str, Any]] = []
    notes: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for assessment in assessments:
        notes.update(dict.fromkeys(wording.caveats(assessment)))
        for rule, warning_id, hunk, text in _warnings(assessment):
            repeats[key := f"{warning_id}:{rule}"] += 1
            results.append(_result(assessment, rule, hunk, f"{text} (id {warning_id})", f"{key}:{repeats[key]}"))
    rules = [
        {"id": rule, **{part: {"text": text} for part in ("shortDescription", "fullDescription", "help")}}
        for rule, text in _RULES.items()
    ]
    notifications = [{"level": "warning", "message": _message(note)} for note in notes]
    run = {
        "tool": {"driver": {"name": "ccbert-hook", "version": version("ccbert-hook"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {"model": model},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _warnings(assessment: Assessment) -> Iterator[tuple[str, str, ScoredHunk, str]]:
    for place, hunk in enumerate(assessment.worth_showing):
        advice = " ".join(filter(None, (wording.context(hunk), f"Check {wording.what_to_check(hunk)}")))
        if hunk.findings:
            yield hunk.findings[0].kind, hunk.id, hunk, f"{wording.why(hunk)} {advice}"
        elif place < _HUNKS_OF_A_RISKY_CHANGE:
            verdict = f"{assessment.level.title()} risk: {wording.warning_verdict(assessment)}."
            parts = (verdict, wording.standing_note(assessment), wording.why(hunk), advice)
            yield _RISK, hunk.id, hunk, " ".join(filter(None, parts))
    for finding in assessment.findings:
        hunk = next(hunk for hunk in assessment.hunks if hunk.path == finding.edited_path)
        yield finding.kind, finding.id, hunk, finding.message


def _result(assessment: Assessment, rule: str, hunk: ScoredHunk, text: str, fingerprint: str) -> dict[str, Any]:
    # A line removed from the very end of a file has no line after it to point at.
    line = max(min(hunk.line, hunk.hunk.new_start + hunk.hunk.new_lines - 1), 1)
    place = {"uri": quote(os.fsencode(hunk.path).lstrip(b"/")), "uriBaseId": "%SRCROOT%"}
    return {
        "ruleId": rule,
        "ruleIndex": list(_RULES).index(rule),
        # Never `error`, which would fail a pull request that nobody asked to gate.
        "level": "warning" if assessment.level.reaches(Level.ELEVATED) else "note",
        "message": _message(text),
        "locations": [{"physicalLocation": {"artifactLocation": place, "region": {"startLine": line}}}],
        "partialFingerprints": {"ccbertContent/v1": fingerprint},
        "properties": {"change": valid_unicode(assessment.id), "level": assessment.level, "risk": assessment.risk},
    }


def _message(text: str) -> dict[str, str]:
    return {"text": printable(text).translate(_PLAIN)}
