"""fifc recommend"""

import click

from fifc.cli.options import model_option
from fifc.cli.terminal import show_table
from fifc.detectors.recommenders.recommend import pair_columns
from fifc.model.api import editor_of, load


@click.command()
@click.argument("user")
@model_option
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, metavar="N")
def command(user: str, model_path: str, top: int) -> None:
    """Show the items that USER should value most, of those without a training row.

    \b
    Example:
      fifc train ratings.csv --detector collaborative --user who --item film --value stars
      fifc recommend alice --top 5
    """
    model = load(model_path)
    items = [(item, f"{expected:.4g}") for item, expected in model.recommend(user, top)]
    show_table((pair_columns(editor_of(model).state.program)[1].name, "expected"), items)
