"""`check`, `scan` and `patch`."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any, NamedTuple

import click

from ccbert_hook.cli.arguments import configured, fail_on_option, model_options, patch_content, together
from ccbert_hook.errors import REACHED_FAIL_ON, CcbertError
from ccbert_hook.git.change import Change
from ccbert_hook.git.classify import SOURCE
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import Push, parse_range, push_from_framework, push_from_git
from ccbert_hook.history import Need
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy.gates import Gate
from ccbert_hook.policy.settings import Settings
from ccbert_hook.progress import with_progress
from ccbert_hook.report import text_report
from ccbert_hook.results import Assessment

_MAX_PUSHED_COMMITS = 100  # a first push may hold years of them
_MAX_COMMITS_READ_AHEAD = 30  # they are all held in memory
_OVERRIDE = "SKIP=ccbert or --no-verify overrides"
_PrintText = Callable[[Iterable[Assessment], bool], None]

_scoring_options = together(
    click.option(
        "--format", type=click.Choice(["text", "json", "sarif", "markdown"]), default="text", show_default=True
    ),
    fail_on_option,
    model_options,
    click.option("--no-history", is_flag=True, help="Use neither the repository's history nor its own levels."),
    click.option("--verbose", is_flag=True, help="List every hunk, finding and skipped file."),
)


@click.command()
@click.option("--hook", is_flag=True, help="Never block, even on an error, unless --fail-on or its setting is given.")
@click.option("--push", is_flag=True, help="Score the push that git describes on standard input.")
@_scoring_options
def check(hook: bool, push: bool, format: str, verbose: bool, no_history: bool, **flags: Any) -> int:
    """Score what is about to be committed."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    pushed = push_from_git(os.fsdecode(sys.stdin.buffer.read())) if push else push_from_framework()
    with configured(Repository(), **flags) as (repository, settings):
        run = _Run(repository, settings, format, verbose, no_history, hook)
        if pushed:
            return _push(run, repository, pushed)
        if start and end:
            return _scan(run, repository, f"{start}..{end}", squash=False)
        listed = repository.staged_entries()
        with run.pipeline(listed.parents, Need.IF_READY) as pipeline:
            has_source = repository.names_source(listed)
            changes = pipeline.read(lambda: [repository.read(listed)]) if has_source else [repository.read(listed)]
            return run.report(pipeline, changes, 1, text_report.print_staged)


@click.command()
@click.argument("revisions", metavar="RANGE")
@click.option("--squash", is_flag=True, help="Score the range as one change.")
@_scoring_options
def scan(revisions: str, squash: bool, format: str, verbose: bool, no_history: bool, **flags: Any) -> int:
    """Score each commit of A..B or A...B, or one revision."""
    with configured(Repository(), **flags) as (repository, settings):
        return _scan(_Run(repository, settings, format, verbose, no_history), repository, revisions, squash)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@_scoring_options
def patch(files: tuple[str, ...], format: str, verbose: bool, no_history: bool, **flags: Any) -> int:
    """Score unified diffs; - is standard input."""
    from ccbert_hook.git.patches import read_patch

    found: AbstractContextManager[tuple[Repository | None, Settings]]
    try:
        found = configured(Repository(), **flags)
    except CcbertError:
        found = nullcontext((None, Settings().with_flags(**flags)))
    with found as (repository, settings):
        changes = [read_patch(name, patch_content(name), repository.scope if repository else SOURCE) for name in files]
        run = _Run(repository, settings, format, verbose, no_history=True)
        return run.report(Pipeline(settings, repository), changes, len(changes), text_report.print_patches)


class _Run(NamedTuple):
    repository: Repository | None
    settings: Settings
    format: str
    verbose: bool
    no_history: bool
    hook: bool = False

    def pipeline(self, tips: Sequence[str], need: Need) -> "closing[Pipeline]":
        may_wait = self.settings.is_gate or need is not Need.IF_READY
        need = Need.NONE if self.no_history else Need.GATE if self.settings.is_gate else need
        return closing(Pipeline(self.settings, self.repository, tips, need, may_wait))

    def report(self, pipeline: Pipeline, changes: Iterable[Change], count: int, print_text: _PrintText) -> int:
        gate, assessed = Gate(self.settings.fail_on), pipeline.assess(changes, count)
        assessments = map(gate.see, assessed if self.hook else with_progress(assessed, count))
        if self.format == "text":
            print_text(assessments, self.verbose)
        else:
            print(_document(self.format, pipeline, assessments))
        if gate.is_reached and self.hook:
            click.echo(f"ccbert: stopped, as fail_on is {gate.fail_on}; {_OVERRIDE}.", err=True)
        if gate.unchecked and not gate.is_reached:
            raise CcbertError(f"fail_on cannot pass {gate.unchecked}{f'; {_OVERRIDE}' * self.hook}.")
        return REACHED_FAIL_ON if gate.is_reached else 0


def _scan(run: _Run, repository: Repository, typed: str, squash: bool) -> int:
    revisions = parse_range(repository, typed)
    if squash and revisions.dots:
        change = repository.between(revisions.fork_point(repository), revisions.end, subject=typed)
        with run.pipeline(change.parents, Need.CURRENT) as pipeline:
            return run.report(pipeline, [change], 1, text_report.print_commits)
    with run.pipeline(revisions.tips, Need.CURRENT) as pipeline:
        commit_ids = revisions.commit_ids(repository.git)
        return run.report(pipeline, _read(pipeline, repository, commit_ids), len(commit_ids), text_report.print_commits)


def _push(run: _Run, repository: Repository, pushed: Push) -> int:
    tips, commit_ids = pushed.tips_and_commits(repository.git)
    if len(commit_ids) > _MAX_PUSHED_COMMITS and not run.settings.is_gate:
        click.echo(f"ccbert: scoring the newest {_MAX_PUSHED_COMMITS} of {len(commit_ids):,} commits", err=True)
        commit_ids = commit_ids[:_MAX_PUSHED_COMMITS]
    with run.pipeline(tips, Need.IF_READY) as pipeline:
        print_text = partial(text_report.print_commits, is_push=True)
        return run.report(pipeline, _read(pipeline, repository, commit_ids), len(commit_ids), print_text)


def _read(pipeline: Pipeline, repository: Repository, commit_ids: Sequence[str]) -> Iterable[Change]:
    changes = repository.commits(commit_ids)
    return pipeline.read(partial(list, changes)) if 0 < len(commit_ids) <= _MAX_COMMITS_READ_AHEAD else changes


def _document(format: str, pipeline: Pipeline, assessments: Iterable[Assessment]) -> str:
    if format == "json":
        from ccbert_hook.report.json_report import json_report

        return json_report(pipeline.scorer.bundle.name, assessments)
    if format == "sarif":
        from ccbert_hook.report.sarif_report import sarif_report

        return sarif_report(pipeline.scorer.bundle.name, assessments)
    from ccbert_hook.report.markdown_report import markdown_report

    return markdown_report(assessments)
