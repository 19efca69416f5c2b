"""`rebuild`."""

from pathlib import Path

import click

from model_training.cli import options
from model_training.corpus.manifest import read_manifest
from model_training.presets import BUDGETS


@click.command()
@click.option("--budget", type=click.Choice(list(BUDGETS)), required=True, help="gpu pre-trains an encoder too.")
@click.option("--out", type=options.FOLDER, required=True, help="For every stage; the result is in OUT/bundle.")
@click.option("--data", type=options.FOLDER, help="A finished corpus.  [default: build one from --repos]")
@options.repos
@options.clones
@click.option("--init", type=options.FOLDER, help="Start from this bundle.  [default: the shipped one; gpu: none]")
@click.option("--name", help="What reports call the model.  [default: the name of --out]")
@click.option("--steps", type=options.COUNT, help="Cut each stage to this many steps, to try the command.")
@options.device
def rebuild(
    budget: str,
    out: Path,
    data: Path | None,
    repos: Path,
    clones: Path,
    init: Path | None,
    name: str | None,
    steps: int | None,
    device: str,
) -> None:
    """Makes a bundle like the shipped one: corpus, training, calibration and figures on the `unseen` repositories."""
    chosen = BUDGETS[budget]
    device = options.training_device(device)
    from ccbert_hook.model.bundle import load_bundle
    from model_training import processes
    from model_training.corpus.layout import open_corpus
    from model_training.rebuilding import rebuild_bundle

    start = None if chosen.preset and not init else load_bundle(init)
    with processes.joined(device):
        if not data and processes.is_first():
            from model_training.corpus.build import build_corpus
            from model_training.corpus.repeats import mark_repeats

            mark_repeats(build_corpus(read_manifest(repos), clones, out / "corpus", start or str(chosen.preset)))
        processes.wait_for_all()
        corpus = open_corpus(data or out / "corpus")
        rebuild_bundle(corpus, start, chosen, steps, out, name or out.resolve().name, device)
