"""`evaluate`."""

from pathlib import Path

import click

from ccbert_hook.errors import CcbertError
from model_training.cli import options
from model_training.corpus.manifest import Source, read_manifest

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("sources", nargs=-1, metavar="[REPOSITORY]...")
@options.repos
@options.clones
@click.option(
    "--data", type=options.FOLDER, default="runs/evaluation", help="The corpus to use, built as far as needed."
)
@click.option("--declared", is_flag=True, help="Take the labels from the authors' `Fixes: <hash>` trailers.")
@click.option("--labels", type=_FILE, help="Or from this list of commits: its test rows, if it has a split.")
@click.option("--lines", type=_FILE, help="With --labels: a CSV of buggy lines, as commit, file and lines.")
@options.model
@click.option("--out", type=options.FOLDER, help="For metrics.json and predictions.csv.")
@options.device
@click.option("--fast", is_flag=True, help="Run the encoder in bfloat16 where that is faster. Scores move slightly.")
def evaluate(
    sources: tuple[str, ...],
    repos: Path,
    clones: Path,
    data: Path,
    declared: bool,
    labels: Path | None,
    lines: Path | None,
    model: Path | None,
    out: Path | None,
    device: str,
    fast: bool,
) -> None:
    """Prints a bundle's accuracy beside that of lines added.

    It is measured on the clones or URLs given, or else on those that --labels names, or else on the `unseen`
    repositories of --repos.
    """
    if (declared and labels) or (lines and not labels):
        raise click.UsageError("Give --declared or --labels, not both; --lines needs --labels.")
    device = options.training_device(device)
    from ccbert_hook.model.bundle import load_bundle
    from model_training.evaluation.evaluator import Evaluator

    evaluator = Evaluator(load_bundle(model), clones, data, out, device, fast)
    if labels:
        evaluator.on_list(labels, lines, sources)
        return
    listed = [Source(source, "unseen") for source in sources] or read_manifest(repos)
    if not (unseen := [repository for repository in listed if repository.role == "unseen"]):
        raise CcbertError(f"{repos} has no `unseen` repository; add one, or name clones to evaluate on.")
    evaluator.on_history(unseen, declared)
