"""The commands of `ccbert-hook`."""

from importlib import import_module

import click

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
