"""fifc score"""

from collections.abc import Iterator

import click
import numpy as np

from fifc.cli.options import model_option, reading_options
from fifc.cli.terminal import remark
from fifc.measure.episodes import Episodes
from fifc.model import modelfile
from fifc.options import Reading
from fifc.scoring import results
from fifc.scoring.scan import Scored
from fifc.table.condition import VERDICTS
from fifc.table.files.output import writing_csv
from fifc.wording import counted

MOST_EPISODES_SHOWN = 50


@click.command()
@click.argument("data")
@model_option
@click.option("-o", "--output", metavar="FILE", help="A .csv, .tsv or .csv.gz file to write.")
@click.option("--explain", is_flag=True, help="Give the reason for every alert.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the N highest scores.")
@reading_options
def command(
    data: str, model_path: str, output: str | None, explain: bool, top: int | None, reading: Reading
) -> None:
    """Write each row of DATA as CSV, with its score, verdict and reason.

    The verdict is normal, anomaly, or invalid for a row that cannot be read. For a model
    trained with --series, the alerts are also summed up as episodes.

    \b
    Example:
      fifc score new.csv --explain -o scored.csv
    """
    model = modelfile.read(model_path)
    program, table = model.program, model.open_rows(data, reading)
    table.check(program.schema.inputs)
    counts, problems = np.zeros(len(VERDICTS), dtype=np.int64), list[str]()
    episodes = Episodes(model) if program.recipe.limits else None

    def parts() -> Iterator[Scored]:
        for part in Scored.batches(program, table):
            counts[:] += np.bincount(part.verdicts, minlength=len(counts))
            if part.problems and not problems:
                index, problem = next(iter(part.problems.items()))
                problems.append(f"{part.batch.where(index)}: {problem}")
            if episodes:
                episodes.add(part)
            yield part

    with writing_csv(results.header(table), output, spare=(data, model_path)) as writer:
        for part in results.highest(parts(), top) if top else parts():
            results.write(writer, part, explain & ((part.verdicts == 1) | bool(top)))

    for note in table.notes:
        remark(note)
    _, alerts, invalid = counts.tolist()
    remark(f"Scored {counted(counts.sum(), 'row')}: {counted(alerts, 'alert')}.")
    if invalid:
        remark(f"{counted(invalid, 'invalid row')}; the first is {problems[0]}")
    for line in episodes.summary(MOST_EPISODES_SHOWN) if episodes else ():
        remark(line)
