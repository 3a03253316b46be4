"""A forest as nested, annotated nodes that a template prints as if/else."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fifc.compiler.fields import Field, shortened
from fifc.compiler.language import Language, comment
from fifc.forest.baked import UNIT, Forest
from fifc.forest.changes import condition


@dataclass(frozen=True, slots=True)
class Leaf:
    number: int  # within its tree
    weight: int
    note: str

    size = 1


@dataclass(frozen=True, slots=True)
class Split:
    """A row goes `below` if it passes the test on `field`, and otherwise `above`. The tests:

    less            value < threshold, which a blank fails
    less_or_blank   value < threshold, or blank
    blank           blank
    """

    number: int
    field: Field
    test: Literal["less", "less_or_blank", "blank"]
    threshold: str  # a literal
    below: "Leaf | Split"
    above: "Leaf | Split"
    below_note: str
    above_note: str
    size: int  # nodes, this one included


Step = tuple[Literal["if", "else", "end", "leaf"], int, Leaf | Split]


def steps(node: Leaf | Split, depth: int = 0) -> Iterator[Step]:
    """(what to print, depth, node) in reading order, so that templates need no recursion."""
    if isinstance(node, Leaf):
        yield "leaf", depth, node
        return
    yield "if", depth, node
    yield from steps(node.below, depth + 1)
    yield "else", depth, node
    yield from steps(node.above, depth + 1)
    yield "end", depth, node


def nest(forest: Forest, fields: Sequence[Field], language: Language) -> list[Leaf | Split]:
    """The root of each tree."""
    trees = forest.trees
    numbers = (np.arange(len(trees.tree)) - trees.roots[trees.tree]).tolist()
    column, threshold, below = trees.column.tolist(), trees.threshold.tolist(), trees.below.tolist()
    path, untaught = forest.path.tolist(), forest.untaught_path.tolist()

    def step_note(parent: int, node: int) -> str:
        before, after = untaught[node] - untaught[parent], path[node] - path[parent]
        counts = (forest.normals[node], "normal"), (forest.anomalies[node], "anomaly")
        labelled = ", ".join(f"{count} labelled {word}" for count, word in counts if count)
        rows = f"{trees.rows[node]} row{'' if trees.rows[node] == 1 else 's'}"
        return f"{rows}, v {_change(before, after)}" + (f" ({labelled})" if labelled else "")

    def visit(node: int) -> Leaf | Split:
        if column[node] < 0:
            note = f"leaf {trees.names[node]}: path {_change(untaught[node], path[node])}"
            return Leaf(numbers[node], path[node], note)
        field, cut = fields[column[node]], threshold[node]
        # A blank that trips a guard never gets to a tree.
        blank_below = bool(trees.blank_below[node]) and not field.no_blank
        notes = [step_note(node, below[node]), step_note(node, below[node] + 1)]
        if field.column.kind == "category":
            for side, note in enumerate(notes):
                named = condition(field.column, cut, blank_below, below=side == 0)
                notes[side] = f"{comment(shortened(named, 200))}; {note}"
        lower, upper = visit(below[node]), visit(below[node] + 1)
        return Split(
            numbers[node],
            field,
            "less" if not blank_below else "blank" if cut == -math.inf else "less_or_blank",
            language.number(cut),
            lower,
            upper,
            notes[0],
            notes[1],
            1 + lower.size + upper.size,
        )

    return [visit(root) for root in trees.roots.tolist()]


def _change(before: int, after: int) -> str:
    return f"{before / UNIT:.3f}" + ("" if after == before else f" -> {after / UNIT:.3f}")
