"""`install` and `uninstall`."""

import click

from ccbert_hook.cli.arguments import fail_on_option
from ccbert_hook.cli.hook_files import STAGES, HookSlot
from ccbert_hook.git.repository import Repository
from ccbert_hook.text import printable

_LASTING_PLACES = {"husky": ".husky/{stage}", "lefthook": "lefthook.yml"}


@click.command()
@click.option("--hook-type", "-t", "stages", type=click.Choice(STAGES), multiple=True, help="[default: pre-commit]")
@fail_on_option
def install(stages: tuple[str, ...], fail_on: str | None) -> None:
    """Add the git hook. An existing hook keeps running."""
    for stage in stages or STAGES[:1]:
        slot = HookSlot(Repository(), stage)
        hook = slot.install(fail_on)
        note = f"; the hook that was there still runs first, as {slot.kept.name}" if slot.kept.exists() else ""
        click.echo(printable(f"Installed {hook}{note}."))
        if manager := slot.manager:
            command = "ccbert-hook check --hook" + (" --push" if stage == "pre-push" else "")
            place = _LASTING_PLACES[manager].format(stage=stage)
            click.echo(f"{manager} writes over it when next set up. To last, uninstall and add `{command}` to {place}.")


@click.command()
@click.option("--hook-type", "-t", "stages", type=click.Choice(STAGES), multiple=True, help="[default: both]")
def uninstall(stages: tuple[str, ...]) -> None:
    """Remove the git hooks, and restore those before them."""
    slots = [HookSlot(Repository(), stage) for stage in stages or STAGES]
    if not any(slot.ours for slot in slots):
        click.echo(printable(f"ccbert-hook is not installed in {slots[0].folder}."))
    for slot in slots:
        for hook in slot.ours:
            message = f"Uninstalled, and restored the earlier {hook}." if slot.uninstall(hook) else f"Removed {hook}."
            click.echo(printable(message))
