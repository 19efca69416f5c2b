"""`dismiss`."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import click

from ccbert_hook.errors import CcbertError
from ccbert_hook.findings import undoes_fix
from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy import dismissals
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import hunk_id
from ccbert_hook.text import printable

_Stored = dict[Path, list[dismissals.Dismissal]]
_COMMITS_SEARCHED, _COMMITS_SEARCHED_FOR_SLIPS = 300, 30


@click.command()
@click.argument("ids", nargs=-1, metavar="ID...")
@click.option("--shared", is_flag=True, help="Write to .ccbert-dismissed, for the whole team.")
@click.option("--reason", default="", metavar="TEXT", help="Why, for whoever reads the file.")
@click.option("--undo", is_flag=True, help="Bring the warning back.")
@click.option("--list", "only_list", is_flag=True, help="List what is dismissed.")
def dismiss(ids: tuple[str, ...], shared: bool, reason: str, undo: bool, only_list: bool) -> None:
    """Silence a warning, by the id that the report gives it."""
    wanted = list(dict.fromkeys(typed.strip().lower() for typed in ids))
    if bool(wanted) == only_list:
        raise click.UsageError("Give either a warning's id, or --list.")
    for typed in wanted:
        if not dismissals.ID.fullmatch(typed):
            raise CcbertError(f"'{typed}' is not a warning's id; copy the 12 characters after `id` in the report.")
    with closing(Repository()) as repository:
        stored = {path: list(dismissals.read_file(path)) for path in dismissals.dismissal_files(repository)}
        if only_list:
            _list(stored)
        elif undo:
            _undo(stored, wanted)
        else:
            _add(repository, stored, wanted, shared, reason)


def _list(stored: _Stored) -> None:
    for where, listed in zip(("private", "shared "), stored.values(), strict=False):
        for one in listed:
            print(printable("  ".join(filter(None, (one.id, where, one.path, one.reason)))))


def _undo(stored: _Stored, wanted: list[str]) -> None:
    if unknown := set(wanted).difference(one.id for listed in stored.values() for one in listed):
        raise CcbertError(f"{min(unknown)} is not dismissed; see `ccbert-hook dismiss --list`.")
    for path, listed in stored.items():
        if any(one.id in wanted for one in listed):
            dismissals.remove(path, set(wanted))
    print(f"Brought back {', '.join(wanted)}.")


def _add(repository: Repository, stored: _Stored, wanted: list[str], shared: bool, reason: str) -> None:
    private, *in_work_tree = stored
    if shared and not in_work_tree:
        raise CcbertError("a bare repository has no files to share; drop --shared, or use a clone.")
    path = in_work_tree[0] if shared else private
    places = _places(repository, set(wanted))
    new = [typed for typed in wanted if all(one.id != typed for one in stored[path])]
    dismissals.add(path, [dismissals.Dismissal(typed, *places.get(typed, ("", 0)), reason) for typed in new])
    for typed in wanted:
        where = f" in {places[typed][0]}" if typed in places else ", though no staged or recent hunk has that id"
        print(printable(f"Dismissed {typed}{where}."))
    if shared:
        print(f"Commit {dismissals.SHARED_NAME} to share it.")


def _places(repository: Repository, wanted: set[str]) -> dict[str, tuple[str, int]]:
    """The path of each warning that can be found, and for a hunk the number of its edited lines."""
    places: dict[str, tuple[str, int]] = {}
    with closing(Pipeline(Settings(), repository)) as pipeline:
        for age, change in enumerate(_recent_changes(repository)):
            for file in (file for part in (change, *change.given_up) for file in part.files):
                for hunk in file.hunks:
                    ids = {hunk_id(file.path, hunk, kind=kind) for kind in ("", undoes_fix.KIND.name)}
                    places |= dict.fromkeys(ids & wanted, (file.path, len(hunk.edited_lines())))
            if len(places) < len(wanted) and age <= _COMMITS_SEARCHED_FOR_SLIPS:
                slips = (candidate.finding for candidate in pipeline.candidates(change))
                places |= {slip.id: (slip.at.path, 0) for slip in slips if slip.id in wanted}
            if len(places) == len(wanted):
                break
    return places


def _recent_changes(repository: Repository) -> Iterator[Change]:
    head = repository.git.find_commit("HEAD")
    commit_ids = repository.git.lines("rev-list", f"--max-count={_COMMITS_SEARCHED}", head, "--") if head else []
    return chain([repository.staged()] if repository.top else [], repository.commits(commit_ids))
