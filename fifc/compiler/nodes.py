"""A forest as nested, annotated nodes that a template prints as if/else."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from fifc.compiler.fields import Field, shortened
from fifc.compiler.language import Language, comment
from fifc.forest.baked import UNIT, Forest
from fifc.forest.changes import condition

_CHARACTERS_IN_A_NODE = 8


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf, or a split with two `sides`: the rows below its threshold, and those above."""

    name: str
    branch_note: str  # This describes the branch that leads here.
    note: str = ""
    weight: int = 0
    sides: tuple["Node", ...] = ()
    field: Field | None = None
    threshold: str = ""
    # A blank goes "above" or "below". If only blanks go below, the split is "alone".
    blanks: Literal["above", "below", "alone"] = "above"
    size: int = 1

    def steps(self, depth: int = 1) -> Iterator[tuple[str, int, "Node"]]:
        """(what to print, depth, node) in reading order, so that templates need no recursion."""
        yield "if" if self.sides else "leaf", depth, self
        if self.sides:
            yield from self.sides[0].steps(depth + 1)
            yield "else", depth, self
            yield from self.sides[1].steps(depth + 1)

    def parts(self, largest_function: float) -> Iterator[tuple["Node", bool]]:
        """The subtrees that get a function each, and whether it only calls those of its sides."""
        is_too_large = self.size * _CHARACTERS_IN_A_NODE > largest_function
        yield self, is_too_large
        if is_too_large:
            for side in self.sides:
                yield from side.parts(largest_function)


def nest(forest: Forest, fields: Sequence[Field], language: Language) -> list[Node]:
    """The root of each tree."""
    trees = forest.trees
    column, threshold, below = trees.column.tolist(), trees.threshold.tolist(), trees.below.tolist()
    path, untaught = forest.path.tolist(), forest.untaught_path.tolist()

    def step_note(parent: int, node: int) -> str:
        before, after = untaught[node] - untaught[parent], path[node] - path[parent]
        counts = (forest.normals[node], "normal"), (forest.anomalies[node], "anomaly")
        labelled = ", ".join(f"{count} labelled {word}" for count, word in counts if count)
        rows = f"{trees.rows[node]} row{'' if trees.rows[node] == 1 else 's'}"
        return f"{rows}, v {_change(before, after)}" + (f" ({labelled})" if labelled else "")

    def visit(node: int, branch_note: str) -> Node:
        name = str(trees.names[node])
        if column[node] < 0:
            note = f"leaf {name}: path {_change(untaught[node], path[node])}"
            return Node(name, branch_note, note, path[node])
        field, cut = fields[column[node]], threshold[node]
        blank_below = bool(trees.blank_below[node])
        sides = []
        for child in (below[node], below[node] + 1):
            note = step_note(node, child)
            if field.column.kind == "category":
                named = condition(field.column, cut, blank_below, below=child == below[node])
                note = f"{comment(shortened(named, 200))}; {note}"
            sides.append(visit(child, note))
        return Node(
            name,
            branch_note,
            sides=tuple(sides),
            field=field,
            threshold=language.number(cut),
            blanks="above" if not blank_below else "alone" if cut == -math.inf else "below",
            size=1 + sum(side.size for side in sides),
        )

    return [visit(root, "") for root in trees.roots.tolist()]


def _change(before: int, after: int) -> str:
    return f"{before / UNIT:.3f}" + ("" if after == before else f" -> {after / UNIT:.3f}")
