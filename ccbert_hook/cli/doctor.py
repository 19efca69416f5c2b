"""`doctor`: what is installed, indexed and in force. Looking changes none of it."""

import os
import platform
import re
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version

import click

from ccbert_hook.cli.commands import explained
from ccbert_hook.cli.installing import STAGES, HookSlot, shim_settings
from ccbert_hook.errors import COULD_NOT_RUN, CcbertError
from ccbert_hook.git.change import Change, FileChange
from ccbert_hook.git.classify import chosen_scope
from ccbert_hook.git.hunks import diff
from ccbert_hook.git.listing import unknown_commits
from ccbert_hook.git.process import Git
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.database import FAULTS, is_damage
from ccbert_hook.history.index_file import IndexFile
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.devices import cuda_is_available
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy import dismissals
from ccbert_hook.policy.adapted import settings_in_force
from ccbert_hook.policy.levels import Levels, learnt_levels
from ccbert_hook.policy.settings import Settings, settings_file
from ccbert_hook.text import count, printable


@click.command()
def doctor() -> int:
    """Say what is installed, indexed and in force."""
    _row("program", lambda: f"ccbert-hook {version('ccbert-hook')}, Python {platform.python_version()}")
    are_well = [_row("git", lambda: Git().version)]
    try:
        repository = Repository()
    except CcbertError as error:
        _row("repository", str, error)
        return 0 if all(are_well + _model_rows(Settings())) else COULD_NOT_RUN
    are_well += [_row(stage, _hook, repository, stage) for stage in STAGES]
    are_well.append(_row("settings", _settings, repository))
    settings = settings_in_force(repository.top, repository.state_folder) if are_well[-1] else Settings()
    are_well += _model_rows(settings)
    are_well += [
        _row(topic, find, repository, settings) for topic, find in (("history", _history), ("levels", _levels))
    ]
    return 0 if _row("dismissed", _dismissed, repository) and all(are_well) else COULD_NOT_RUN


def _row(topic: str, find: Callable[..., str], *args: object) -> bool:
    """Prints what it finds, and says whether that was well."""
    try:
        text, is_well = find(*args), True
    except Exception as error:
        text, is_well = f"PROBLEM: {explained(error)}", False
    print(f"{topic:<11} {printable(text)}")
    return is_well


def _hook(repository: Repository, stage: str) -> str:
    slot, top = HookSlot(repository, stage), repository.top
    for hook in slot.ours:
        baked = shim_settings(hook)
        if not os.access(hook, os.X_OK) or not os.access(baked.get("python", ""), os.X_OK):
            raise CcbertError(f"{hook} cannot run; run `ccbert-hook install -t {stage}` again.")
        return f"installed as {hook}" + (f", with --fail-on {baked['fail_on']}" if baked.get("fail_on") else "")
    hook_id = r"\bid\W+ccbert" + ("-push" if stage == "pre-push" else "(-gpu)?") + r"(?![\w-])"
    command = r"ccbert-hook check.*--push" if stage == "pre-push" else r"ccbert-hook check(?!.*--push)"
    for name, pattern, is_set_up, remedy in (
        (".pre-commit-config.yaml", hook_id, slot.is_frameworks, f"pre-commit install -t {stage}"),
        (f".husky/{stage}", command, slot.manager == "husky", "npx husky"),
        ("lefthook.yml", command, slot.manager == "lefthook", "lefthook install"),
    ):
        listing = (top / name).read_text("utf-8", "replace") if top and (top / name).is_file() else ""
        if re.search(rf"(?m)^[^#\n]*{pattern}", listing):
            if not is_set_up:
                raise CcbertError(f"{name} lists it, but git does not run that; run `{remedy}`.")
            return f"run from {name}"
    return f"not installed; `ccbert-hook install -t {stage}` adds it"


def _settings(repository: Repository) -> str:
    settings, source = settings_in_force(repository.top, repository.state_folder), settings_file(repository.top)
    chosen_scope(settings.include, settings.exclude)
    in_force = ", ".join(f"{key} = {value}" for key, value in settings._asdict().items() if value or value == 0)
    return f"{source.name if source else 'the defaults'}: {in_force}"


def _model_rows(settings: Settings) -> list[bool]:
    folder = settings.model_in_force
    return [
        _row("model", lambda: f"{load_bundle(folder).name}, from {folder or 'the package'}"),
        _row("device", lambda: f"{settings.device}; CUDA is {'available' if cuda_is_available() else 'not available'}"),
        _row("scoring", _scoring, settings),
    ]


def _scoring(settings: Settings) -> str:
    change = Change("", files=[FileChange("a.py", "Python", diff(b"total = 0\n", b"total = sum(prices)\n"))])
    (assessment,) = Pipeline(settings).assess([change], 1)
    return f"works; a one-line change has a risk of {assessment.risk:.1%}"


def _history(repository: Repository, settings: Settings) -> str:
    file = IndexFile(repository, settings.fix_pattern)
    if file.failure:
        raise CcbertError(file.failure)
    if barred := [path for path in (file.path.parent, file.path) if path.exists() and not os.access(path, os.W_OK)]:
        raise CcbertError(f"{barred[0]} cannot be written, so only a gate reads new commits; mend its permissions.")
    if not (head := repository.git.find_commit("HEAD")):
        return "no commits yet"
    try:
        if not (index := file.open()):
            return "not indexed; the next commit, scan or `learn` does that"
        with closing(index):
            new, boundary = unknown_commits(repository.git, [head], index)
            indexed = len(list(index.past(boundary).commits()))
    except FAULTS as fault:
        if not is_damage(fault):
            raise CcbertError(f"{file.path} cannot be read ({fault}); free it, or delete it.") from None
        return f"{file.path} is damaged, and is rebuilt when next needed"
    return f"{count(indexed, 'commit')} indexed in {file.path}" + (f", {len(new):,} to go" if new else "")


def _levels(repository: Repository, settings: Settings) -> str:
    bundle = load_bundle(settings.model_in_force)
    levels = learnt_levels(repository.state_folder, bundle, settings) or Levels.shipped(bundle.require_calibration())
    starts = (("high", levels.high), ("elevated", levels.elevated))
    source = "this repository's, from `learn`" if levels.riskiest_percent else "the model's, until `learn` is run"
    return f"{source}: {', '.join(f'{name} from risk {start:.1%}' for name, start in starts if start <= 1)}"


def _dismissed(repository: Repository) -> str:
    counts = (len(list(dismissals.read_file(path))) for path in dismissals.dismissal_files(repository))
    return ", ".join(f"{number:,} {where}" for number, where in zip(counts, ("private", "shared"), strict=False))
