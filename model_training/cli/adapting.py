"""`adapt` and `export`."""

from dataclasses import replace
from pathlib import Path

import click

from ccbert_hook.cli.arguments import horizon_option
from ccbert_hook.errors import CcbertError
from ccbert_hook.policy.adapted import RECORD, adapted_model
from ccbert_hook.text import printable
from model_training.cli import options


@click.command()
@click.option("--restore", is_flag=True, help="Go back to the model that was in force before the last update.")
@click.option("--commits", type=options.COUNT, default=5000, help="Read at most this many of the newest.")
@horizon_option
@options.device
def adapt(restore: bool, commits: int, horizon_days: int | None, device: str) -> None:
    """Updates this repository's own model from its history, if that makes it better."""
    from ccbert_hook.cli.arguments import configured
    from ccbert_hook.git.repository import Repository
    from model_training.continual.adapted import load_adapted, locked_versions
    from model_training.continual.periods import new_periods

    with (
        configured(Repository(), horizon_days=horizon_days) as (repository, settings),
        locked_versions(repository.state_folder, settings.model) as versions,
    ):
        if restore:
            versions.restore()
            folder = adapted_model(repository.state_folder, settings.model) or settings.model
            print(f"Restored {printable(load_adapted(folder).bundle.name)}.")
            return
        device = options.training_device(device)
        from model_training.continual.update import updated
        from model_training.tasks.commit_risk import require_risk_heads

        previous = load_adapted(settings.model_in_force)
        require_risk_heads(previous.bundle)
        periods = new_periods(repository, settings, previous.last_commit, commits)
        update = updated(previous, periods, device)
        old, new = (printable(model.bundle.name) for model in (previous, update.model))
        print(
            f"Learnt from {len(periods.learning):,} commits, and tested on the {len(periods.test):,} after them.\n"
            f"AUC there: {update.after:.3f} updated, {update.before:.3f} before, {update.lines_added:.3f} lines added."
        )
        if not update.is_better:
            print(f"The update is no better, so {old} stays.")
            return
        versions.adopt(update.model)
        print(f"Adopted {new}; `ccbert-train adapt --restore` brings back {old}.")
        print("Levels belong to one model, so run `ccbert-hook learn` again if you had.")


@click.command()
@click.argument("folder", type=options.FOLDER)
@click.option("--with-exemplars", is_flag=True, help="Include the remembered commits, which are source code.")
def export(folder: Path, with_exemplars: bool) -> None:
    """Copies this repository's adapted model to FOLDER, for a team to name in its settings."""
    from ccbert_hook.cli.arguments import configured
    from ccbert_hook.git.repository import Repository
    from model_training.continual.adapted import load_adapted

    with configured(Repository()) as (_, settings):
        if not settings.adapted:
            raise CcbertError("no adapted model is in force here; run `ccbert-train adapt` first.")
        model = load_adapted(settings.adapted)
    if folder.is_dir() and any(folder.iterdir()) and not (folder / RECORD).is_file():
        raise CcbertError(f"{folder} holds other files; give a new folder, or that of an earlier export.")
    (model if with_exemplars else replace(model, memory=[])).save(folder)
    contents = f"{sum(map(len, model.memory))} commits of source code" if with_exemplars else "no source code"
    print(f"Exported {printable(model.bundle.name)}, with {contents}. To use it, set `model` to that folder.")
