"""Read a DataFrame's cells in Spark SQL, as a model's columns need them."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame

from fifc.compiler.context import templates
from fifc.compiler.targets.sql import DIALECTS
from fifc.table.parse.values import NUMBER_BLANKS
from fifc.table.schema import Column
from fifc.table.source import Table

SPARK = DIALECTS["spark"]


class SqlCells:
    """SQL for each column's typed `values`, and for its `strays`: cells that should be numbers."""

    def __init__(self, frame: DataFrame, columns: Sequence[Column]) -> None:
        read: Any = templates().get_template("sql/spark.sql.j2").module
        head, self.values, self.strays = head_of(frame), dict[str, str](), dict[str, str]()
        types = dict(zip(head.names, frame.dtypes, strict=True))
        for column in columns:
            name, kind = types[head.find(column.name)]
            cell = SPARK.quote(name)
            if column.kind in ("category", "text"):
                value = cell if kind in ("double", "float") else read.as_text(cell)
            else:
                is_time = column.kind == "time" and kind not in ("bigint", "double", "int")
                value = read.as_time(cell) if is_time else read.as_number(cell)
                if kind == "string":
                    blanks = ", ".join(
                        map(SPARK.string, sorted({*NUMBER_BLANKS, *column.blank_words}))
                    )
                    is_stray = f"{value} IS NULL AND LOWER(TRIM({cell})) NOT IN ({blanks})"
                    self.strays[column.name] = f"IF({is_stray}, {cell}, NULL)"
            self.values[column.name] = value


def head_of(frame: DataFrame) -> Table:
    """The frame's names, as a table with no rows."""
    return Table(tuple(frame.columns), lambda: ())
