"""fifc info"""

import click

from fifc.cli.options import model_option
from fifc.cli.status import show_columns, show_cutoff, show_labels
from fifc.cli.terminal import show
from fifc.forest.baked import Forest
from fifc.forest.changes import largest_changes
from fifc.model import load
from fifc.modelfile import FORMAT
from fifc.wording import counted


@click.command()
@model_option
def command(model_path: str) -> None:
    """Describe a model: its columns, detector, labels and cut-off, and what feedback changed.

    \b
    Example:
      fifc info --model model.fifc
    """
    model = load(model_path)
    origin, options = model.origin, model.training.options
    schema, form = model.program.schema, model.program.form
    show(f"Model {origin.model_id}, file format {FORMAT}.")
    show(f"Data: {counted(schema.training_rows, 'row')}, hash {origin.data_hash}.")
    show(f"Detector: {origin.detector}, seed {options.seed}.")
    if isinstance(form, Forest):
        show(
            f"Trees: {form.random_trees:,} random, of {form.sample_size:,} rows each, and "
            f"{len(form.trees) - form.random_trees:,} guided by labels. "
            f"Learner: {options.learner}. Node features: {options.node_features}."
        )
    show_labels(model)
    show_cutoff(model)
    show()
    show_columns(model, whole=True)
    if isinstance(form, Forest) and (changes := largest_changes(form, schema)):
        show()
        show("The largest changes that feedback made:")
        for change in changes:
            show(f"- {change}")
