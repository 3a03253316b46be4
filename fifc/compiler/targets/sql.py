"""The SQL target: each engine's spellings, and trees in a shape that it can parse.

The engines agree on CASE and on arithmetic, but not on how to quote a name, escape a string, trim
it, fold only its ASCII letters or try a cast. So a query is written for one of them.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fifc import limits
from fifc.compiler.context import RenderContext
from fifc.compiler.language import Language
from fifc.compiler.nodes import Node
from fifc.compiler.sql_numbers import number, plain_number
from fifc.compiler.targets import sql_spellings
from fifc.compiler.targets.sql_steps import Steps
from fifc.errors import require
from fifc.forest.baked import Forest
from fifc.table.parse.cells import spell
from fifc.table.unicode import PADDING, normalise

_FLOAT = r"-?(inf|[0-9]+([.][0-9]+)?(e[-+][0-9]+)?)"
_EASY_NESTING = 8  # Every engine takes so many levels of CASE, and a default tree has no more.
_CONTROL = rf"[\0-\x1f\x7f{PADDING.replace(' ', '')}]"


def _standard_string(text: str, character: str, special: str = _CONTROL) -> str:
    """Invisible characters are made by a function, so that no editor can change them."""
    pieces = [
        f"{character}({ord(piece)})" if index % 2 else "'" + piece.replace("'", "''") + "'"
        for index, piece in enumerate(re.split(f"({special})", text))
        if piece
    ]
    return " || ".join(pieces) or "''"


def _spark_string(text: str) -> str:
    """Spark reads backslash escapes, and would put a variable's value in place of ${name}."""
    return "'" + re.sub(rf"{_CONTROL}|['\\$]", lambda hit: f"\\u{ord(hit[0]):04x}", text) + "'"


@dataclass(frozen=True)
class Dialect:
    """How its cells are read is in the template sql/NAME.sql.j2.

    A test for NULL beside a comparison slows the trees by a fifth or more. An engine that `fills`
    avoids it by a copy of the column with an infinity for NULL, and the others by nesting deeper.
    """

    title: str
    mark: str
    string: Callable[[str], str]
    number: Callable[[float], str] = plain_number
    most_columns: int = limits.COLUMNS
    most_nesting: int = limits.DEPTH
    spellings: Mapping[str, str] = field(default_factory=lambda: sql_spellings.STANDARD)
    unicode_names: bool = True
    fills: bool = False

    @cached_property
    def language(self) -> Language:
        """Identifiers that start like fifc's own names are given another start."""
        return Language(
            self.string,
            {**self.spellings, "column": self.quote("{0}")},
            finite=self.number,
            rename=lambda name: f"_{name}" if name.startswith("fifc_") else name,
            unicode_names=self.unicode_names,
        )

    def can_hold(self, text: str) -> bool:
        return "\0" not in text or self.title != "PostgreSQL"

    def quote(self, name: str) -> str:
        require(
            name and "\0" not in name and not (self.mark == "`" and "${" in name),
            f"{self.title} cannot name {name!r} in a query; rename it",
        )
        return self.mark + name.replace(self.mark, 2 * self.mark) + self.mark


DIALECTS = {
    "duckdb": Dialect("DuckDB", '"', lambda text: _standard_string(text, "CHR"), fills=True),
    "sqlite": Dialect(
        "SQLite",
        '"',
        lambda text: _standard_string(text, "CHAR"),
        number,
        limits.SQLITE_COLUMNS,
        limits.SQLITE_NESTING,
        sql_spellings.SQLITE,
    ),
    "spark": Dialect("Spark SQL", "`", _spark_string),
    # A setting decides whether it reads backslash escapes. It cuts names off after 63 bytes.
    "postgres": Dialect(
        "PostgreSQL",
        '"',
        lambda text: _standard_string(text, "CHR", rf"{_CONTROL}|\\"),
        lambda value: f"{value!r}::float8",
        limits.POSTGRES_COLUMNS,
        spellings=sql_spellings.POSTGRES,
        unicode_names=False,
    ),
}


def language(options: Mapping[str, str]) -> Language:
    engine = options["dialect"]
    require(engine in DIALECTS, f"the dialect must be one of {', '.join(DIALECTS)}, not {engine!r}")
    return DIALECTS[engine].language


def clauses(
    case: Node, room: int = 0, depth: int = 0
) -> Iterator[tuple[int, Node, Node | None, Node]]:
    """(depth, case, split, side) for each WHEN of one CASE. Its ELSE comes last, with no split.

    One side of a split goes in a WHEN, and the other carries on in the same CASE. The first is the
    side without the blanks, if the split fits in `room` levels. Otherwise it is the smaller, so
    that nesting grows with the logarithm of the leaves, however deep the tree is.
    """
    node = case
    while node.sides:
        first, rest = node.sides if node.blanks == "above" else node.sides[::-1]
        if first.size > rest.size and not _fits(node, room - depth):
            first, rest = rest, first
        yield depth, case, node, first
        if first.sides:
            yield from clauses(first, room, depth + 1)
        node = rest
    yield depth, case, None, node


def _fits(node: Node, levels: int) -> bool:
    return all(levels > 0 and _fits(side, levels - 1) for side in node.sides)


def result_prefix(names: Iterable[str]) -> str:
    """What goes before "score" and "verdict", so that they do not clash with these columns."""
    return "fifc_" if any(normalise(name) in ("score", "verdict") for name in names) else ""


def variables(context: RenderContext) -> dict[str, Any]:
    engine, steps = context.options["dialect"], Steps(context)
    dialect, forest = DIALECTS[engine], context.program.scorer
    assert isinstance(forest, Forest)
    roots, room = context.trees(forest), 0 if dialect.fills else _EASY_NESTING
    trees = [(root, list(clauses(root, room))) for root in roots]
    tests = {
        split.name: _test(split, side, steps if dialect.fills else None)
        for _, lines in trees
        for _, _, split, side in lines
        if split
    }
    _check_limits(context, dialect, max(each[0] for _, lines in trees for each in lines) + 1, steps)
    return {
        "engine": engine,
        "dialect": dialect,
        "table": ".".join(map(dialect.quote, context.options["table"].split("."))),
        "guards": steps.guards,
        "guarded": steps.guarded,
        "rules": steps.rules,
        "steps": steps.steps,
        "trees": trees,
        "tests_of_splits": tests,
        "read_by_rules": steps.read_by_rules,
        "as_like": _as_like,
        "floats_among": _floats_among,
        "prefix": result_prefix(context.by_name),
    }


def _test(split: Node, side: Node, filler: Steps | None) -> str:
    """The condition under which a row goes to this side of the split."""
    assert split.field
    value, is_below = split.field.code, side is split.sides[0]
    if split.blanks == "alone":
        return f"{value} IS {'NOT ' if not is_below else ''}NULL"
    comparison = f"{'<' if is_below else '>='} {split.threshold}"
    if (split.blanks == "below") != is_below:
        return f"{value} {comparison}"
    if filler:
        return f"{filler.filled(split.field, -math.inf if is_below else math.inf)} {comparison}"
    return f"{value} {comparison} OR {value} IS NULL"


def _as_like(verb: str, text: str) -> str:
    """The pattern for LIKE, with ! as its escape character."""
    shape = {"contains": "%{}%", "startswith": "{}%", "endswith": "%{}"}[verb]
    return shape.format(re.sub("[%_!]", r"!\g<0>", text))


def _floats_among(texts: Iterable[str]) -> list[tuple[str, float]]:
    """The texts that the library makes of floats, with those floats. A blank is always one."""
    numbers = [(text, float(text)) for text in texts if re.fullmatch(_FLOAT, text)]
    return [("", math.nan), *((text, value) for text, value in numbers if spell(value) == text)]


def _check_limits(context: RenderContext, dialect: Dialect, nesting: int, steps: Steps) -> None:
    schema = context.program.schema
    columns = len(schema.inputs) + steps.count + len(context.overrides)
    categories = sum(len(column.categories) for column in schema.inputs)
    for count, what, most, fix in (
        (columns, "columns", dialect.most_columns, "--ignore"),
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
