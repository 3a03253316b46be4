"""What the two Python targets need beyond the listing."""

import json
import keyword
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from fifc.compiler import formulas
from fifc.compiler.check_cases import check_cases
from fifc.compiler.fields import Field
from fifc.compiler.language import escape_invisible
from fifc.compiler.listing import RenderContext
from fifc.errors import require
from fifc.forest.baked import Forest
from fifc.scoring import guards
from fifc.scoring import reasons as explain
from fifc.scoring.program import Program
from fifc.table.schema import WORD, Column, normalise

# All that an export of either target leaves behind, and whatever else `import NAME` could find.
MODULE_FILES = (
    "{name}.py",
    "{name}.pyx",
    "{name}_batch.h",
    "{name}.so",
    "{name}.*.so",
    "{name}.pyd",
    "{name}.*.pyd",
    "{name}/__init__.py",
    "{name}-*.whl",
)
_TAKEN = ("cpython", "cython", "fifc", "libc", "numpy", "setup", "setuptools")


def check_name(name: str) -> None:
    require(not keyword.iskeyword(name), f"{name!r} is a Python keyword; choose another --name")
    require(
        name not in sys.stdlib_module_names and name.lower() not in _TAKEN,
        f"a module named {name!r} would clash with one that Python has; choose another --name",
    )


def context(listing: RenderContext) -> dict[str, Any]:
    fields, scorer = listing.fields, listing.program.scorer
    slots = listing.slots
    slot_of = {field.column.name: f"x[{slot}]" for slot, field in enumerate(slots)}
    derived = [field.column.formula for field in fields if field.column.formula is not None]
    blank, number = guards.reasons(Column("", "number"))
    category = guards.reasons(Column("", "category"))[1]
    return {
        "slots": slots,
        "column_table": [_column_entry(listing.program, field) for field in slots],
        "guard_reasons": {"blank": blank, "number": number, "category": category},
        "completes": bool(derived) or any(field.column.blank_numbers for field in slots),
        "formula_code": lambda text, target: formulas.render(text, target, slot_of.__getitem__),
        "formula_helpers": lambda target: formulas.helpers(derived, target),
        "tree_table": _tree_table(scorer) if isinstance(scorer, Forest) else [],
        "answers": [_json(answer) for answer in check_cases(listing.program)],
        # Both are whole blocks of the vector kernel; wide tables get fewer rows.
        "piece": 512 * min(32, max(1, 2_048 // len(slots))),
        "block": 512 * min(8, max(1, 64 // len(slots))),
        "explain": explain,
        "WORD": WORD,
    }


def _json(value: object) -> str:
    """Tables are JSON in a string, since compilers take minutes over long literals."""
    text = json.dumps(value, ensure_ascii=False)
    return escape_invisible(text, lambda character: json.dumps(character)[1:-1])


def _column_entry(program: Program, field: Field) -> str:
    """The arguments of the scorer's own Column, without those that have their default."""
    column, index = field.column, field.index
    entry: dict[str, object] = {"name": column.name}
    entry["kind"] = column.kind if column.formula is None else "derived"
    if index is not None:
        if field.low:
            entry["low"] = program.guards.low[index]
        if field.high:
            entry["high"] = program.guards.high[index]
        if field.no_blank:
            entry["no_blank"] = True
        entry["usual"] = explain.usual(column)
        if (far := explain.far_bounds(column)) != (-math.inf, math.inf):
            entry["far"] = far
    if blanks := [word for word, code in column.code_of.items() if word and math.isnan(code)]:
        entry["blank_words"] = blanks
    if column.kind == "category":
        entry["new"] = column.codes[-1]
        spelled = {normalise(category): category for category in column.categories}
        codes = sorted(column.code_of.items(), key=lambda item: item[0] not in spelled)
        entry["places"] = {
            spelled.get(word, word): code for word, code in codes if not math.isnan(code)
        }
    if column.word_weights:
        entry["weights"] = column.word_weights
    return "".join(_wrapped(_pieces(entry)))


def _pieces(entry: Mapping[str, object], end: str = "") -> Iterator[str]:
    """An object's JSON, cut where a line may break."""
    for count, (key, value) in enumerate(entry.items(), 1):
        start = f"{'{' * (count == 1)}{_json(key)}: "
        after = ", " if count < len(entry) else "}" + end
        if isinstance(value, dict) and value:
            yield start
            yield from _pieces(value, after)
        else:
            yield start + _json(value) + after


def _wrapped(pieces: Iterable[str]) -> Iterator[str]:
    line = ""
    for piece in pieces:
        if line and len(line + piece) > 94:
            yield line.rstrip() + "\n"
            line = " "
        line += piece
    yield line


def _tree_table(forest: Forest) -> list[str]:
    """One line a tree; python/check.py.j2 says what it holds."""
    trees = forest.trees
    below = trees.below - trees.roots[trees.tree]
    per_node = (
        forest.node_attribution,
        trees.column,
        trees.threshold,
        trees.blank_below * 1,
        below,
    )
    nodes = [
        split if split[1] >= 0 else (split[0], weight)
        for split, weight in zip(
            zip(*(each.tolist() for each in per_node), strict=True),
            forest.path.tolist(),
            strict=True,
        )
    ]
    ends = pairwise([*trees.roots, len(nodes)])
    return [json.dumps(nodes[root:end], separators=(",", ":")) for root, end in ends]
