"""`learn` and `backtest`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from ccbert_hook.backtest import comparison
from ccbert_hook.backtest.page import backtest_page
from ccbert_hook.backtest.replay import Replay
from ccbert_hook.backtest.wording import backtest_json, print_backtest, print_levels
from ccbert_hook.cli.arguments import configured, horizon_option, model_options
from ccbert_hook.errors import CcbertError
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import require_head
from ccbert_hook.history import Need
from ccbert_hook.history.access import History
from ccbert_hook.model.lineage import recognised_clone
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy.adapted import RECORD
from ccbert_hook.text import count

_REMEDIES = {
    "shallow clone": "This is a shallow clone, so older history is missing; `git fetch --unshallow` brings it.",
    "partial clone": "This partial clone lacks some old content, so fixes to it are not known. Nothing was fetched.",
}


@click.command()
@click.option("--index-only", is_flag=True, help="Leave the levels as they are.")
@horizon_option
@model_options
def learn(index_only: bool, **flags: Any) -> None:
    """Index this repository's history, and set its levels."""
    with _indexed(flags, Need.OVERHAULED) as (pipeline, repository, history, head):
        commits, caveat = history.commits()
        fixes = count(sum(commit.is_fix for commit in commits), "bug fix", "bug fixes")
        print(f"Indexed {count(len(commits), 'commit')}, with {fixes}.")
        if caveat:
            print(_REMEDIES[caveat])
        if not index_only:
            pipeline.finds_slips = False  # levels are of risk alone
            replay = Replay(pipeline, repository, history, head)
            sample = replay.known_at([head]).sample(replay.risks)
            sample.save(repository.state_folder, pipeline.scorer.bundle)
            print_levels(sample, sample.levels(pipeline.settings))


@click.command()
@click.option(
    "--commits", type=click.IntRange(1), default=3000, show_default=True, help="How many labelled commits to test."
)
@horizon_option
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    is_flag=False,
    flag_value="backtest.html",
    help="Also write a page with curves and example warnings.  [default name: backtest.html]",
)
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@model_options
def backtest(commits: int, html: Path | None, format: str, **flags: Any) -> None:
    """Replay history, and say how good the warnings would have been."""
    if html and not html.parent.is_dir():
        raise CcbertError(f"{html.parent} is not a folder; give --html a path in one that exists.")
    with _indexed(flags, Need.CURRENT) as (pipeline, repository, history, head):
        replay = Replay(pipeline, repository, history, head)
        bundle, result = pipeline.scorer.bundle, comparison.backtest(replay, commits, pipeline.settings)
        notes = [_REMEDIES[replay.caveat]] if replay.caveat else []
        if recognised_clone(bundle, repository.git):
            notes.append("The model was made with this repository, so these figures flatter it.")
        elif (folder := pipeline.settings.model_in_force) and (folder / RECORD).is_file():
            notes.append("The model was adapted; if that was to these commits, the figures flatter it.")
        if format == "json":
            print(backtest_json(bundle.name, result, notes))
        else:
            print_backtest(result, notes)
        if html:
            name = (repository.top or repository.common_dir).resolve().name
            page = backtest_page(name, bundle.name, result, notes, replay)
            html.write_text(page, encoding="utf-8")


@contextmanager
def _indexed(flags: dict[str, Any], need: Need) -> Iterator[tuple[Pipeline, Repository, History, str]]:
    with configured(Repository(), **flags) as (repository, settings):
        head = require_head(repository.git)
        with closing(Pipeline(settings, repository, [head], need)) as pipeline:
            assert pipeline.history
            yield pipeline, repository, pipeline.history, head
