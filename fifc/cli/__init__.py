"""The `fifc` command. Each subcommand is a module of options and printing, loaded when it runs."""

from importlib import import_module
from typing import Any

import click

from fifc import FifcError, __version__
from fifc.cli.progress import showing_progress

COMMANDS = {
    "train": "Learn from a table, and show its oddest rows.",
    "score": "Give each row a score, a verdict and a reason.",
    "review": "Judge the oddest rows one by one; the model learns as you go.",
    "label": "Label rows by number or by condition.",
    "labels": "List or remove labels.",
    "export": "Compile the model to source code.",
    "evaluate": "Measure a model against labels, or compare the detectors.",
    "threshold": "Show or choose the cut-off.",
    "drift": "Check whether new data still looks like the training data.",
    "report": "Draw scores, alerts, feedback and drift on one HTML page.",
    "expect": "Give the value expected for each user and item.",
    "recommend": "Show a user's top items.",
    "features": "Turn an access or proxy log into a table to train on.",
    "info": "Describe a model.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"fifc.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with showing_progress():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except MemoryError as error:
            raise click.ClickException("there is not enough memory for this") from error
        except (FifcError, OSError) as error:
            from fifc.cli.terminal import safe

            raise click.ClickException(safe(str(error))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fifc")
def main() -> None:
    """Find odd rows, learn from a few labels, and compile the decision to source code.

    \b
    Example:
      fifc train data.csv
      fifc review data.csv
      fifc export --target cython
    """
