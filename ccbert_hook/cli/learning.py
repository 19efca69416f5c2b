"""`learn` and `backtest`."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from ccbert_hook.cli.arguments import configured, horizon_option, model_options
from ccbert_hook.errors import CcbertError
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import require_head
from ccbert_hook.history.access import History
from ccbert_hook.pipeline import Assessor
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
    with _indexed(flags, overhaul=True) as (history, head):
        assessor = Assessor(history.settings, history=history)
        fixes, caveat = history.require([head], lambda past: [commit.is_fix for commit in past.commits()])
        print(f"Indexed {count(len(fixes), 'commit')}, with {count(sum(fixes), 'bug fix', 'bug fixes')}.")
        if caveat:
            print(_REMEDIES[caveat])
        if index_only:
            return
        from ccbert_hook.backtest.printing import print_levels
        from ccbert_hook.backtest.replay import Timeline, take_sample
        from ccbert_hook.policy.levels import save_sample

        bundle, sample = assessor.scorer.bundle, take_sample(Timeline(history, head, assessor))
        save_sample(history.repository.state_folder, bundle, sample)
        print_levels(sample, sample.levels(bundle.require_calibration(), history.settings))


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
    from ccbert_hook.backtest.comparison import backtest as run
    from ccbert_hook.backtest.page import backtest_page, examples
    from ccbert_hook.backtest.printing import backtest_json, print_backtest
    from ccbert_hook.backtest.replay import Timeline

    if html and not html.parent.is_dir():
        raise CcbertError(f"{html.parent} is not a folder; give --html a path in one that exists.")
    with _indexed(flags, overhaul=False) as (history, head):
        repository, assessor = history.repository, Assessor(history.settings, history=history)
        bundle, timeline = assessor.scorer.bundle, Timeline(history, head, assessor)
        result = run(timeline, commits, bundle.require_calibration().unfix, history.settings)
        notes = [_REMEDIES[timeline.caveat]] if timeline.caveat else []
        if any(bundle.seen.get(name) for name in _remote_names(repository)):
            notes.append("The model was made with this repository, so these figures flatter it.")
        if (folder := history.settings.model_in_force) and (folder / RECORD).is_file():
            notes.append("The model was adapted; if that was to these commits, the figures flatter it.")
        if format == "json":
            print(backtest_json(bundle.name, result, notes))
        else:
            print_backtest(result, notes)
        if html:
            name = (repository.top or repository.common_dir).resolve().name
            page = backtest_page(name, bundle.name, result, notes, examples(result, timeline))
            html.write_text(page, encoding="utf-8")


@contextmanager
def _indexed(flags: dict[str, Any], overhaul: bool) -> Iterator[tuple[History, str]]:
    with configured(Repository(), **flags) as (repository, settings):
        head = require_head(repository.git)
        with closing(History(repository, settings, [head], may_wait=True, overhaul=overhaul)) as history:
            yield history, head


def _remote_names(repository: Repository) -> list[str]:
    """As owner/name, which is how a bundle lists the repositories that it has seen."""
    return re.findall(r"([\w.+-]+/[\w.+-]+?)(?:\.git)?/? \(fetch\)", "\n".join(repository.git.lines("remote", "-v")))
