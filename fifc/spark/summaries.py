"""Count each column's blanks, range and categories over all rows, on the executors."""

import hashlib
from collections import Counter

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from fifc import limits
from fifc.compiler.expressions import code_of
from fifc.compiler.sql_numbers import number
from fifc.errors import require
from fifc.spark.cells import SPARK, SqlCells
from fifc.table.infer.statistics import Summary
from fifc.table.parse.cells import spell
from fifc.table.schema import Schema


def summarise(frame: DataFrame, schema: Schema, rows: int) -> tuple[Schema, str]:
    """The schema with the blanks, ranges and categories of all rows, and a hash of those."""
    cells, everything = SqlCells(frame, schema.inputs), (*schema.columns, *schema.operands)
    numbers: dict[str, str] = {}
    for column in sorted(everything, key=lambda column: column.formula is not None):
        if column.definition:
            numbers[column.name] = code_of(column.definition, SPARK.language, numbers.__getitem__)
        elif column.kind in ("number", "time"):
            numbers[column.name] = f"NANVL({cells.values[column.name]}, NULL)"
            for blank in column.blank_numbers:
                numbers[column.name] = f"NULLIF({numbers[column.name]}, {number(blank)})"
    aggregates = [
        f"STRUCT(COUNT({value}), MIN({finite}), MAX({finite}), MIN({stray}))"
        for name, value in numbers.items()
        for finite in [f"IF(ABS({value}) < 1e308 * 10, {value}, NULL)"]
        for stray in [cells.strays.get(name, "NULL")]
    ]
    checksum = f"SUM(CAST(XXHASH64({', '.join(cells.values.values())}) AS DECIMAL(38)))"
    ((*figures, digest),) = frame.selectExpr(*aggregates, checksum).collect()
    summaries = _count_categories(frame, schema, cells)
    for name, (filled, least, greatest, stray) in zip(numbers, figures, strict=True):
        require(stray is None, f"{stray!r} in column {name!r} is not a number; cast or clean it")
        summaries[name] = Summary(rows - filled, least or 0.0, greatest or 0.0)
    columns = tuple(summaries.get(c.name, Summary(c.blanks)).describe(c) for c in everything)
    width = len(schema.columns)
    data_hash = hashlib.sha256(f"{list(cells.values)} {digest}".encode()).hexdigest()
    return Schema(columns[:width], columns[width:], rows), data_hash


def _count_categories(frame: DataFrame, schema: Schema, cells: SqlCells) -> dict[str, Summary]:
    columns = [column for column in schema.inputs if column.kind == "category"]
    if not columns:
        return {}
    values = [sql.expr(cells.values[column.name]) for column in columns]
    typed = frame.select(values).toDF(*map(str, range(len(values))))
    grouped = typed.groupingSets([[name] for name in typed.columns], *typed.columns)
    counted = grouped.agg(sql.count("*"), *map(sql.grouping, typed.columns))
    found = counted.limit(limits.CATEGORIES + 1).collect()
    require(
        len(found) <= limits.CATEGORIES,
        f"the frame is past the limit of {limits.CATEGORIES:,} categories; ignore a column of them",
    )
    counts = [Counter[str]() for _ in columns]
    for row in found:
        index = row[len(columns) + 1 :].index(0)
        counts[index][spell(row[index]) or ""] += row[len(columns)]
    # The sample's spellings come first, so that the order in which tasks finish does not matter.
    return {
        column.name: Summary(counts={t: seen[t] for t in (*column.categories, *sorted(seen))})
        for column, seen in zip(columns, counts, strict=True)
    }
