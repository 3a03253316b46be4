"""A model's summary of itself, for a notebook or a Python prompt."""

from collections.abc import Collection
from dataclasses import dataclass

from fifc.model.state import State
from fifc.scoring.phrases import describe_column, describe_operand
from fifc.table.unicode import normalise
from fifc.wording import counted, safe, shortened

MOST_COLUMNS = 20


@dataclass(frozen=True)
class Summary:
    """`columns` has each column's name, how it is read and what training saw in it."""

    title: str
    facts: list[str]
    columns: list[tuple[str, str, str]]

    @classmethod
    def of(cls, model: State) -> "Summary":
        schema, labels = model.program.schema, model.labels
        alerts, anomalies = model.sample_scores > model.threshold, int(labels.anomalous.sum())
        facts = [
            f"Labels: {len(labels):,} ({len(labels) - anomalies:,} normal, {anomalies:,} anomaly).",
            f"Cut-off: {model.threshold:.4g} ({model.cutoff_rule}).",
            *([f"Alerts: {alerts.mean():.2%} of the training rows."] if len(alerts) else []),
            *(f"Override {n}: {each}." for n, each in enumerate(model.program.overrides, 1)),
        ]
        used = [
            (each.name, str(each.kind), describe_column(each, schema))
            for each in schema.own_columns
        ]
        used += [(each.name, each.kind, describe_operand(each, schema)) for each in schema.operands]
        left_out = [(name, "left out", why) for name, why in model.training.left_out.items()]
        detector, rows = model.training.options.detector, counted(schema.training_rows, "row")
        title = f"fifc.Model {model.origin.model_id}: {detector}, trained on {rows}"
        return cls(title, facts, [*_first(used), *_first(left_out)])

    def __str__(self) -> str:
        width = max(len(name) for name, _, _ in self.columns)
        columns = (f"  {name:{width}}  {kind:8}  {seen}" for name, kind, seen in self.columns)
        return "\n".join(safe(line).rstrip() for line in (self.title, *self.facts, *columns))


def _first(columns: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    shown = [(shortened(name, 40), kind, seen) for name, kind, seen in columns[:MOST_COLUMNS]]
    rest = len(columns) - len(shown)
    return [*shown, (f"and {rest:,} more", "", "")] if rest else shown


def left_out_notes(model: State, but: Collection[str] = ()) -> list[str]:
    """A note on the columns that training left out unasked, if there are any."""
    options, reasons = model.training.options, model.training.left_out
    asked = {
        *map(normalise, (*options.ignore, *but, *model.program.recipe.context)),
        normalise(options.label or ""),
    }
    names = [name for name in reasons if normalise(name) not in asked]
    if not names or options.text or options.user:
        return []
    listed = "; ".join(f"{name!r} ({reasons[name]})" for name in names[:MOST_COLUMNS])
    more = f"; and {len(names) - MOST_COLUMNS:,} more" if names[MOST_COLUMNS:] else ""
    return [
        f"Left out {counted(len(names), 'column')}: {listed}{more}. "
        "Name a column in keep= to learn from it, or in ignore= to leave it out on purpose."
    ]
