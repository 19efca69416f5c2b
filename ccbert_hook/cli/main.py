"""The `ccbert-hook` command."""

import atexit
import gc
import io
import os
import re
import sys
from importlib import import_module

import click

from ccbert_hook.cli.failure import COULD_NOT_RUN, run_command
from ccbert_hook.errors import CcbertError
from ccbert_hook.git.repository import Repository
from ccbert_hook.model.devices import switch_off_library_threads
from ccbert_hook.policy.settings import NEVER, sets_a_gate

_MODULES = {
    "scoring": ("check", "scan", "patch"),
    "learning": ("learn", "backtest"),
    "dismissing": ("dismiss",),
    "installing": ("install", "uninstall"),
    "doctor": ("doctor",),
}


class _Commands(click.Group):
    """Imports only the command that is run, since start-up is most of a commit's wait."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = next((module for module, names in _MODULES.items() if cmd_name in names), None)
        return getattr(import_module(f"ccbert_hook.cli.{module}"), cmd_name) if module else None


@click.group(cls=_Commands)
@click.version_option(package_name="ccbert-hook")
def cli() -> None:
    """Warns when a change is likely to introduce a defect, and says where and why."""


def main() -> None:
    # A usual run is too short to gain from collecting garbage, during imports or at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    switch_off_library_threads()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        run_command(cli, "ccbert-hook", _failure_code)
    except SystemExit as leaving:
        if not leaving.code and "multiprocessing" not in sys.modules:  # which has cleaning up to do
            os._exit(0)  # its output is flushed and its files are closed; unloading the modules would add 10 ms
        raise


def _failure_code() -> int:
    """Goes by the raw arguments and settings, so that a slip in either blocks no commit unless there is a gate."""
    if "--hook" not in sys.argv:
        return COULD_NOT_RUN
    if flags := re.findall(r"--fail-on[= ]?(\S*)", " ".join(sys.argv[1:])):
        return 0 if flags[-1] == NEVER else COULD_NOT_RUN
    try:
        return COULD_NOT_RUN if sets_a_gate(Repository().top) else 0
    except (CcbertError, OSError):
        return 0
