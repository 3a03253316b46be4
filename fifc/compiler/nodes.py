"""A forest as nested, annotated nodes that a template prints as if/else."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from fifc.compiler.categories import sides_in_words
from fifc.compiler.fields import Field
from fifc.compiler.language import Language, comment
from fifc.forest.baked import UNIT, Forest
from fifc.wording import counted

_CHARACTERS_IN_A_NODE = 8


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf, or a split with two `sides`: the rows below its threshold, and those above."""

    name: str
    lead: str  # This opens the node's comment.
    rows: int
    labelled: str
    # These are the sums of v from the root to here, before and after feedback.
    untaught_weight: int
    weight: int
    sides: tuple["Node", ...] = ()
    field: Field | None = None
    threshold: str = ""
    # A blank goes "above" or "below". If only blanks go below, the split is "alone".
    blanks: Literal["above", "below", "alone"] = "above"
    size: int = 1

    def branch_note(self, enclosing: "Node | None" = None) -> str:
        """Its v is all that the path gains below the `enclosing` block, so comments add up."""
        before, after = self.untaught_weight, self.weight
        if enclosing:
            before, after = before - enclosing.untaught_weight, after - enclosing.weight
        note = f"{self.lead}{counted(self.rows, 'row')}, v {_change(before, after)}"
        return f"{note} ({self.labelled})" if self.labelled else note

    @property
    def leaf_note(self) -> str:
        return f"leaf {self.name}: path {_change(self.untaught_weight, self.weight)}"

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
    path, untaught = forest.path.tolist(), forest.shifted_untaught_path.tolist()
    rows, normals, anomalies = (
        trees.rows.tolist(),
        forest.normals.tolist(),
        forest.anomalies.tolist(),
    )

    def visit(node: int, lead: str) -> Node:
        counts = (normals[node], "normal"), (anomalies[node], "anomaly")
        labelled = ", ".join(f"{count} labelled {word}" for count, word in counts if count)
        about = str(trees.names[node]), lead, rows[node], labelled, untaught[node], path[node]
        if column[node] < 0:
            return Node(*about)
        field, cut = fields[column[node]], threshold[node]
        blank_below, leads = bool(trees.blank_below[node]), ["", ""]
        if field.column.kind == "category":
            leads = [
                f"{comment(each)}; " for each in sides_in_words(field.column, cut, blank_below)
            ]
        sides = tuple(visit(below[node] + side, leads[side]) for side in (0, 1))
        return Node(
            *about,
            sides=sides,
            field=field,
            threshold=language.number(cut),
            blanks="above" if not blank_below else "alone" if cut == -math.inf else "below",
            size=1 + sum(side.size for side in sides),
        )

    return [
        visit(root, f"usual path {usual / UNIT:.3f}; ")
        for root, usual in zip(trees.roots.tolist(), forest.usual_path.tolist(), strict=True)
    ]


def _change(before: int, after: int) -> str:
    return f"{before / UNIT:.3f}" + ("" if after == before else f" -> {after / UNIT:.3f}")
