"""The `fifc` command. Each subcommand is a module of options and printing, loaded when it runs."""

import shlex
from typing import Any

import click

from fifc import FifcError, __version__
from fifc.cli.process import imported_for_good, well_behaved
from fifc.cli.progress import showing_progress
from fifc.table import OLD_PROCESSOR

GROUPS = {
    "The main job": {
        "train": "Learn from a table, and show its oddest rows.",
        "review": "Judge the oddest rows one by one; the model learns as you go.",
        "export": "Compile the model to source code.",
        "score": "Give each row a score, a verdict and a reason.",
    },
    "Teaching": {
        "label": "Label rows by number or by condition.",
        "labels": "List, remove or import labels; show their history; undo.",
        "override": "State what must always, or never, be an alert.",
        "threshold": "Show or choose the cut-off.",
    },
    "Checking a model": {
        "info": "Describe a model.",
        "diff": "Say what changed between two models, and for which rows.",
        "evaluate": "Measure a model against labels, or compare the detectors.",
        "drift": "Check whether new data still looks like the training data.",
        "report": "Draw scores, alerts, feedback and drift on one HTML page.",
    },
    "Logs and ratings": {
        "features": "Sum up a log or other events by key and window.",
        "expect": "Give the value expected for each user and item.",
        "recommend": "Show a user's top items.",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return imported_for_good(f"fifc.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), job) for name, job in commands.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with well_behaved(), showing_progress():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except MemoryError as error:
            raise click.ClickException("there is not enough memory for this") from error
        except RuntimeWarning as error:
            if OLD_PROCESSOR not in str(error):
                raise
            raise click.ClickException(
                "this processor lacks AVX2 or its kin, which the usual build of polars needs; "
                "run: pip install 'polars[rtcompat]'"
            ) from error
        except (FifcError, OSError) as error:
            from fifc.wording import safe

            lines = [str(error)]
            if isinstance(error, FifcError) and error.options:
                command = shlex.join(["fifc", *ctx.meta["arguments"], *error.options])
                lines = [f"{error.cause}. Correct the data, or run:", f"  {command}"]
            raise click.ClickException("\n".join(map(safe, lines))) from error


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
