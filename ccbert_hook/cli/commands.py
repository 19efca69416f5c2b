"""Finds and runs a command, and turns every failure into one line and an exit code."""

import os
import sys
from contextlib import suppress
from importlib import import_module

import click

from ccbert_hook.errors import COULD_NOT_RUN, INTERRUPTED, CcbertError
from ccbert_hook.text import notify

_MODULES = dict.fromkeys(("check", "scan", "patch"), "scoring") | dict.fromkeys(("learn", "backtest"), "learning")
_MODULES |= {"dismiss": "dismissing", "install": "installing", "uninstall": "installing", "doctor": "doctor"}


class _Commands(click.Group):
    """Imports only the command that is run, since start-up is most of a commit's wait."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(cmd_name)
        return getattr(import_module(f"ccbert_hook.cli.{module}"), cmd_name) if module else None


@click.group(cls=_Commands)
@click.version_option(package_name="ccbert-hook")
def cli() -> None:
    """Warns when a change is likely to introduce a defect, and says where and why."""


def run_command(command: click.Command, program: str) -> int:
    try:
        code = command.main(prog_name=program, standalone_mode=False)
        sys.stdout.flush()
        return int(code or 0)
    except SystemExit as error:  # click exits 1 on a closed pipe, but 1 means a risky change here
        return COULD_NOT_RUN if error.code else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return COULD_NOT_RUN
    except click.Abort:
        return INTERRUPTED
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # an import may wrap it
            return INTERRUPTED
        with suppress(OSError):
            if os.environ.get("CCBERT_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            notify(explained(error, program), program)
        return COULD_NOT_RUN


def explained(error: Exception, program: str = "ccbert-hook") -> str:
    if isinstance(error, click.ClickException):
        return f"{' '.join(error.format_message().split())} See `{program} --help`."
    if isinstance(error, OSError):
        return f"{error.filename or 'a file'}: {error.strerror or error}; check the path and its permissions."
    if isinstance(error, CcbertError):
        return str(error)
    return f"internal error ({error!r}); run again with CCBERT_DEBUG=1 and report the traceback."
