"""fifc info"""

import click

from fifc.cli.options import model_option
from fifc.cli.status import show_columns, show_cutoff, show_labels
from fifc.cli.terminal import show
from fifc.model import modelfile
from fifc.model.overview import overview
from fifc.wording import counted


@click.command()
@model_option
def command(model_path: str) -> None:
    """Describe a model: what it flags and what its labels changed, its settings and columns.

    \b
    Example:
      fifc info --model model.fifc
    """
    model = modelfile.read(model_path)
    origin, options = model.origin, model.training.options
    schema, scorer = model.program.schema, model.program.scorer
    show(f"Model {origin.model_id}.")
    show(f"Data: {counted(schema.training_rows, 'row')}, hash {origin.data_hash}.")
    if model.program.recipe:
        show(f"Raw events are {model.program.recipe}.")
    show(f"Detector: {origin.detector}, seed {options.seed}.")
    for sentence in scorer.summary(options):
        show(sentence)
    show_labels(model)
    show_cutoff(model)
    for number, override in enumerate(model.program.overrides, 1):
        show(f"Override {number}: {override}.")
    for section in overview(model):
        show()
        show(f"{section.title}:")
        show(section.opening)
        for rule in section.rules:
            show(f"- {rule.claim}")
            show(f"    {rule.figures}")
        if section.closing:
            show(section.closing)
    show()
    show_columns(model, whole=True)
