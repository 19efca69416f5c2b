"""`check`, `scan` and `patch`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ccbert_hook.assess.assessment import Assessment, Level
from ccbert_hook.assess.assessor import Assessor
from ccbert_hook.cli.arguments import format_option, model_options, patch_content, together
from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import parse_range
from ccbert_hook.history.access import History
from ccbert_hook.report import text_report
from ccbert_hook.report.progress import with_progress
from ccbert_hook.settings import read_settings

REACHED_FAIL_ON = 1
_PrintText = Callable[[Iterable[Assessment], bool], None]

fail_on_option = click.option(
    "--fail-on", type=click.Choice(["elevated", "high"]), help="Exit 1 when a change reaches this level."
)


@dataclass(frozen=True)
class _Options:
    format: str
    fail_on: str | None
    device: str
    model: Path | None
    no_history: bool
    verbose: bool
    hook: bool = False


_scoring_options = together(
    format_option,
    fail_on_option,
    model_options,
    click.option("--no-history", is_flag=True, help="Use neither the repository's history nor its own levels."),
    click.option("--verbose", is_flag=True, help="List every hunk and every skipped file."),
)


@click.command()
@click.option("--hook", is_flag=True, help="Never block the commit, even on an error, unless --fail-on is given.")
@_scoring_options
def check(**given: Any) -> int:
    """Score what is about to be committed."""
    options = _Options(**given)
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    with closing(Repository()) as repository:
        if start and end:
            return _scan(repository, f"{start}..{end}", False, options)
        change = repository.staged()
        # A gate waits for the index, or the same commit might pass now and fail in a minute.
        with _history(repository, change.parents, options, may_wait=bool(options.fail_on)) as history:
            return _score([change], 1, text_report.print_staged, options, history)


@click.command()
@click.argument("revisions", metavar="RANGE")
@click.option("--squash", is_flag=True, help="Score the range as one change.")
@_scoring_options
def scan(revisions: str, squash: bool, **given: Any) -> int:
    """Score each commit of A..B or A...B, or one revision."""
    with closing(Repository()) as repository:
        return _scan(repository, revisions, squash, _Options(**given))


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@_scoring_options
def patch(files: tuple[str, ...], **given: Any) -> int:
    """Score unified diffs; - is standard input."""
    from ccbert_hook.git.patches import read_patch

    changes = [read_patch(name, patch_content(name)) for name in files]
    return _score(changes, len(changes), text_report.print_patches, _Options(**given))


def _scan(repository: Repository, typed: str, squash: bool, options: _Options) -> int:
    revisions = parse_range(repository.git, typed)
    if squash and revisions.dots:
        change = repository.between(revisions.fork_point(repository.git), revisions.end, subject=typed)
        with _history(repository, change.parents, options) as history:
            return _score([change], 1, text_report.print_commits, options, history)
    commit_ids = revisions.commit_ids(repository.git)
    with _history(repository, revisions.tips, options) as history:
        return _score(repository.commits(commit_ids), len(commit_ids), text_report.print_commits, options, history)


def _history(
    repository: Repository, tips: list[str], options: _Options, may_wait: bool = True
) -> AbstractContextManager[History | None]:
    if options.no_history:
        return nullcontext()
    return closing(History(repository, read_settings(repository.top), tips, may_wait))


def _score(
    changes: Iterable[Change], count: int, print_text: _PrintText, options: _Options, history: History | None = None
) -> int:
    assessor = Assessor(options.model, options.device, history)
    levels: set[Level] = set()

    def assessments() -> Iterator[Assessment]:
        assessed = assessor.assess(changes, count)
        for assessment in assessed if options.hook else with_progress(assessed, count):
            levels.add(assessment.level)
            yield assessment

    if options.format == "json":
        from ccbert_hook.report.json_report import json_report

        print(json_report(assessor.scorer.bundle.name, assessments()))
    else:
        print_text(assessments(), options.verbose)
    if not options.fail_on or not any(level.reaches(Level(options.fail_on)) for level in levels):
        return 0
    if options.hook:
        click.echo(f"ccbert: stopped by --fail-on {options.fail_on}; `git commit --no-verify` overrides.", err=True)
    return REACHED_FAIL_ON
