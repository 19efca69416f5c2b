"""The `ccbert-hook` command."""

import atexit
import gc
import io
import sys

import click

from ccbert_hook.cli.failure import COULD_NOT_RUN, run_command
from ccbert_hook.cli.installing import install, uninstall
from ccbert_hook.cli.learning import backtest, learn
from ccbert_hook.cli.scoring import check, patch, scan
from ccbert_hook.model.devices import switch_off_library_threads


@click.group(commands=[check, scan, patch, learn, backtest, install, uninstall])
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
    # Read from the raw arguments, so that a mistyped option cannot block a commit either.
    never_blocks = "--hook" in sys.argv and not any(argument.startswith("--fail-on") for argument in sys.argv)
    run_command(cli, "ccbert-hook", failure_code=0 if never_blocks else COULD_NOT_RUN)
