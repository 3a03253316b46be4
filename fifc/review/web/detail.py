"""What the page shows about the chosen row: its reasons, its cells, and the rows around it."""

from dataclasses import dataclass

import numpy as np

from fifc.labels.store import VERDICTS, Labels
from fifc.model.state import State
from fifc.review.groups import Groups
from fifc.review.web import charts
from fifc.scoring.phrases import remarks_on
from fifc.scoring.reasons import Reason
from fifc.table.column import Column
from fifc.table.infer.roles import ALWAYS_BLANK
from fifc.table.rows import Rows
from fifc.wording import shortened, spell

MOST_REASONS = 6
MOST_CELLS = 200
_LONGEST_CELL = 2_000
_TABLE_COLUMNS, _TABLE_CONTEXT = 6, 2
_NEAREST = 3
# Only the latest labels are searched for the nearest, so that the wait does not grow with them.
_LATEST_LABELS = 5_000


@dataclass(frozen=True)
class Drawn:
    """A reason, with a picture of its column if the model has kept that column's values."""

    column: str
    value: str
    remark: str
    histogram: charts.Histogram | None = None
    shares: list[charts.Share] | None = None


@dataclass(frozen=True)
class Labelled:
    verdict: str
    by: str | None
    when: str | None
    note: str | None
    cells: list[str]


@dataclass(frozen=True)
class Detail:
    """One `row` and some of its `group`, as the `model` sees them."""

    model: State
    row: Rows
    reasons: list[Reason]
    group: Rows
    groups: Groups

    @property
    def context(self) -> dict[str, str]:
        """The cells that the model does not learn from. They come from the open file."""
        return self._cells(context_names(self.model, self.row))

    @property
    def features(self) -> dict[str, str]:
        return self._cells([column.name for column in self.model.training.schema.inputs])

    @property
    def table_columns(self) -> list[str]:
        """What a table of similar rows shows: some context, the reasons, and other features."""
        features = self.features
        named = [each["column"] for each in self.reasons if each["column"] in features]
        return list(dict.fromkeys([*list(self.context)[:_TABLE_CONTEXT], *named, *features]))[
            :_TABLE_COLUMNS
        ]

    def table(self, rows: Rows) -> list[list[str]]:
        columns = [
            [self._spell(name, cell) for cell in rows.values(name)]
            if name in rows.texts or name in rows.numbers
            else [""] * len(rows)
            for name in self.table_columns
        ]
        return [list(cells) for cells in zip(*columns, strict=True)]

    def drawn_reasons(self) -> list[Drawn]:
        schema, sample = self.model.program.schema, self.model.training.sample
        own, others = schema.values(self.row), schema.values(self.group)
        in_training, drawn = self.model.training.matrix, []
        indices = {column.name: index for index, column in enumerate(schema.own_columns)}
        for reason in self.reasons[:MOST_REASONS]:
            name, column = reason["column"], self._columns.get(reason["column"])
            histogram = shares = None
            if column and column.kind == "category":
                shares = charts.among_categories(column, own[name][0], self.row.values(name)[0])
            elif column and column.kind != "text" and not column.is_private:
                values = in_training[:, indices[name]] if name in indices else column.encode(sample)
                usual = [each for each in reason["usual"] if not isinstance(each, str)]
                histogram = charts.among_numbers(column, values, own[name][0], others[name], usual)
            value = shortened(self._spell(name, reason["value"]), 200)
            remarks = remarks_on(reason, schema.kinds[name])
            drawn.append(Drawn(name, value, remarks, histogram, shares))
        return drawn

    def own_label(self) -> Labelled | None:
        labels, inputs = self.model.labels, self.model.training.schema.kept_inputs
        this = Labels.of(self.row, np.zeros(1, bool), inputs)
        return next(iter(self._labelled(labels.take(labels.among(this, inputs)))), None)

    def nearest_labels(self) -> list[Labelled]:
        labels = self.model.labels.take(slice(-_LATEST_LABELS, None))
        distances = self.groups.distances(self.row, labels.rows)
        return self._labelled(labels.take(np.argsort(distances, kind="stable")[:_NEAREST]))

    def _labelled(self, labels: Labels) -> list[Labelled]:
        rows = Rows(len(labels), labels.rows.numbers, labels.context.texts | labels.rows.texts)
        verdicts = [VERDICTS[each] for each in labels.anomalous.tolist()]
        return list(map(Labelled, verdicts, *labels.given.signatures(), self.table(rows)))

    @property
    def _columns(self) -> dict[str, Column]:
        schema = self.model.program.schema
        return {column.name: column for column in (*schema.own_columns, *schema.operands)}

    def _cells(self, names: list[str]) -> dict[str, str]:
        return {name: self._spell(name, self.row.values(name)[0]) for name in names[:MOST_CELLS]}

    def _spell(self, name: str, cell: float | str | None) -> str:
        if isinstance(cell, str):
            return shortened(cell, _LONGEST_CELL)
        return spell(cell, self.model.program.schema.kinds.get(name, "number"))


def context_names(model: State, rows: Rows) -> list[str]:
    """The columns that the model does not learn from. Those that were always blank come last."""
    features, reasons = (
        {each.name for each in model.training.schema.inputs},
        model.training.left_out,
    )
    names = [name for name in (*rows.texts, *rows.numbers) if name not in features]
    return sorted(names, key=lambda name: reasons.get(name) == ALWAYS_BLANK)


def verdicts_on(model: State, rows: Rows) -> list[str | None]:
    """The label of each of the rows that has one."""
    inputs = model.training.schema.kept_inputs
    as_normal = Labels.of(rows, np.zeros(len(rows), bool), inputs)
    normal, anomalous = (
        as_normal.agreeing(model.labels, inputs),
        as_normal.opposing(model.labels, inputs),
    )
    return [
        VERDICTS[a] if a or n else None
        for n, a in zip(normal.tolist(), anomalous.tolist(), strict=True)
    ]
