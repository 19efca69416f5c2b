"""`predict` and `reproduce`."""

import csv
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click

from ccbert_hook.cli.arguments import patch_content
from ccbert_hook.model.devices import switch_off_library_threads
from ccbert_hook.text import printable
from model_training.cli import options
from model_training.reproduction.plan import BENCHMARKS, SCALES


@click.command()
@click.argument("files", nargs=-1, metavar="[PATCH]...")
@click.option("--commits", metavar="RANGE", help="Score one revision, or each commit of A..B.")
@click.option("--repo", type=options.FOLDER, default=".", help="The clone that holds --commits.")
@options.model
@options.device
def predict(files: tuple[str, ...], commits: str | None, repo: Path, model: Path | None, device: str) -> None:
    """Prints a bundle's score for each patch or commit, as CSV. A PATCH of - is standard input."""
    switch_off_library_threads()
    from ccbert_hook.api import Model

    if not (files or commits):
        raise click.UsageError("Give patch files, or --commits.")
    loaded = Model(model, device)
    rows = [(printable(name), loaded.score(patch_content(name), name)) for name in files]
    rows += loaded.score_commits(commits, repo) if commits else ()
    csv.writer(sys.stdout, lineterminator="\n").writerows([("id", "score"), *rows])


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="The label files' folder.",
)
@click.option("--out", type=options.FOLDER, required=True, help="For the tables, the pictures and every run.")
@click.option("--scale", type=click.Choice(list(SCALES)), default="cpu")
@click.option("--only", type=click.Choice(list(BENCHMARKS)), multiple=True, help="Run this set. May be repeated.")
@click.option("--corpus", type=options.FOLDER, help="What to pre-train on, at every scale but cpu.")
@click.option("--steps", type=options.COUNT, help="Pre-train each encoder for this many steps.")
@click.option("--limit", type=options.COUNT, help="Use a random sample of this many rows of each set.")
@click.option("--encode-only", is_flag=True, help="Stop once the sets are encoded; the rest needs no git.")
@options.clones
@options.compiled
@options.device
def reproduce(
    data: Path,
    out: Path,
    scale: str,
    only: tuple[str, ...],
    corpus: Path | None,
    steps: int | None,
    limit: int | None,
    encode_only: bool,
    clones: Path,
    compiled: bool,
    device: str,
) -> None:
    """Runs the paper's experiments, and writes their tables beside the paper's."""
    chosen = SCALES[scale]
    if chosen.preset and not corpus:
        raise click.UsageError(f"Give --corpus, built by `ccbert-train corpus --preset {chosen.preset}`.")
    if not chosen.preset and (corpus or steps):
        raise click.UsageError(f"--scale {scale} uses the shipped encoder, so --corpus and --steps do not apply.")
    device = options.training_device(device)
    if not find_spec("matplotlib"):
        raise options.lacks_train_extra("matplotlib")
    from model_training import processes
    from model_training.reproduction.run import Reproduction

    chosen = replace(chosen, steps=steps or chosen.steps, limit=limit or chosen.limit)
    names = [name for name in BENCHMARKS if name in only or not only]
    with processes.joined(device):
        reproduction = Reproduction(chosen, corpus, out, device, compiled)
        with processes.first_then_others():
            sets = reproduction.encoded_sets(names, data, clones)
        if not encode_only:
            reproduction.run(sets)
