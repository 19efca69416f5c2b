"""What commands, those of `ccbert-train` too, share in taking their arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_Command = Callable[..., Any]
_Decorator = Callable[[_Command], _Command]


def together(*options: _Decorator) -> _Decorator:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


format_option = click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
model_options = together(
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True),
    click.option("--model", type=click.Path(path_type=Path), metavar="DIR", help="Use this bundle."),
)


def patch_content(name: str) -> bytes:
    """`-` is standard input. Reads just enough to tell that a patch is over the limit."""
    from ccbert_hook.git.patches import MAX_PATCH_BYTES

    with click.open_file(name, "rb") as file:
        return bytes(file.read(MAX_PATCH_BYTES + 1))
