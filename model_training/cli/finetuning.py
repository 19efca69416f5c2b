"""`finetune` and its three tasks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ccbert_hook.cli.arguments import together
from ccbert_hook.model.config import Task
from model_training.cli import options
from model_training.presets import DEFECT_SCHEDULE, Schedule

_DATA = click.Path(exists=True, path_type=Path)
_shared = together(
    options.training,
    click.option("--init", type=options.FOLDER, help="The bundle to start from.  [default: the shipped one]"),
    click.option("--name", help="What reports call the model.  [default: the name of --out]"),
    click.option("--limit", type=options.COUNT, help="Use a random sample of this many labelled rows."),
)


@click.group()
def finetune() -> None:
    """Fine-tunes an encoder for a task."""


@finetune.command()
@click.option("--data", type=_DATA, required=True, help="A list of labelled commits, or a corpus.")
@options.commit_sources
@_shared
def defect(**given: Any) -> None:
    """Will this commit need a fix? The hook can use the result."""
    _finetune("defect", **given)


@finetune.command("patch-correctness")
@click.option("--data", type=_DATA, required=True, help="JSON lines or CSV, with `diff` and `label`.")
@click.option("--folds-by-bug", is_flag=True, help="Keep all the patches for one `bug` in one fold.")
@_shared
def patch_correctness(**given: Any) -> None:
    """Is this patch a correct repair?"""
    _finetune("patch-correctness", **given)


@finetune.command("bug-fix")
@click.option(
    "--data", type=_DATA, required=True, help="A list of labelled commits, or a clone that uses `Cc: stable@`."
)
@options.commit_sources
@_shared
def bug_fix(**given: Any) -> None:
    """Does this commit fix a bug?"""
    _finetune("bug-fix", **given)


def _finetune(
    task: Task,
    data: Path,
    out: Path,
    init: Path | None,
    name: str | None,
    limit: int | None,
    device: str,
    compiled: bool,
    repositories: tuple[str, ...] = (),
    clones: Path = Path(),
    folds_by_bug: bool = False,
    **settings: Any,
) -> None:
    device = options.training_device(device)
    from ccbert_hook.model.bundle import load_bundle
    from model_training import processes
    from model_training.corpus.layout import open_corpus

    start = load_bundle(init)
    name = name or out.resolve().name
    with processes.joined(device):
        if task == "defect" and data.is_dir():
            if limit or repositories:
                raise click.UsageError("--limit and --repo are for a list of commits, and --data is a folder.")
            from model_training.tasks.defect import finetune_defect

            schedule = options.schedule_with(DEFECT_SCHEDULE, settings)
            finetune_defect(open_corpus(data), start, schedule, out, name, device, compiled)
            return
        from model_training.labelled.encoding import encode_set
        from model_training.presets import schedule_for
        from model_training.tasks.experiment import Experiment, finetune_on_labels

        with processes.first_then_others():  # which may clone
            examples = encode_set(task, data, repositories, clones, start, limit)
        schedule = options.schedule_with(schedule_for(task, start.architecture, len(examples)), settings)
        has_budget = schedule.steps or schedule.minutes
        schedule = replace(schedule, validations=Schedule.validations if has_budget else schedule.passes)
        experiment = Experiment(task, examples, replace(start, name=name), schedule, device, compiled)
        finetune_on_labels(experiment, folds_by_bug, out)
