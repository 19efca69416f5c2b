"""`slips train` and `slips measure`."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

import click

from model_training.cli import options
from model_training.corpus.manifest import Source, read_manifest


@click.group()
def slips() -> None:
    """Trains the ranker behind findings, and measures them."""


@slips.command()
@options.repos
@options.clones
@click.option("--out", type=options.FOLDER, required=True, help="For candidates and figures; the result is OUT/bundle.")
@options.model
@click.option("--commits", type=options.COUNT, default=400, help="Untouched commits of each train repository.")
@click.option("--slips", "of_each_kind", type=options.COUNT, default=120, help="Of each kind, in each repository.")
@click.option("--trees", type=options.COUNT, default=300, help="For each kind of finding.")
@click.option(
    "--false-alarms",
    type=click.FloatRange(0, 100, max_open=True),
    default=3.3,
    help="The percentage of validation commits that may get a finding.",
)
def train(
    repos: Path,
    clones: Path,
    out: Path,
    model: Path | None,
    commits: int,
    of_each_kind: int,
    trees: int,
    false_alarms: float,
) -> None:
    """Gives a bundle a new ranker, learnt from slips that it plants in real commits."""
    if not find_spec("sklearn"):
        raise options.lacks_train_extra("scikit-learn")
    from ccbert_hook.model.bundle import load_bundle
    from model_training.slips.mining import Wanted
    from model_training.slips.training import train_ranker

    bundle, wanted = load_bundle(model), Wanted(commits, of_each_kind, False)
    bundle.require_calibration()
    print(train_ranker(read_manifest(repos), clones, bundle, wanted, trees, false_alarms / 100, out))


@slips.command()
@click.argument("cases", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.clones
@click.option("--out", type=options.FOLDER, required=True, help="For the figures, and the findings on real commits.")
@options.model
@click.option("--commits", type=click.IntRange(0), default=300, help="The newest real commits of each repository.")
def measure(cases: Path, clones: Path, out: Path, model: Path | None, commits: int) -> None:
    """Counts the slips of CASES that findings name, and the real commits of their repositories that get one."""
    from model_training.slips.measuring import measure_clone, read_cases
    from model_training.slips.report import write_report
    from model_training.workers import in_parallel

    listed = read_cases(cases)
    sources = [Source(repo, "unseen") for repo in dict.fromkeys(case.repo for case in listed)]
    jobs = [
        partial(
            measure_clone,
            one.name,
            one.clone_in(clones),
            [case for case in listed if case.repo == one.source],
            commits,
            model,
        )
        for one in sources
    ]
    results = in_parallel("Measuring", jobs)
    print(write_report([one for its, _ in results for one in its], [one for _, its in results for one in its], out))
