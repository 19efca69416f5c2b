"""`doctor`."""

import click

from ccbert_hook.cli.failure import COULD_NOT_RUN
from ccbert_hook.text import printable


@click.command()
def doctor() -> int:
    """Say what is installed, indexed and in force."""
    from ccbert_hook.cli.diagnosis import diagnose

    facts = list(diagnose())
    for topic, text, is_problem in facts:
        print(f"{topic:<11} {'PROBLEM: ' if is_problem else ''}{printable(text)}")
    return COULD_NOT_RUN if any(fact.is_problem for fact in facts) else 0
