"""The Python and Cython targets: their spellings, and the tables that they read as JSON."""

import json
import keyword
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, replace
from itertools import pairwise
from typing import Any

from fifc.compiler.context import RenderContext
from fifc.compiler.fields import Field
from fifc.compiler.kernel import plan as kernel
from fifc.compiler.kernel.computed import Computed
from fifc.compiler.language import SPELLINGS, TYPES, Language, escape_invisible
from fifc.compiler.targets import stream
from fifc.errors import require
from fifc.forest.baked import Forest
from fifc.scoring import citations
from fifc.scoring import reasons as explain
from fifc.scoring.rarity import Rarity
from fifc.table.column import WORD, Column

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
    "{distribution}-*.whl",
)
_TAKEN = ("cpython", "cython", "fifc", "libc", "numpy", "setup", "setuptools")
_CYTHON_WORDS = """
    api bint by cdef char cimport complex const cpdef cppclass ctypedef double enum exec extern
    float fused gil include inline int long namespace new nogil noexcept object packed print public
    readonly short signed sizeof struct union unsigned void volatile
"""
_SHARED = SPELLINGS | {
    "column": "row.{0}",
    "and": "{0} and {1}",
    "or": "{0} or {1}",
    "not": "not {0}",
    "choose": "({1} if {0} else {2})",
    "for": "for {0} in range({1}):",
    "while": "while {0}:",
    "if": "if {0}:",
    "else": "else:",
    "end": "",
    "return": "return {0}",
    "do": "{0}",
    "comment": "# {0}",
    "between functions": "\n\n",
}
_PYTHON = _SHARED | {
    "cells": "values_of({0})",
    "/": "({0} / (if_finite({1}) or NAN))",
    "abs": "abs({0})",
    "exp": "attempt(math.exp, if_finite({0}))",
    "log": "attempt(math.log, {0})",
    "sqrt": "attempt(math.sqrt, {0})",
    "pow": "attempt(math.pow, {0}, {1})",
    "floor": "math.floor({0})",
    "table": "step_in({0}, {1})",
    "score_of": "2.0 ** (-{0} / {1})",
    "function": "def {0}:",
    "let": "{0} = {1}",
    "array": "{0} = [0.0] * {1}",
    "table start": '{0} = parse_table("""',
    "table label": "  # {0}",
    "table end": '""")',
}
# Cython takes minutes over a long list of literals, so a table is written in C.
_CYTHON = _SHARED | {
    "cells": "<const double*>{0}",
    "function": "cdef {0} noexcept nogil:",
    "let": "cdef {0} = {1}",
    "array": "cdef double[{1}] {0}",
    "counter": "cdef int {0}",
    "table start": 'cdef extern from *:\n    """static const double {0}[{1}] = {{',
    "table end": '    }};"""\n    const double* {0}',
}


def _string(text: str) -> str:
    quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return escape_invisible(quoted, lambda character: ascii(character)[1:-1])


PYTHON = Language(
    _string,
    _PYTHON,
    dict.fromkeys(TYPES, "{0}"),
    frozenset([*keyword.kwlist, *_CYTHON_WORDS.split()]),
    unicode_names=True,
)
CYTHON = replace(PYTHON, spellings=_CYTHON, types=TYPES)


def check_name(name: str) -> None:
    require(not keyword.iskeyword(name), f"{name!r} is a Python keyword; choose another --name")
    require(
        name not in sys.stdlib_module_names and name.lower() not in _TAKEN,
        f"a module named {name!r} would clash with one that Python has; choose another --name",
    )


def variables(context: RenderContext) -> dict[str, Any]:
    lessons = [
        {"figure": figure, "column": each.column, "condition": each.condition, "like": each.like}
        for figure, each in context.citations.lessons.items()
    ]
    return {
        "column_entry": _column_entry,
        "citations": citations,
        "lesson_entries": lessons,
        "tree_table": _tree_table,
        "as_json": _json,
        "plan_kernel": kernel.plan,
        "computed": Computed(context),
        "explain": explain,
        "WORD": WORD,
        **stream.variables(context.program),
    }


def _json(value: object) -> str:
    """Tables are JSON in a string, since compilers take minutes over long literals."""
    text = json.dumps(value, ensure_ascii=False)
    return escape_invisible(text, lambda character: json.dumps(character)[1:-1])


def _column_entry(context: RenderContext, field: Field) -> str:
    """The arguments of the scorer's own Column, without those that have their default."""
    program, column, index = context.program, field.column, field.slot
    entry: dict[str, object] = {"name": column.name}
    entry["kind"] = "derived" if column.definition else column.cell_kind
    if index < len(program.schema.columns):
        if field.low:
            entry["low"] = program.guards.low[index]
        if field.high:
            entry["high"] = program.guards.high[index]
        if field.no_blank:
            entry["no_blank"] = True
        citation = context.citations.columns[index]
        entry["usual"] = citation.usual
        if citation.far != (-math.inf, math.inf):
            entry["far"] = citation.far
        entry["cite"] = _citation_entry(citation, column)
    if blanks := [word for word, code in field.codes.items() if math.isnan(code)]:
        entry["blank_words"] = blanks
    if column.kind == "category":
        entry["new"] = column.codes[-1]
        entry["codes"] = {text: code for text, code in field.codes.items() if not math.isnan(code)}
    if field.fragments:
        entry["fragments"] = field.fragments
    if column.any_spelling:
        entry["any_spelling"] = True
    if column.points_group_thousands:
        entry["points"] = False
    if column.word_weights:
        entry["weights"] = column.word_weights
    return "".join(_wrapped(_pieces(entry)))


def _citation_entry(citation: citations.Citation, column: Column) -> dict[str, object]:
    """What templates/python/reasons.py.j2 reads, without the parts that say nothing."""
    entry: dict[str, object] = {
        "guard": citation.guard != citations.FAR_NUMBER and citation.guard,
        "rarity": citation.rarity != Rarity() and astuple(citation.rarity),
        "context": citation.context,
        "expected": citation.expected,
        "is_whole": citation.is_whole,
    }
    entry = {key: value for key, value in entry.items() if value}
    return entry | {"about": citation.about, "reads": column.reads} if column.checks else entry


def _pieces(entry: Mapping[str, object], end: str = "") -> Iterator[str]:
    """An object's JSON, cut where a line may break."""
    for count, (key, value) in enumerate(entry.items(), 1):
        start = f"{'{' if count == 1 else ''}{_json(key)}: "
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
    """Each tree is a line, which templates/python/forest.py.j2 describes."""
    trees = forest.trees
    below = trees.below - trees.roots[trees.tree]
    per_node = (
        forest.node_attribution,
        trees.column,
        trees.threshold,
        trees.blank_below.astype(int),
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
