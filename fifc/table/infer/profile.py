"""Read a table for training: its schema, an even sample of its rows, and its labelled rows.

The first rows suggest a plan, by which the whole table is then read. If the even sample suggests
another plan, the table is read once more; that is rare.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from fifc import limits
from fifc.arrays import Bools, Floats
from fifc.errors import FifcError, require
from fifc.options import Options
from fifc.table.block import Block
from fifc.table.column import Column
from fifc.table.infer.faults import Faults
from fifc.table.infer.left_out import left_out_times
from fifc.table.infer.plan import Plan, make_plan, read_overrides
from fifc.table.infer.roles import ALWAYS_BLANK
from fifc.table.infer.statistics import ColumnStats, Reservoir
from fifc.table.ordered import Ordered
from fifc.table.rows import Rows
from fifc.table.schema import Schema
from fifc.table.table import Batch, Table, join
from fifc.table.verdicts import batch_verdicts, no_row_is, read_verdicts

_FIRST_ROWS = 2_000
_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 2_000_000


@dataclass(frozen=True)
class Profile:
    """`labelled` holds the schema's inputs and, as text, the other columns but the label's."""

    schema: Schema
    sample: Rows
    labelled: Rows
    anomalous: Bools
    left_out: dict[str, str]
    notes: list[str]
    data_hash: str
    # Timestamps that were left out, whose hour or weekday may yet explain another column.
    times: list[tuple[Column, Floats]]
    # The sample's rows as they were written, with the columns that were left out.
    written: Batch
    # The sample's numbers, sorted. Whoever changes the sample drops these.
    ordered: Ordered | None = None


def profile(
    table: Table,
    options: Options,
    labels: Any = None,
    earlier: Schema | None = None,
    sample_rows: int = 0,
) -> Profile:
    require(labels is None or not options.label, "give a label column or a sequence, not both")
    batches = table.batches()
    first = next(batches, None)
    if first is None:
        raise FifcError(f"{table.title} has no rows")
    overrides = read_overrides(table, options, earlier)
    verdicts = None if labels is None else read_verdicts(labels, options.anomaly)
    size = rows_to_sample(len(table.names), options, sample_rows)

    seen = first if len(first) <= _FIRST_ROWS else first.take(np.arange(_FIRST_ROWS))
    plan = make_plan(seen, overrides)
    scan, is_array = Scan(plan, options, verdicts, size), isinstance(first.cells, Block)
    if is_array:
        scan.sample.expect(sum(len(part.lines) for part in table.read()))
    (sample,) = scan.over(table, chain([first], batches)).sample.draw(size)
    evidence, better = sample, plan
    # A second reading may come upon cells that the first did not look at. An array of numbers has
    # no spellings to guess, and loses no column.
    for _ in range(0 if is_array or len(seen) == scan.stats.rows else 2):
        for rows in scan.faults.examples:
            evidence = join([evidence, rows.take(~np.isin(rows.positions, evidence.positions))])
        if (better := make_plan(evidence, overrides)).read == plan.read:
            break
        scan = Scan(plan := better, options, verdicts, size).over(table, table.batches())
    scan.faults.refuse(better.question, overrides.operands)
    return _conclude(scan, better, sample, kept=overrides.wanted | overrides.operands)


def rows_to_sample(width: int, options: Options, least: int) -> int:
    usual = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // width), _FIRST_ROWS)
    return max(usual, least, 4 * options.sample_size)


class Scan:
    """One reading of the whole table by one plan."""

    def __init__(self, plan: Plan, options: Options, given: Floats | None, size: int) -> None:
        self.plan, self.options, self.given = plan, options, given
        self.stats, self.sample = ColumnStats(plan), Reservoir(size)
        most = limits.COLUMN_LABELS if given is None else len(given)
        self.normals, self.anomalies = Reservoir(most), Reservoir(most)
        self.faults = Faults()

    def over(self, table: Table, batches: Iterable[Batch]) -> "Scan":
        rng = np.random.default_rng([self.options.seed, 1])
        typed = ((batch, *batch.parse(self.plan.read)) for batch in batches)
        for batch, rows, strays in table.ahead(typed):
            self.stats.add(batch, rows)
            self.faults.add(batch, strays)
            keys = rng.random(len(batch))
            self.sample.offer(batch, keys, np.arange(len(batch)))
            if (verdicts := self._verdicts(batch)) is not None:
                self.normals.offer(batch, keys, np.flatnonzero(verdicts == 0))
                self.anomalies.offer(batch, keys, np.flatnonzero(verdicts == 1))
        if self.given is not None and len(self.given) != self.stats.rows:
            raise FifcError(f"there are {len(self.given):,} labels for {self.stats.rows:,} rows")
        return self

    def _verdicts(self, batch: Batch) -> Floats | None:
        label, anomaly = self.options.label, self.options.anomaly
        if not label:
            start = batch.positions[0]
            return None if self.given is None else self.given[start : start + len(batch)]
        return batch_verdicts(batch, label, anomaly)

    def labelled(self, inputs: Sequence[Column]) -> tuple[Rows, Bools, list[str]]:
        """The labelled rows. If there are too many, the rarer class gets up to half the limit."""
        classes, label = (self.normals, self.anomalies), self.options.label
        require(
            self.anomalies.offered or not (self.options.anomaly and self.normals.offered),
            no_row_is(self.options.anomaly),
        )
        rare, common = sorted(classes, key=lambda each: each.offered)
        rare.size = min(rare.offered, rare.size // 2)
        common.size -= rare.size
        normals, anomalies = (each.draw(each.size) for each in classes)
        if not (normals or anomalies):
            return Rows(0), np.empty(0, bool), []
        batch = join([*normals, *anomalies])
        order = np.argsort(batch.positions)
        anomalous = order >= sum(map(len, normals))
        rows = batch.take(order).snapshot(inputs, [batch.table.find(label)] if label else [])
        total = sum(each.offered for each in classes)
        note = (
            f"Learning from {len(rows):,} of the {total:,} labels, drawn evenly: "
            f"{anomalous.sum():,} of {self.anomalies.offered:,} anomalies "
            f"and {(~anomalous).sum():,} of {self.normals.offered:,} normal rows."
        )
        return rows, anomalous, [note] if len(rows) < total else []


def _conclude(scan: Scan, plan: Plan, sample: Batch, kept: frozenset[str]) -> Profile:
    table, rows = sample.table, sample.rows(scan.plan.read)
    blank = {n for n in scan.stats.always_blank() if not table.bare and table.find(n) not in kept}
    in_order = sorted(map(table.find, blank), key=table.names.index)
    left_out = plan.left_out | dict.fromkeys(in_order, ALWAYS_BLANK)
    numbers = scan.stats.numbers(rows)
    ordered = replace(Ordered.of(numbers.array), names=list(numbers))
    described = scan.stats.described(ordered)
    read = [described[each.name] for each in scan.plan.read if each.name not in blank]
    read = [
        replace(each, optional=True)
        if each.blanks and table.find(each.name) in table.absent
        else each
        for each in read
    ]
    derived = [described[each.name] for each in plan.derived]
    schema = Schema(
        (*(each for each in read if each.name not in plan.operands), *derived),
        tuple(each for each in read if each.name in plan.operands),
        scan.stats.rows,
    )
    reasons = ", ".join(f"{name!r} ({why})" for name, why in list(left_out.items())[:8])
    cure = "--keep COLUMN uses one anyway"
    if len(table.names) == 1 and table.reading.separator:
        cure = "if the lines hold several cells, give the --separator, or save the file as CSV"
    require(schema.columns, f"no column is left to learn from: {reasons}; {cure}")
    names = {each.name for each in read}
    if not numbers.keys() <= names:
        numbers = Block.of({n: each for n, each in numbers.items() if n in names}, len(rows))
    rows = Rows(len(rows), numbers, {n: texts for n, texts in rows.texts.items() if n in names})
    labelled, anomalous, notes = scan.labelled(schema.inputs)
    digest = scan.stats.digest(schema.inputs)
    notes, times = [*table.notes, *plan.notes, *notes], left_out_times(sample, left_out)
    return Profile(
        schema, rows, labelled, anomalous, left_out, notes, digest, times, sample, ordered
    )
