"""fifc override"""

import click
import numpy as np

from fifc.cli.feedback import editing, signature_options
from fifc.cli.options import model_option
from fifc.cli.status import show_labels
from fifc.cli.terminal import remark, show, show_table
from fifc.labels.provenance import Signature
from fifc.model.shared import SharedModel
from fifc.model.state import State
from fifc.scoring.overrides import deciding


@click.command()
@model_option
@click.option("--always", multiple=True, metavar="CONDITION", help="Such rows are always alerts.")
@click.option("--never", multiple=True, metavar="CONDITION", help="Such rows are never alerts.")
@click.option("--remove", multiple=True, type=click.IntRange(1), metavar="N", help="By number.")
@signature_options
def command(
    model_path: str,
    always: tuple[str, ...],
    never: tuple[str, ...],
    remove: tuple[int, ...],
    signature: Signature,
) -> None:
    """List the overrides, or state what must or must not be an alert, whatever is learned.

    --always wins a conflict. Overrides outlast training, and run in every exported scorer.

    \b
    Examples:
      fifc override --always "failed_logins > 50" --note "policy 4.2"
      fifc override --never "client = 10.0.0.7 and agent startswith nagios"
      fifc override --remove 2
    """
    shared = SharedModel(model_path)
    if not (always or never or remove):
        return _list(shared.state)
    with editing(shared) as editor:
        before = editor.state
        editor.override(always, never, remove, signature)
    model = shared.state
    for number in sorted(set(remove)):
        show(f"Removed {before.program.overrides[number - 1].cited(number - 1)}")
    _list(model)
    for name in model.features:
        if name not in before.features:
            remark(
                f"The model now reads {name!r} too, so data to score must have that column, "
                "and so must the rows that callers give a scorer from the next export on."
            )
    if gone := [name for name in before.features if name not in model.features]:
        remark(f"The model no longer reads {', '.join(map(repr, gone))}.")
    if len(model.labels):
        show_labels(model)


def _list(model: State) -> None:
    program, sample = model.program, model.training.sample
    if not program.overrides:
        return show("There are no overrides.")
    decided = deciding(program.overrides, program.schema, sample)
    unseen = set(model.features) - {*sample.numbers, *sample.texts}
    lines = [
        (
            index + 1,
            "always" if each.always else "never",
            "unknown"
            if unseen.intersection(each.columns)
            else f"{np.count_nonzero(decided == index):,} of {len(sample):,}",
            each.condition,
        )
        for index, each in enumerate(program.overrides)
    ]
    show_table(("number", "an alert", "training rows", "where"), lines)
