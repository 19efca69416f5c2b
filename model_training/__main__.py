"""`ccbert-train`. The commands import torch, and git's readers, only when they need them."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from ccbert_hook.cli.failure import run_command
from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.devices import cuda_is_available, require_cuda
from model_training.corpus.layout import open_corpus
from model_training.corpus.manifest import DEFAULT_MANIFEST, Repository, read_manifest
from model_training.presets import PRESETS, Schedule

_FOLDER = click.Path(file_okay=False, path_type=Path)
_POSITIVE = click.FloatRange(0, min_open=True)
_Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_repos = click.option(
    "--repos",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=DEFAULT_MANIFEST,
    help="A CSV with the columns repo and role.  [default: the shipped model's]",
)
_clones = click.option(
    "--clones", type=_FOLDER, default="runs/clones", help="Holds, or is given, clones as OWNER/NAME."
)
_device = click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")


def _training_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[_Decorator] = [
        click.option("--data", type=_FOLDER, required=True, help="A corpus."),
        click.option("--out", type=_FOLDER, required=True, help="For the bundle, the log and the checkpoint."),
        click.option("--steps", type=click.IntRange(1)),
        click.option("--minutes", type=_POSITIVE, help="Train for this long instead of a number of steps."),
        click.option("--batch-size", type=click.IntRange(1)),
        click.option("--learning-rate", type=_POSITIVE),
        click.option("--dropout", type=click.FloatRange(0, 1, max_open=True)),
        click.option("--seed", type=click.IntRange(0, 2**31)),
        click.option("--compile", "compiled", is_flag=True, help="Use torch.compile; it repays long CUDA runs."),
        _device,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group(context_settings={"show_default": True})
def cli() -> None:
    """Builds, trains and measures CCBERT bundles. Stopped commands resume when run again."""


@cli.command()
@click.option("--out", type=_FOLDER, required=True)
@_repos
@_clones
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Make a new vocabulary, to pre-train this preset.")
@click.option("--model", type=_FOLDER, help="Encode for this bundle.  [default: the shipped one]")
def corpus(out: Path, repos: Path, clones: Path, preset: str | None, model: Path | None) -> None:
    """Mines repositories into labelled token shards."""
    from model_training.corpus.build import build_corpus

    if preset and model:
        raise click.UsageError("Give --preset or --model, not both.")
    built = build_corpus(read_manifest(repos), clones, out, preset or load_bundle(model))
    click.echo(f"{len(built.roles)} repositories in {out}")


@cli.command()
@_training_options
def pretrain(data: Path, out: Path, device: str, compiled: bool, **settings: Any) -> None:
    """Pre-trains the corpus's preset on the four masked objectives."""
    device = _training_device(device)
    from model_training.pretraining import run

    opened = open_corpus(data)
    if not opened.preset:
        raise CcbertError(f"{data} was encoded for an existing model; build one with `ccbert-train corpus --preset`.")
    preset = PRESETS[opened.preset]
    run.pretrain(opened, preset.shared_pass, _schedule(preset.pretraining, settings), out, device, compiled)


@cli.group()
def finetune() -> None:
    """Fine-tunes an encoder for a task."""


@finetune.command()
@_training_options
@click.option("--init", type=_FOLDER, help="The bundle to start from.  [default: the shipped one]")
@click.option("--name", help="What reports call the model.  [default: the name of --out]")
def defect(
    data: Path, out: Path, device: str, compiled: bool, init: Path | None, name: str | None, **settings: Any
) -> None:
    """Trains and calibrates a bundle that the hook can use."""
    device = _training_device(device)
    from model_training.tasks.defect import SCHEDULE, finetune_defect

    start = load_bundle(init)
    schedule = _schedule(SCHEDULE, settings)
    finetune_defect(open_corpus(data), start, schedule, out, name or out.resolve().name, device, compiled)


@cli.command()
@click.argument("sources", nargs=-1, metavar="[REPOSITORY]...")
@_repos
@_clones
@click.option("--data", type=_FOLDER, default="runs/evaluation", help="The corpus to use, built as far as needed.")
@click.option("--model", type=_FOLDER, help="[default: the shipped bundle]")
@click.option("--out", type=_FOLDER, help="For metrics.json and predictions.csv.")
@_device
def evaluate(
    sources: tuple[str, ...], repos: Path, clones: Path, data: Path, model: Path | None, out: Path | None, device: str
) -> None:
    """Prints a bundle's accuracy beside that of lines added.

    It is measured on the clones or URLs given, or else on the `unseen` repositories of --repos.
    """
    device = _training_device(device)
    from ccbert_hook.model.torch_backend import bundle_network
    from model_training.corpus.build import build_corpus
    from model_training.dataset import Dataset
    from model_training.evaluation.predictions import predict
    from model_training.evaluation.run import refuse_seen, report

    bundle = load_bundle(model)
    calibration = bundle.require_calibration()
    listed = [Repository(source, "unseen") for source in sources] or read_manifest(repos)
    if not (unseen := [repository for repository in listed if repository.role == "unseen"]):
        raise CcbertError(f"{repos} has no `unseen` repository; add one, or name clones to evaluate on.")
    names = [repository.name for repository in unseen]
    refuse_seen(bundle, names)
    dataset = Dataset(build_corpus(unseen, clones, data, bundle, keep_others=True), names, device)
    dataset.require_both_labels()
    report(dataset, predict(bundle_network(bundle, device), dataset), calibration, out)


def _schedule(default: Schedule, settings: dict[str, Any]) -> Schedule:
    return replace(default, **{name: value for name, value in settings.items() if value is not None})


def _training_device(asked: str) -> str:
    if not (find_spec("torch") and find_spec("sklearn")):
        raise CcbertError("training needs torch and scikit-learn; run `pip install '.[train]'` in ccbert-hook's clone.")
    if asked == "cuda":
        require_cuda()
    return "cuda" if asked != "cpu" and cuda_is_available() else "cpu"


def main() -> None:
    run_command(cli, "ccbert-train")


if __name__ == "__main__":
    main()
