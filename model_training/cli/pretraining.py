"""`corpus` and `pretrain`."""

from pathlib import Path
from typing import Any

import click

from model_training.cli import options
from model_training.corpus.manifest import DEFAULT_MANIFEST, Source, read_manifest, require_distinct
from model_training.presets import OBJECTIVE_NAMES, PRESETS


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--out", type=options.FOLDER, required=True)
@options.repos
@options.clones
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Make a new vocabulary, to pre-train this preset.")
@click.option("--model", type=options.FOLDER, help="Encode for this bundle.  [default: the shipped one]")
def corpus(
    sources: tuple[str, ...], out: Path, repos: Path, clones: Path, preset: str | None, model: Path | None
) -> None:
    """Turns repositories and folders of diffs into token shards.

    A SOURCE is a clone, a URL, or a folder of diffs such as Megadiff, and is trained on.
    Without any, --repos lists them.
    """
    from ccbert_hook.model.bundle import load_bundle
    from model_training.corpus.build import build_corpus
    from model_training.corpus.repeats import mark_repeats

    if preset and model:
        raise click.UsageError("Give --preset or --model, not both.")
    listed = [Source(source, "train") for source in sources]
    if not sources or repos != DEFAULT_MANIFEST:
        listed += read_manifest(repos)
    require_distinct(listed)
    new, repeated = mark_repeats(build_corpus(listed, clones, out, preset or load_bundle(model)))
    click.echo(
        f"{out}: {new:,} distinct training windows; {repeated:,} more repeat another shard's and are passed over"
    )


@click.command()
@click.option("--data", type=options.FOLDER, required=True, help="A corpus.")
@options.training
@click.option("--init", type=options.FOLDER, help="Go on from this bundle.  [default: random weights]")
@click.option(
    "--without",
    type=click.Choice(list(OBJECTIVE_NAMES), case_sensitive=False),
    multiple=True,
    help="Switch off masked unit, new, old or edit prediction. May be repeated.",
)
@click.option("--ccmlm", is_flag=True, help="The control: plain masked language modelling on the old and new text.")
def pretrain(
    data: Path,
    out: Path,
    init: Path | None,
    device: str,
    compiled: bool,
    without: tuple[str, ...],
    ccmlm: bool,
    **settings: Any,
) -> None:
    """Pre-trains the corpus's preset, or a bundle further, on masked units and slips."""
    if ccmlm and without:
        raise click.UsageError("CCMLM has one objective; give --ccmlm or --without, not both.")
    if ccmlm and init:
        raise click.UsageError("A bundle stays the kind of model that it is; give --ccmlm or --init, not both.")
    device = options.training_device(device)
    from ccbert_hook.model.bundle import load_bundle
    from model_training import processes
    from model_training.corpus.layout import open_corpus
    from model_training.pretraining import run

    opened, start = open_corpus(data), load_bundle(init) if init else None
    schedule = options.schedule_with(run.preset_of(opened, start).pretraining, settings)
    with processes.joined(device):
        run.pretrain(opened, schedule, out, device, compiled, without, ccmlm, start)
