"""fifc train"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from typing import Any

import click
import numpy as np

from fifc.arrays import Floats
from fifc.cli.options import model_option, reading_options, share
from fifc.cli.status import show_columns, show_cutoff, show_labels
from fifc.cli.terminal import remark, show, show_table
from fifc.detectors import DETECTORS
from fifc.errors import FifcError
from fifc.measure.alert_changes import Comparison, Judged
from fifc.measure.diff import compare_on
from fifc.measure.diff_text import alert_lines
from fifc.model import modelfile
from fifc.model.editor import Editor
from fifc.model.privacy import newly_held
from fifc.model.state import State
from fifc.model.training import open_training, train_with
from fifc.options import LEARNERS, NODE_FEATURES, SCALES, Reading
from fifc.scoring import scan
from fifc.scoring.phrases import describe
from fifc.scoring.program import Program
from fifc.scoring.reasons import explain
from fifc.table.source import Table
from fifc.wording import counted, shortened, spell

ODDEST_SHOWN = 10
CHANGES_SHOWN = 5


@click.command()
@click.argument("data")
@model_option
@click.option("--label", metavar="COL", help="A column of verdicts; blank is unknown.")
@click.option("--anomaly", multiple=True, metavar="VALUE", help="The label that means anomaly.")
@click.option("--ignore", multiple=True, metavar="COL", help="Leave a column out.")
@click.option("--keep", multiple=True, metavar="COL", help="Use a column that would be left out.")
@click.option("--number", multiple=True, metavar="COL", help="Read a column as numbers.")
@click.option("--category", multiple=True, metavar="COL", help="Read a column as categories.")
@click.option("--derive", multiple=True, metavar="NAME=FORMULA", help="Add a computed column.")
@click.option("--per", metavar="COL", help="Judge numbers against each entity's own usual.")
@click.option("--by", multiple=True, metavar="COL", help="Sum up raw events by this key.")
@click.option("--window", metavar="LENGTH", help="Sum up each 15m, 1h, 2d... of raw events.")
@click.option("--time", metavar="COL", help="The column that says when.  [default: guessed]")
@click.option("--series/--no-series", default=None, help="The rows are readings in time order.")
@click.option("--alerts", type=share, metavar="SHARE", help="Rows to flag.  [default: 1%]")
@click.option("--detector", type=click.Choice(list(DETECTORS)), help="[default: forest]")
@click.option("--trees", type=int, metavar="N", help="[default: 100]")
@click.option("--sample-size", type=int, metavar="N", help="Rows a tree.  [default: 256]")
@click.option("--depth", type=int, metavar="N", help="[default: log2 of the sample size]")
@click.option("--seed", type=int, metavar="N", help="[default: 0]")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Threads.  [default: 1]")
@click.option("--plain/--no-plain", default=None, help="The classic isolation forest.")
@click.option("--guards/--no-guards", default=None, help="[default: guards, unless --plain]")
@click.option("--learner", type=click.Choice(LEARNERS), help=f"[default: {LEARNERS[0]}]")
@click.option("--node-features", type=click.Choice(NODE_FEATURES), help="[default: both]")
@click.option("--tune/--no-tune", default=None, help="Whether to train the carried evaluator on.")
@click.option("--fresh", is_flag=True, help="Start over, and keep the old model as a backup.")
@click.option("--neighbours", type=int, metavar="N", help="For knn and lof.  [default: 10]")
@click.option("--components", type=int, metavar="N", help="For pca, autoencoder, collaborative.")
@click.option("--scale", type=click.Choice(SCALES), help="Whether distances use scaled columns.")
@click.option("--text", metavar="COL", help="For bayes: the column of text.")
@click.option("--user", metavar="COL", help="For collaborative and content: who.")
@click.option("--item", metavar="COL", help="For collaborative and content: what.")
@click.option("--value", metavar="COL", help="For collaborative and content: how much.")
@click.option("--item-features", metavar="DATA", help="For content: a table of the items.")
@reading_options
def command(data: str, model_path: str, fresh: bool, reading: Reading, **options: Any) -> None:
    """Learn what is odd in DATA, save the model, and show the oddest rows.

    Over an existing model, this keeps its options, labels and evaluator.

    \b
    Example:
      fifc train data.csv --ignore session_id --alerts 0.5%
      fifc train access.log --by client --window 1h
    """
    chosen = options | asdict(reading)
    given = {name: value for name, value in chosen.items() if value not in (None, ())}
    with modelfile.locked(model_path):
        earlier = None if fresh else _earlier_model(model_path)
        with _naming_earlier_options() if earlier else nullcontext():
            rows = open_training(data, given, earlier)
            editor = (
                Editor(earlier).retrain(rows, None, given)
                if earlier
                else Editor(*train_with(rows, None, given))
            )
        backup = editor.save(model_path, fresh=fresh)

    model = editor.state
    for note in editor.notes:
        remark(note)
    show_columns(model)
    scores = _show_oddest(rows.table, model.program)
    if earlier:
        show()
        try:
            _show_changes(
                compare_on(Judged(model.program, rows.table, scores), earlier, data, reading)
            )
        except FifcError as error:
            remark(f"The earlier model cannot score this data for comparison: {error}")
    show()
    show_cutoff(model)
    if len(model.labels):
        show_labels(model)
    _remark_on_model(model, earlier)
    if notice := newly_held(model_path, earlier, model):
        remark(notice)
    if backup:
        remark(f"The earlier model is kept as {backup}.")
    remark(f"Saved {model_path}, trained on {counted(model.program.schema.training_rows, 'row')}.")


def _earlier_model(path: str) -> State | None:
    try:
        return modelfile.read(path) if modelfile.exists(path) else None
    except FifcError as error:
        raise FifcError(f"{error}. With --fresh, it is kept as a backup and replaced") from error


@contextmanager
def _naming_earlier_options() -> Iterator[None]:
    try:
        yield
    except FifcError as error:
        if "--fresh" in str(error):
            raise
        hint = "The existing model's options apply; --fresh starts over."
        raise FifcError(f"{error.cause} ({hint})", error.options) from error


def _show_oddest(table: Table, program: Program) -> Floats:
    """Score the table in one pass, and keep only the scores and the rows that will be shown."""
    oddest, scores = scan.Leaders(ODDEST_SHOWN), []
    typed = ((batch, batch.rows(program.schema.inputs)) for batch in table.batches())
    for batch, rows in table.ahead(typed):
        scores.append(program.score_rows(rows))
        oddest.offer(batch, scores[-1])
    show()
    _show_rows("The oddest rows:", program, oddest)
    return np.concatenate(scores)


def _show_rows(title: str, program: Program, leaders: scan.Leaders) -> None:
    if not leaders.batches:
        return
    (batch,) = leaders.batches
    rows = batch.snapshot(program.schema.inputs)
    inputs = {column.name for column in program.schema.inputs}
    # The first context column that tells these rows apart, such as a host or an id.
    keys = [
        name
        for name, texts in rows.texts.items()
        if name not in inputs and len(texts.values) > len(rows) / 2
    ][:1]
    columns = (
        batch.positions + 1,
        *([shortened(spell(cell), 24) for cell in rows.values(key)] for key in keys),
        [f"{score:.4g}" for score in leaders.scores],
        [describe(each["reasons"], program.schema.kinds) for each in explain(program, rows)],
    )
    show(title)
    show_table(("row", *keys, "score", "why"), zip(*columns, strict=True))


def _show_changes(compared: Comparison) -> None:
    old, new = compared.old, compared.new
    for line in alert_lines(compared.changes(), "Against the earlier model on these rows"):
        show(line)
    for title, judged, changed in (
        ("Came:", new, compared.came),
        ("Went, as the earlier model saw them:", old, compared.went),
    ):
        leaders, scores = scan.Leaders(CHANGES_SHOWN), np.where(changed, judged.scores, np.nan)
        if changed.any() and isinstance(judged.rows, Table):
            for batch in judged.rows.pick(scan.oddest(scores, CHANGES_SHOWN)):
                leaders.offer(batch, scores[batch.positions])
            show()
            _show_rows(title, judged.program, leaders)


def _remark_on_model(model: State, earlier: State | None) -> None:
    if earlier:
        labels = counted(len(earlier.labels), "label")
        kept = (
            f"options, {labels} and evaluator"
            if model.training.inherited
            else f"options and {labels}"
        )
        remark(f"Kept the earlier model's {kept}; --fresh starts over.")
        if earlier.evaluator_weights and not model.training.inherited:
            remark(
                "Its evaluator was for other columns or options, so the labels taught a new one."
            )
