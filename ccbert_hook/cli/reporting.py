"""Prints a scoring command's report, and gives its exit code."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import click

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Change, Skipped
from ccbert_hook.pipeline import Assessor
from ccbert_hook.policy.settings import NEVER
from ccbert_hook.progress import with_progress
from ccbert_hook.report import wording
from ccbert_hook.results import Assessment, Level

FORMATS = ("text", "json", "sarif", "markdown")
REACHED_FAIL_ON = 1
PrintText = Callable[[Iterable[Assessment], bool], None]
_OVERRIDE = "SKIP=ccbert or --no-verify overrides"


class Output(NamedTuple):
    format: str
    verbose: bool
    hook: bool = False


def report(assessor: Assessor, changes: Iterable[Change], count: int, print_text: PrintText, output: Output) -> int:
    levels: set[Level] = set()
    unread: list[Skipped] = []

    def assessments() -> Iterator[Assessment]:
        assessed = assessor.assess(changes, count)
        for assessment in assessed if output.hook else with_progress(assessed, count):
            levels.add(assessment.level)
            unread.extend(file for file in assessment.skipped if file.reason in wording.UNREAD)
            yield assessment

    if output.format == "text":
        print_text(assessments(), output.verbose)
    else:
        print(_document(output.format, assessor, assessments()))
    fail_on = assessor.settings.fail_on
    if fail_on != NEVER and any(level.reaches(Level(fail_on)) for level in levels):
        if output.hook:
            click.echo(f"ccbert: stopped, as fail_on is {fail_on}; {_OVERRIDE}.", err=True)
        return REACHED_FAIL_ON
    if fail_on != NEVER and unread:
        what = f"fail_on cannot pass {unread[0].path}, which was not scored ({wording.UNREAD[unread[0].reason]})"
        raise CcbertError(f"{what}; {_OVERRIDE}." if output.hook else f"{what}.")
    return 0


def _document(format: str, assessor: Assessor, assessments: Iterable[Assessment]) -> str:
    if format == "json":
        from ccbert_hook.report.json_report import json_report

        return json_report(assessor.scorer.bundle.name, assessments)
    if format == "sarif":
        from ccbert_hook.report.sarif_report import sarif_report

        return sarif_report(assessor.scorer.bundle.name, assessments)
    from ccbert_hook.report.markdown_report import markdown_report

    return markdown_report(assessments)
