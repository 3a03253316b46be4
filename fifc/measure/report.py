"""One self-contained HTML page about a model and a table."""

from collections import Counter
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from fifc import __version__
from fifc.arrays import Bools, Floats, Ints
from fifc.errors import FifcError, require
from fifc.measure.drift import DriftStats
from fifc.measure.evaluation import Examiner
from fifc.model.overview import overview, untaught
from fifc.model.pages import render
from fifc.model.privacy import without_cells
from fifc.model.state import State
from fifc.scoring import phrases, scan
from fifc.scoring.program import Program
from fifc.scoring.reasons import Explanation, explain
from fifc.table.column import Column
from fifc.table.rows import Rows
from fifc.table.source import Table
from fifc.table.unicode import normalise

MOST_COLUMNS = 48
_MOST_CONTEXT = 6


@dataclass(frozen=True)
class TopRow:
    """`cells` (columns,) is its row of the matrix, and `context` its cells that are no features."""

    number: int
    explanation: Explanation
    cells: Floats
    context: dict[str, str]


@dataclass(frozen=True)
class _Panel:
    column: Column
    picture: str
    blamed: int
    blank: int


@dataclass
class _GuardCount:
    program: Program
    count: int = 0

    def add(self, rows: Rows) -> None:
        schema = self.program.schema
        self.count += int((self.program.guards.excess(schema, schema.encode(rows)) > 0).sum())


def report(model: State, table: Table, title: str, verdicts: Floats | None, top: int) -> str:
    """Render the page. `verdicts` has 1, 0 or NaN for every row, if the table has labels."""
    require(find_spec("matplotlib"), "the report needs matplotlib: pip install matplotlib")
    from fifc.measure import plots

    program, scorer = model.program, model.program.scorer
    # A forest that was imported without data has nothing to drift from.
    stats, examiner = DriftStats(model) if len(model.training.sample) else None, Examiner(model)
    guarded = _GuardCount(program)
    watchers = [examiner.add, guarded.add, *([stats.add] if stats else [])]
    scores = scan.score_table(table, program, *watchers)
    require(len(scores), "the data has no rows")
    invalid = scan.describe_invalid(table, program, scores)
    require(not np.isnan(scores).all(), f"no row can be scored: {invalid}")
    evaluation = unmeasured = None
    try:
        evaluation = None if verdicts is None else examiner.evaluation(scores, verdicts)
    except FifcError as error:
        unmeasured = str(error)

    alerts, training = int((scores > model.threshold).sum()), model.sample_scores
    shown = _top_rows(model, table, scan.oddest(scores, min(top, alerts or top)))
    return render(
        "report",
        title=title,
        version=__version__,
        phrases=phrases,
        plots=plots,
        model=model,
        origin=model.origin,
        invalid=invalid,
        rows=len(scores),
        valid=int((~np.isnan(scores)).sum()),
        alerts=alerts,
        guarded=guarded.count,
        histogram=plots.score_histogram(
            scores[scores < scorer.top_score],
            training[training < scorer.top_score],
            model.threshold,
        ),
        series=_series(model, table, scores) if program.recipe.limits else None,
        top_rows=shown,
        panels=_panels(model, shown),
        overview=overview(model),
        effect=_effect_of_labels(model, table, scores > model.threshold),
        drift=stats and stats.drift(scores),
        evaluation=evaluation,
        unmeasured=unmeasured,
    )


def _series(model: State, table: Table, scores: Floats) -> dict[str, object]:
    from fifc.measure import plots
    from fifc.measure.episodes import Episodes

    episodes, times = Episodes(model, model.ignored), []
    for batch in table.batches():
        episodes.add(scan.Scored.of(model.program, batch))
        times.append(episodes.times(batch))
    spans = np.array([(each.start.position, each.end.position) for each in episodes.found], int)
    picture = plots.over_time(np.concatenate(times), scores, spans.reshape(-1, 2), model.threshold)
    return {"episodes": episodes, "picture": picture}


def _effect_of_labels(model: State, table: Table, alerts: Bools) -> dict[str, int] | None:
    """Count the alerts that labels cleared and raised, if the model can do without its labels."""
    if not len(model.labels):
        return None
    try:
        plain = untaught(model)
    except FifcError:
        return None
    before = scan.score_table(table, plain) > plain.threshold
    return {"cleared": int((before & ~alerts).sum()), "raised": int((alerts & ~before).sum())}


def _top_rows(model: State, table: Table, positions: Ints) -> list[TopRow]:
    program, ignored = model.program, set(map(normalise, model.ignored))
    rows = scan.fetch(table, program, positions)
    features = {column.name for column in program.schema.learned_inputs}
    others = [name for name in rows.texts if name not in features]
    others = [name for name in others if normalise(name) not in ignored][:_MOST_CONTEXT]
    texts = {name: rows.texts[name].tolist() for name in others}
    contexts = [
        {name: text for name in others if (text := texts[name][row])} for row in range(len(rows))
    ]
    numbers, matrix = (positions + 1).tolist(), program.schema.encode(rows)
    explanations = explain(program, rows)
    for each in explanations:
        each["reasons"] = without_cells(each["reasons"], ignored)
    return list(map(TopRow, numbers, explanations, matrix, contexts))


def _panels(model: State, rows: list[TopRow]) -> list[_Panel]:
    """A picture for each column, those most often given as a reason first."""
    from fifc.measure import plots

    schema = model.program.schema
    blamed = Counter(reason["column"] for row in rows for reason in row.explanation["reasons"])
    ordered = sorted(enumerate(schema.own_columns), key=lambda pair: -blamed[pair[1].name])
    panels = []
    for index, column in ordered[:MOST_COLUMNS]:
        cells = np.array([row.cells[index] for row in rows])
        if column.kind == "category":
            picture = plots.among_categories(column, cells)
        elif column.kind == "text":
            picture = plots.among_numbers(column, column.encode(model.training.sample), cells)
        else:
            picture = plots.among_numbers(column, model.training.matrix[:, index], cells)
        panels.append(_Panel(column, picture, blamed[column.name], int(np.isnan(cells).sum())))
    return panels
