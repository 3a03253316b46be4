"""What the SQL target needs beyond the listing: each engine's spellings, and trees that it parses.

The engines agree on CASE and on arithmetic, but not on how to quote a name, escape a string, trim
it, fold only its ASCII letters or try a cast. So a query is written for one of them.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fifc import limits
from fifc.compiler import formulas
from fifc.compiler.language import Language
from fifc.compiler.listing import RenderContext
from fifc.compiler.nodes import Leaf, Split
from fifc.compiler.sql_numbers import number, plain_number
from fifc.errors import require
from fifc.table.schema import normalise

_OWN_NAMES = "fifc_row fifc_invalid fifc_sum"
# The listing spells numbers as Python does, and `double` spells them again for the dialect.
SQL = Language(repr, "inf", "nan", frozenset(_OWN_NAMES.split()), unicode_names=True)
_CONTROL = r"[\0-\x1f\x7f]"


def _standard_string(text: str, character: str) -> str:
    """Control characters are made by a function, so that no change of line ends can touch them."""
    quoted = "'" + text.replace("'", "''") + "'"
    return re.sub(_CONTROL, lambda hit: f"' || {character}({ord(hit[0])}) || '", quoted)


def _spark_string(text: str) -> str:
    """Spark reads backslash escapes, and would put a variable's value in place of ${name}."""
    return "'" + re.sub(rf"{_CONTROL}|['\\$]", lambda hit: f"\\u{ord(hit[0]):04x}", text) + "'"


@dataclass(frozen=True)
class Dialect:
    """How its cells are read is in the template sql_NAME.j2."""

    title: str
    mark: str
    string: Callable[[str], str]
    number: Callable[[float], str] = plain_number
    most_columns: int = limits.COLUMNS
    most_nesting: int = limits.DEPTH

    def double(self, value: float | str) -> str:
        return "NULL" if math.isnan(float(value)) else self.number(float(value))

    def quote(self, name: str) -> str:
        require(
            name and "\0" not in name and not (self.mark == "`" and "${" in name),
            f"{self.title} cannot name {name!r} in a query; rename it",
        )
        return self.mark + name.replace(self.mark, 2 * self.mark) + self.mark


DIALECTS = {
    "duckdb": Dialect("DuckDB", '"', lambda text: _standard_string(text, "CHR")),
    "sqlite": Dialect(
        "SQLite",
        '"',
        lambda text: _standard_string(text, "CHAR"),
        number,
        limits.SQLITE_COLUMNS,
        limits.SQLITE_NESTING,
    ),
    "spark": Dialect("Spark SQL", "`", _spark_string),
}

Clause = tuple[str, int, Leaf | Split, str]


def clauses(node: Leaf | Split, depth: int = 0) -> Iterator[Clause]:
    """(what, depth, node, note) for one CASE: a WHEN for "below" or "above", and last "else".

    A split's smaller side goes in a WHEN, and its larger side carries on in the same CASE. So
    nesting grows with the logarithm of the leaves, however deep the tree is.
    """
    note = ""
    while isinstance(node, Split):
        sides = [("below", node.below, node.below_note), ("above", node.above, node.above_note)]
        (side, small, small_note), (_, large, note) = sorted(sides, key=lambda each: each[1].size)
        yield side, depth, node, small_note
        if isinstance(small, Split):
            yield from clauses(small, depth + 1)
        node = large
    yield "else", depth, node, note


def result_prefix(names: Iterable[str]) -> str:
    """What goes before "score" and "verdict", so that they do not clash with these columns."""
    return "fifc_" * any(normalise(name) in ("score", "verdict") for name in names)


def context(listing: RenderContext) -> dict[str, Any]:
    engine, schema = listing.options["dialect"], listing.program.schema
    require(engine in DIALECTS, f"the dialect must be one of {', '.join(DIALECTS)}, not {engine!r}")
    dialect = DIALECTS[engine]
    _check_limits(listing, dialect)
    slots = [*listing.inputs, *listing.fields]
    alias = {field.column.name: dialect.quote(field.identifier) for field in slots}
    derived = {
        alias[column.name]: formulas.render(column.formula, "sql", alias.__getitem__)
        for column in schema.columns
        if column.formula
    }
    return {
        "engine": engine,
        "dialect": dialect,
        "double": dialect.double,
        "table": ".".join(map(dialect.quote, listing.options["table"].split("."))),
        "alias": alias,
        "derived": derived,
        "clauses": clauses,
        "prefix": result_prefix(alias),
    }


def _check_limits(listing: RenderContext, dialect: Dialect) -> None:
    schema = listing.program.schema
    nesting = max(depth for root in listing.trees for _, depth, _, _ in clauses(root)) + 1
    categories = sum(len(column.categories) for column in schema.inputs)
    for count, what, most, fix in (
        (len(schema.columns + schema.operands), "columns", dialect.most_columns, "--ignore"),
        (categories, "categories", limits.SQL_CATEGORIES, "--ignore for the largest column"),
        (nesting, "levels of CASE", dialect.most_nesting, "a smaller --sample-size or --depth"),
    ):
        require(
            count <= most,
            f"the model needs {count:,} {what}, past the limit of {most:,} for {dialect.title}; "
            f"train with {fix}",
        )
    name, times = Counter(column.name.lower() for column in schema.inputs).most_common(1)[0]
    require(times == 1, f"SQL cannot tell apart {times} columns named {name!r} in different case")
