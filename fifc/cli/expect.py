"""fifc expect"""

import click

from fifc.cli.options import model_option, reading_options
from fifc.cli.terminal import remark
from fifc.detectors.recommenders.recommend import expect, pair_columns
from fifc.model import modelfile
from fifc.options import Reading
from fifc.table.files.output import writing_csv
from fifc.table.source import open_table


@click.command()
@click.argument("data")
@model_option
@click.option("-o", "--output", metavar="FILE", help="A .csv, .tsv or .csv.gz file to write.")
@reading_options
def command(data: str, model_path: str, output: str | None, reading: Reading) -> None:
    """Write each row of DATA as CSV, with the value expected for its user and item.

    This needs a collaborative or content model. DATA need not hold the value itself.

    \b
    Example:
      fifc expect pairs.csv -o expected.csv
    """
    program = modelfile.read(model_path).program
    pair = pair_columns(program)
    table = open_table(data, reading, pair)
    table.check(pair)
    with writing_csv([*table.header, "expected"], output, spare=(data, model_path)) as writer:
        for batch in table.batches():
            writer.write([*batch.cells.values(), expect(program, batch.rows(pair))])
    for note in table.notes:
        remark(note)
