"""`check`, `scan` and `patch`."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any

import click

from ccbert_hook.cli.arguments import configured, fail_on_option, model_options, patch_content, together
from ccbert_hook.cli.reporting import FORMATS, Output, PrintText, report
from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Change
from ccbert_hook.git.classify import SOURCE
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import Push, parse_range, push_from_framework, push_from_git
from ccbert_hook.history.access import History
from ccbert_hook.pipeline import Assessor
from ccbert_hook.policy.settings import NEVER, Settings
from ccbert_hook.report import text_report

_MAX_PUSHED_COMMITS = 100  # a first push may hold years of them
_MAX_COMMITS_READ_AHEAD = 30  # they are all held in memory

_scoring_options = together(
    click.option("--format", type=click.Choice(FORMATS), default="text", show_default=True),
    fail_on_option,
    model_options,
    click.option("--no-history", is_flag=True, help="Use neither the repository's history nor its own levels."),
    click.option("--verbose", is_flag=True, help="List every hunk and every skipped file."),
)


@click.command()
@click.option("--hook", is_flag=True, help="Never block, even on an error, unless --fail-on or its setting is given.")
@click.option("--push", is_flag=True, help="Score the push that git describes on standard input.")
@_scoring_options
def check(hook: bool, push: bool, format: str, verbose: bool, no_history: bool, **flags: Any) -> int:
    """Score what is about to be committed."""
    if hook and "ccbert" in os.environ.get("SKIP", "").replace(",", " ").split():
        click.echo("ccbert: skipped, as SKIP asks", err=True)
        return 0
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    pushed = push_from_git(os.fsdecode(sys.stdin.buffer.read())) if push else push_from_framework()
    with configured(Repository(), **flags) as (repository, settings):
        run = _Run(repository, settings, Output(format, verbose, hook), no_history)
        if pushed:
            return run.push(pushed)
        return run.scan(f"{start}..{end}", squash=False) if start and end else run.staged()


@click.command()
@click.argument("revisions", metavar="RANGE")
@click.option("--squash", is_flag=True, help="Score the range as one change.")
@_scoring_options
def scan(revisions: str, squash: bool, format: str, verbose: bool, no_history: bool, **flags: Any) -> int:
    """Score each commit of A..B or A...B, or one revision."""
    with configured(Repository(), **flags) as (repository, settings):
        return _Run(repository, settings, Output(format, verbose), no_history).scan(revisions, squash)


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
        assessor = Assessor(settings, repository)
        return report(assessor, changes, len(changes), text_report.print_patches, Output(format, verbose))


class _Run:
    def __init__(self, repository: Repository, settings: Settings, output: Output, no_history: bool) -> None:
        self._repository = repository
        self._settings = settings
        self._output = output
        self._no_history = no_history
        self._is_gate = settings.fail_on != NEVER

    def staged(self) -> int:
        listed = self._repository.staged_entries()
        read = partial(self._repository.read_staged, listed)
        # A gate waits for the index, or the same commit might pass now and fail in a minute.
        with self._history(listed.parents, self._is_gate) as history:
            assessor = Assessor(self._settings, self._repository, history)
            change = assessor.read_while_loading(read) if self._repository.names_source(listed) else read()
            return report(assessor, [change], 1, text_report.print_staged, self._output)

    def scan(self, typed: str, squash: bool) -> int:
        repository = self._repository
        revisions = parse_range(repository.git, typed)
        if squash and revisions.dots:
            change = repository.between(revisions.fork_point(repository.git), revisions.end, subject=typed)
            return self._score([change], 1, change.parents, True, text_report.print_commits)
        commit_ids = revisions.commit_ids(repository.git)
        changes: Iterable[Change] = repository.commits(commit_ids)
        with self._history(revisions.tips, may_wait=True) as history:
            assessor = Assessor(self._settings, repository, history)
            if 0 < len(commit_ids) <= _MAX_COMMITS_READ_AHEAD:
                changes = assessor.read_while_loading(partial(list, changes))
            return report(assessor, changes, len(commit_ids), text_report.print_commits, self._output)

    def push(self, pushed: Push) -> int:
        tips, commit_ids = pushed.tips_and_commits(self._repository.git)
        if len(commit_ids) > _MAX_PUSHED_COMMITS and not self._is_gate:
            click.echo(f"ccbert: scoring the newest {_MAX_PUSHED_COMMITS} of {len(commit_ids):,} commits", err=True)
            commit_ids = commit_ids[:_MAX_PUSHED_COMMITS]
        changes = self._repository.commits(commit_ids)
        return self._score(changes, len(commit_ids), tips, self._is_gate, text_report.print_pushed)

    def _score(
        self, changes: Iterable[Change], count: int, tips: list[str], may_wait: bool, print_text: PrintText
    ) -> int:
        with self._history(tips, may_wait) as history:
            assessor = Assessor(self._settings, self._repository, history)
            return report(assessor, changes, count, print_text, self._output)

    def _history(self, tips: list[str], may_wait: bool) -> AbstractContextManager[History | None]:
        return nullcontext() if self._no_history else closing(History(self._repository, self._settings, tips, may_wait))
