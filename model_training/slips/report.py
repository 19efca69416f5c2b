"""The figures of `slips measure`: slips named and false alarms, by method, kind and language."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ccbert_hook.git.classify import language_of
from model_training.outputs import markdown_table, write_json
from model_training.slips.measuring import HOOK, LONGEST_LINE, PROPOSERS, RULES, CaseResult, CommitResult

_LARGEST = f"{LONGEST_LINE} of the largest commits"
_METHODS = (HOOK, RULES, _LARGEST, LONGEST_LINE, PROPOSERS)
_SIZEABLE_LINES = 10


def write_report(cases: Sequence[CaseResult], commits: Sequence[CommitResult], out: Path) -> str:
    _add_largest(cases, commits)
    sizeable = [one for one in commits if one.lines_added >= _SIZEABLE_LINES]
    rows: dict[str, Sequence[set[str]]] = {
        "slips named": [one.named_by for one in cases],
        **_grouped(cases, lambda one: one.case.kind),
        **_grouped(cases, lambda one: language_of(one.case.path, b"") or "other"),
        "real commits with a finding": [one.flagged_by for one in commits],
        f"those of {_SIZEABLE_LINES} or more added lines": [one.flagged_by for one in sizeable],
        **{
            repo: [one.flagged_by for one in commits if one.repo == repo]
            for repo in sorted({one.repo for one in commits})
        },
    }
    figures = {
        name: {"of": len(its), **{one: sum(one in by for by in its) for one in _METHODS}}
        for name, its in rows.items()
        if its
    }
    kinds = Counter(kind for one in commits for kind in {finding.kind.name for finding in one.findings})
    out.mkdir(parents=True, exist_ok=True)
    write_json(out / "figures.json", {"figures": figures, "commits_by_kind_of_finding": kinds})
    _write_lines(out / "slips.jsonl", [one.case._asdict() | {"named": HOOK in one.named_by} for one in cases])
    findings = [
        {"repo": one.repo, "commit": one.commit, "kind": its.kind.name, **its.at._asdict(), "message": its.message}
        for one in commits
        for its in one.findings
    ]
    _write_lines(out / "findings.jsonl", findings)
    table = [
        [name, f"{its['of']:,}", *(f"{its[one] / its['of']:.1%}" for one in _METHODS)] for name, its in figures.items()
    ]
    return markdown_table([["", "of", *_METHODS], *table])


def _add_largest(cases: Sequence[CaseResult], commits: Sequence[CommitResult]) -> None:
    """The baseline of lines added, which flags as many real commits as the hook does."""
    sizes = sorted((one.lines_added for one in commits), reverse=True)
    least = sizes[min(sum(HOOK in one.flagged_by for one in commits), len(sizes) - 1)] if sizes else 0
    for methods, size in (
        *((one.named_by, one.lines_added) for one in cases),
        *((one.flagged_by, one.lines_added) for one in commits),
    ):
        if LONGEST_LINE in methods and size > least:
            methods.add(_LARGEST)


def _grouped(cases: Sequence[CaseResult], key: Callable[[CaseResult], str]) -> dict[str, list[set[str]]]:
    return {name: [one.named_by for one in cases if key(one) == name] for name in sorted(set(map(key, cases)))}


def _write_lines(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
