"""What commands, those of `ccbert-train` too, share: their options, and the settings under those."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from ccbert_hook.git.classify import chosen_scope
from ccbert_hook.git.repository import Repository
from ccbert_hook.policy.adapted import settings_in_force
from ccbert_hook.policy.settings import DEVICES, GATES, MAX_HORIZON_DAYS, NEVER, Settings

_Command = Callable[..., Any]
_Decorator = Callable[[_Command], _Command]


def together(*options: _Decorator) -> _Decorator:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


fail_on_option = click.option(
    "--fail-on", type=click.Choice([*GATES, NEVER]), help="Exit 1 when a change reaches this level, or has a finding."
)
horizon_option = click.option(
    "--horizon",
    "horizon_days",
    type=click.IntRange(1, MAX_HORIZON_DAYS),
    metavar="DAYS",
    help="A commit is buggy if a fix blames it this soon.  [default: 180]",
)
model_options = together(
    click.option("--device", type=click.Choice(DEVICES), help="[default: auto]"),
    click.option("--model", type=click.Path(path_type=Path), metavar="DIR", help="Use this bundle."),
)


def patch_content(name: str) -> bytes:
    """`-` is standard input. Reads just enough to tell that a patch is over the limit."""
    from ccbert_hook.git.patches import MAX_PATCH_BYTES

    with click.open_file(name, "rb") as file:
        return bytes(file.read(MAX_PATCH_BYTES + 1))


@contextmanager
def configured(repository: Repository, **flags: Any) -> Iterator[tuple[Repository, Settings]]:
    with closing(repository):
        settings = settings_in_force(repository.top, repository.state_folder).with_flags(**flags)
        repository.scope = chosen_scope(settings.include, settings.exclude)
        yield repository, settings
