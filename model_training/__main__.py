"""The `ccbert-train` command."""

import click

from ccbert_hook.cli.commands import run_command
from model_training.cli.adapting import adapt, export
from model_training.cli.continuing import continual
from model_training.cli.evaluating import evaluate
from model_training.cli.finetuning import finetune
from model_training.cli.measuring import predict, reproduce
from model_training.cli.pretraining import corpus, pretrain
from model_training.cli.ranking import slips
from model_training.cli.rebuilding import rebuild


@click.group(
    commands=[corpus, pretrain, finetune, predict, evaluate, rebuild, reproduce, continual, adapt, export, slips],
    context_settings={"show_default": True},
)
def cli() -> None:
    """Builds, trains and measures CCBERT bundles. Stopped commands resume when run again."""


def main() -> None:
    raise SystemExit(run_command(cli, "ccbert-train"))


if __name__ == "__main__":
    main()
