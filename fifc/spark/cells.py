"""Read a DataFrame's cells in Spark SQL, as a model's columns need them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pyspark.sql import DataFrame, types

from fifc.compiler.context import templates
from fifc.compiler.targets.sql import DIALECTS
from fifc.table.column import Column
from fifc.table.parse.values import NUMBER_BLANKS
from fifc.table.source import Table

SPARK = DIALECTS["spark"]
_NOT_IN_ARROW = types.YearMonthIntervalType, types.CalendarIntervalType, types.VariantType
_OUTER_SPACES = r"^\s+|\s+$"


class SqlCells:
    """SQL for each column's typed `values`, and for its `strays`: cells that should be numbers."""

    def __init__(self, frame: DataFrame, columns: Sequence[Column]) -> None:
        read: Any = templates().get_template("sql/spark.sql.j2").module
        cells, self.values, self.strays = plain_cells(frame), dict[str, str](), dict[str, str]()
        head = head_of(cells)
        for column in columns:
            cell, kind = cells[head.find(column.name)]
            if column.kind in ("category", "text"):
                value = cell if kind in ("double", "float") else read.as_text(cell)
            else:
                is_time = column.kind == "time" and kind not in ("bigint", "double", "int")
                value = read.as_time(cell) if is_time else read.as_number(cell)
                if kind == "string":
                    value = read.as_duration(cell) if column.is_duration else value
                    if column.points_group_thousands:  # Spark would take 1.512 for a fraction.
                        value = f"IF(CONTAINS({cell}, '.'), NULL, {value})"
                    blanks = ", ".join(
                        map(SPARK.string, sorted({*NUMBER_BLANKS, *column.blank_words}))
                    )
                    is_stray = f"{value} IS NULL AND LOWER(TRIM({cell})) NOT IN ({blanks})"
                    self.strays[column.name] = f"IF({is_stray}, {cell}, NULL)"
            self.values[column.name] = value


def plain_cells(frame: DataFrame) -> dict[str, tuple[str, str]]:
    """SQL for each column as the library would see it, and the type of that, by distinct name."""
    found = [
        cell
        for field in frame.schema
        for cell in _plain(field.name, SPARK.quote(field.name), field)
    ]
    names = head_of(name for name, _, _ in found).names
    return {name: (cell, kind) for name, (_, cell, kind) in zip(names, found, strict=True)}


def _plain(name: str, cell: str, field: types.StructField) -> Iterator[tuple[str, str, str]]:
    """A struct gives a column for each field, and a duration gives its seconds."""
    kind = field.dataType
    if isinstance(kind, types.StructType):
        for inner in kind:
            yield from _plain(f"{name}.{inner.name}", f"{cell}.{SPARK.quote(inner.name)}", inner)
    elif isinstance(kind, types.DayTimeIntervalType):
        seconds = f"CAST(CAST({cell} AS INTERVAL SECOND) AS DECIMAL(25, 6))"
        yield name, f"CAST({seconds} AS DOUBLE)", "double"
    elif isinstance(kind, types.BinaryType):
        text, unprintable = f"TRY_VALIDATE_UTF8({cell})", SPARK.string(r"\p{C}")
        is_text = (
            f"REGEXP_REPLACE({text}, {SPARK.string(_OUTER_SPACES)}, '') NOT RLIKE {unprintable}"
        )
        yield name, f"IF({is_text}, {text}, '0x' || LOWER(HEX({cell})))", "string"
    elif isinstance(kind, _NOT_IN_ARROW):
        yield name, f"CAST({cell} AS STRING)", "string"
    else:
        yield name, cell, kind.simpleString()


def head_of(names: Iterable[str]) -> Table:
    """A table with these names and no rows."""
    return Table(tuple(names), lambda: ())
