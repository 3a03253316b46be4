"""All that a reason may say about each column, as data that the library and the scorers share."""

from dataclasses import dataclass, field, replace

from fifc.scoring.program import Program
from fifc.scoring.rarity import Rarity, far_bounds, usual
from fifc.table.column import Column
from fifc.table.expressions.tree import CLOCKS, Expression, apply, column

BLANK_GUARD = "blank, which it never was in training"
FAR_NUMBER = "far outside the usual range"
NEW_CATEGORY = "a new category"


@dataclass(frozen=True)
class Citation:
    """How a reason cites one column of the matrix. It shows the value of the column `about`.

    `context` and `expected` give positions among the figures that are worked out for a row: of each
    context's value, and of the two ends of the usual range in that context.
    """

    about: int
    usual: list[float] | list[str]
    guard: str
    rarity: Rarity
    far: tuple[float, float]
    context: dict[str, int] = field(default_factory=dict)
    expected: tuple[int, ...] = ()
    is_whole: bool = False

    @property
    def is_unknown(self) -> bool:
        return not self.usual and self.rarity == Rarity()


class Citations:
    """A citation for each column, and the `figures` that they and the lessons need of a row."""

    def __init__(self, program: Program) -> None:
        self._schema = schema = program.schema
        self._index = {each.name: index for index, each in enumerate(schema.columns)}
        self.figures: list[Expression] = []
        self.columns = [self._citation(each) for each in schema.columns]
        self.lessons = {self._figure(each.holds): each for each in program.lessons}

    def _figure(self, expression: Expression) -> int:
        self.figures.append(expression)
        return len(self.figures) - 1

    def _citation(self, cited: Column) -> Citation:
        rows, index = self._schema.training_rows, self._index[cited.checks or cited.name]
        about = self._schema.columns[index]
        guard = "a rare category" if cited.kind == "category" else FAR_NUMBER
        plain = Citation(
            index, usual(about, rows), guard, Rarity.of(cited, rows), far_bounds(cited)
        )
        if not (cited.checks and cited.expression):
            return plain
        keys = _contexts(cited.expression, cited.checks)
        context = {name: self._figure(key) for name, key in keys.items()}
        if cited.marks_empty_cells:
            guard = "all but never seen together" if keys else "in a gap between the usual values"
            return replace(plain, usual=[], guard=guard, context=context)
        ends = [_value_at(cited.expression, each) for each in cited.usual]
        if about.least >= 0:
            ends = [apply("max", each, 0) for each in ends]
        return replace(
            plain,
            guard="far out for its context",
            context=context,
            expected=tuple(map(self._figure, ends)),
            is_whole=all(each % 1 == 0 for each in (about.least, about.greatest, *about.usual)),
        )


def _contexts(expression: Expression, checked: str) -> dict[str, Expression]:
    """The other columns that the expression reads. A time counts by its hour or weekday."""
    if expression.operation in CLOCKS:
        return {f"{expression.operation}({expression.columns()[0]})": expression}
    if expression.operation == "column":
        return {} if expression.name == checked else {expression.name: column(expression.name)}
    return {
        name: key for part in expression.parts for name, key in _contexts(part, checked).items()
    }


def _value_at(residual: Expression, level: float) -> Expression:
    """The x for which `x / expected`, or `(x - expected) / spread`, has this level."""
    above, below = residual.parts
    if above.parts:
        return below * level + above.parts[1]
    # What is added to a product is only the trace of x that keeps it from being 0.
    return (below.parts[0] if below.operation == "+" else below) * level
