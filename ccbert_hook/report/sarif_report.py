"""The SARIF 2.1.0 report."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple
from urllib.parse import quote

from ccbert_hook.findings.kinds import KINDS
from ccbert_hook.report import wording
from ccbert_hook.results import Assessment, Place, place_in
from ccbert_hook.text import printable, valid_unicode

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RISK = "risky-change"
_RULES = {_RISK: "A change that is likelier than most to need a bug fix."} | {
    one.name: one.description for one in KINDS
}
_HUNKS_OF_A_RISKY_CHANGE = 3
# In a message, brackets make links and braces make placeholders.
_PLAIN = str.maketrans({"[": r"\[", "]": r"\]", "\\": "\\\\", "{": "{{", "}": "}}"})


class _Result(NamedTuple):
    rule: str
    id: str
    at: Place
    related: Sequence[Place]
    sentences: Sequence[str]


def sarif_report(model: str, assessments: Iterable[Assessment]) -> str:
    results: list[dict[str, Any]] = []
    changes = []
    notes: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for assessment in assessments:
        notes.update(dict.fromkeys(wording.caveats(assessment)))
        changes.append(
            change := {"change": valid_unicode(assessment.id), "level": assessment.level, "risk": assessment.risk}
        )
        for warning in _warnings(assessment):
            repeats[key := f"{warning.id}:{warning.rule}"] += 1
            results.append(_result(warning, f"{key}:{repeats[key]}") | {"properties": change})
    rules = [
        {"id": rule, **{part: {"text": text} for part in ("shortDescription", "fullDescription", "help")}}
        for rule, text in _RULES.items()
    ]
    notifications = [{"level": "warning", "message": _message(note)} for note in notes]
    run = {
        "tool": {"driver": {"name": "ccbert-hook", "version": version("ccbert-hook"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {"model": model, "changes": changes},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _warnings(assessment: Assessment) -> Iterator[_Result]:
    for rank, hunk in enumerate(assessment.worth_showing):
        advice = wording.context(hunk), f"Check {wording.what_to_check(hunk)}"
        for finding in hunk.findings:
            yield _Result(finding.kind.name, hunk.id, finding.at, finding.related, (finding.message, *advice))
        if not hunk.findings and rank < _HUNKS_OF_A_RISKY_CHANGE:
            verdict = ": ".join(wording.warning_verdict(assessment)).capitalize()
            sentences = (f"{verdict}.", wording.rate_note(assessment), wording.why(hunk), *advice)
            yield _Result(_RISK, hunk.id, place_in(hunk.path, hunk.hunk, hunk.focus), (), sentences)
    for finding in assessment.findings_alone:
        said = finding.message, wording.repair(finding)
        yield _Result(finding.kind.name, finding.id, finding.at, finding.related, said)


def _result(warning: _Result, fingerprint: str) -> dict[str, Any]:
    return {
        "ruleId": warning.rule,
        "ruleIndex": list(_RULES).index(warning.rule),
        "level": "warning",  # never `error`, which would fail a pull request that nobody asked to gate
        "message": _message(" ".join([*filter(None, warning.sentences), f"(id {warning.id})"])),
        "locations": [_location(warning.at)],
        "relatedLocations": [_location(place) for place in dict.fromkeys(warning.related)],
        "partialFingerprints": {"ccbertContent/v1": fingerprint},
    }


def _location(place: Place) -> dict[str, Any]:
    file = {"uri": quote(os.fsencode(place.path).lstrip(b"/")), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": place.line}}}


def _message(text: str) -> dict[str, str]:
    return {"text": printable(text).translate(_PLAIN)}
