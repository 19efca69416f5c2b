"""`continual`."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import click

from ccbert_hook.model.config import Task
from model_training.cli import options
from model_training.continual.methods import METHODS, REPEAT
from model_training.presets import HEADS_SCHEDULE

_STREAMS = ("project", "language", "period")
_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.option("--data", type=_PATH, multiple=True, required=True, help="A corpus; or label files, one for each step.")
@click.option("--out", type=options.FOLDER, required=True, help="For the tables, the plot and every run's figures.")
@click.option("--by", type=click.Choice(_STREAMS), multiple=True, help="How to cut a corpus.  [default: all three]")
@click.option("--task", type=click.Choice(get_args(Task)), default="defect", help="What the label files are for.")
@click.option("--unseen", type=_PATH, help="A label file to test on and never train on.")
@click.option("--method", "methods", type=click.Choice(list(METHODS)), multiple=True, help="[default: all]")
@click.option("--seeds", type=options.COUNT, default=3)
@click.option(
    "--penalty", type=options.POSITIVE, default=REPEAT.penalty, help="The weight of the penalty in REPEAT and EWC."
)
@click.option("--init", type=options.FOLDER, help="The bundle to start from.  [default: the shipped one]")
@options.commit_sources
@click.option("--passes", type=options.COUNT, help="Over the data of each step.")
@click.option("--learning-rate", type=options.POSITIVE)
@options.device
def continual(
    data: tuple[Path, ...],
    out: Path,
    by: tuple[str, ...],
    task: Task,
    unseen: Path | None,
    methods: tuple[str, ...],
    seeds: int,
    penalty: float,
    init: Path | None,
    repositories: tuple[str, ...],
    clones: Path,
    device: str,
    **settings: Any,
) -> None:
    """Compares REPEAT with its baselines and ablations, on sets that arrive one after another."""
    is_corpus = len(data) == 1
    if is_corpus and not (data[0].is_dir() and task == "defect"):
        raise click.UsageError("Give --data a corpus, or give it again for each of two or more label files.")
    if (unseen or repositories) if is_corpus else by:
        raise click.UsageError("--by is for a corpus; --unseen and --repo are for label files.")
    if len({path.resolve() for path in data}) < len(data):
        raise click.UsageError("Give each label file once.")
    device = options.training_device(device)
    if not find_spec("matplotlib"):
        raise options.lacks_train_extra("matplotlib")
    from ccbert_hook.model.bundle import load_bundle
    from model_training.continual.experiment import StreamExperiment
    from model_training.continual.results import Result, write_results
    from model_training.continual.streams import stream_of_files, streams_of_corpus
    from model_training.corpus.layout import open_corpus
    from model_training.presets import schedule_for

    start = load_bundle(init)
    if is_corpus:
        material, streams = streams_of_corpus(open_corpus(data[0]), start, by or _STREAMS, device)
        schedule = HEADS_SCHEDULE
    else:
        from model_training.labelled.encoding import encode_set

        sets = {str(path): encode_set(task, path, repositories, clones, start, None) for path in data}
        held_out = encode_set(task, unseen, repositories, clones, start, None) if unseen else None
        material, streams = stream_of_files(sets, held_out, task, start, device)
        schedule = schedule_for(task, start.architecture, min(map(len, sets.values())))
    schedule = options.schedule_with(schedule, settings)
    schedules = [replace(schedule, seed=seed, validations=schedule.passes) for seed in range(seeds)]
    results = {}
    for kind, stream in streams.items():
        experiment = StreamExperiment(material, stream, start, penalty, out / kind)
        runs = {method: [experiment.run(method, one) for one in schedules] for method in methods or METHODS}
        results[kind] = Result(material, stream, runs)
    print(write_results(results, out))
