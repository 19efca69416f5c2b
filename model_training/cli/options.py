"""Options that several commands share."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from ccbert_hook.cli.arguments import together
from ccbert_hook.errors import CcbertError
from ccbert_hook.model.devices import cuda_is_available, require_cuda
from ccbert_hook.policy.settings import DEVICES
from model_training.corpus.manifest import DEFAULT_MANIFEST
from model_training.presets import Schedule

FOLDER = click.Path(file_okay=False, path_type=Path)
COUNT = click.IntRange(1)
POSITIVE = click.FloatRange(0, min_open=True)

repos = click.option(
    "--repos",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=DEFAULT_MANIFEST,
    show_default=False,
    help="A CSV with the columns repo and role.  [default: the shipped model's]",
)
clones = click.option("--clones", type=FOLDER, default="runs/clones", help="Holds, or is given, clones as OWNER/NAME.")
commit_sources = together(
    click.option(
        "--repo",
        "repositories",
        multiple=True,
        help="A clone or URL that holds listed commits. May be repeated.  [default: the file's `repo` column, or .]",
    ),
    clones,
)
model = click.option("--model", type=FOLDER, help="[default: the shipped bundle]")
device = click.option("--device", type=click.Choice(DEVICES), default="auto")
compiled = click.option("--compile", "compiled", is_flag=True, help="Use torch.compile; it repays long CUDA runs.")
training = together(
    click.option("--out", type=FOLDER, required=True, help="For the bundle, the log and the checkpoint."),
    click.option("--passes", type=COUNT, help="Go over the data this many times."),
    click.option("--steps", type=COUNT, help="Or take this many steps."),
    click.option("--minutes", type=POSITIVE, help="Or train for this long."),
    click.option("--batch-size", type=COUNT),
    click.option("--learning-rate", type=POSITIVE),
    click.option("--dropout", type=click.FloatRange(0, 1, max_open=True)),
    click.option("--seed", type=click.IntRange(0, 2**31)),
    compiled,
    device,
)


def schedule_with(default: Schedule, settings: dict[str, Any]) -> Schedule:
    given = {name: value for name, value in settings.items() if value is not None}
    return replace(replace(default, steps=None) if "passes" in given else default, **given)


def training_device(asked: str) -> str:
    if not all(map(find_spec, ("torch", "sklearn"))):
        raise lacks_train_extra("torch and scikit-learn")
    if asked == "cuda":
        require_cuda()
    return "cuda" if asked != "cpu" and cuda_is_available() else "cpu"


def lacks_train_extra(libraries: str) -> CcbertError:
    return CcbertError(f"this needs {libraries}; run `pip install '.[train]'` in ccbert-hook's clone.")
