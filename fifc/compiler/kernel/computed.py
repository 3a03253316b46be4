"""The columns that the kernel works out for itself, as code over vectors of rows."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from fifc.compiler import expressions
from fifc.compiler.context import RenderContext
from fifc.compiler.fields import Field
from fifc.compiler.kernel import slots
from fifc.compiler.kernel.masks import as_heap
from fifc.compiler.language import SPELLINGS, Language
from fifc.table.expressions.tree import BLANK, COMPARISONS, Expression, any_of, choose, column

# The functions are those of templates/kernel/computed.h.j2. A condition is a mask for each lane.
_LANES = Language(
    string=repr,
    spellings=SPELLINGS
    | {sign: f"({{0}} {sign} {{1}})" for sign in COMPARISONS}
    | {each: f"KERNEL_OF({each})({{0}})" for each in ("abs", "log", "sqrt", "finite", "blank")}
    | {each: f"KERNEL_OF({each})({{0}}, {{1}})" for each in ("otherwise", "min", "max")}
    | {
        "nan": "KERNEL_OF(all)(NAN)",
        "infinity": "KERNEL_OF(all)(INFINITY)",
        "*": "KERNEL_OF(product)({0}, {1})",
        "/": "({0} / KERNEL_OF(finite)({1}))",
        "^": "KERNEL_OF(power)({0}, {1})",
        "exp": "KERNEL_OF(exp)(KERNEL_OF(finite)({0}))",
        "clock": "KERNEL_OF(clock)({0}, {1}, {2})",
        "and": "{0} & {1}",
        "or": "{0} | {1}",
        "not": "({0} == 0)",
        "choose": "KERNEL_OF(choose)({0}, {1}, {2})",
    },
    finite="KERNEL_OF(all)({!r})".format,
)
_VALUE, _LANE = re.compile(r"\bvalue\d+"), ".values[v]"
# AVX-512 searches a step table of so many edges in registers.
_SHORT_TABLE = 31


@dataclass(frozen=True)
class Computed:
    """The kernel gets the cells that are read, and keeps these columns in scratch memory."""

    context: RenderContext
    # The edges and the values of the step tables, each with its number. `statements` fills this.
    arrays: dict[tuple[float, ...], int] = field(default_factory=dict)

    @cached_property
    def inputs(self) -> list[Field]:
        return [each for each in self.context.slots if each.position is not None]

    @cached_property
    def columns(self) -> dict[int, Expression]:
        """Each column's expression by its slot, after those that it reads."""
        fields, found = self.context.slots, {}
        for each in self.inputs:
            if each.column.kind in ("number", "time") and each.column.blank_numbers:
                cell = column(each.column.name)
                is_blank = any_of(map(cell.equals, each.column.blank_numbers))
                found[each.slot] = choose(is_blank, BLANK, cell)
        found |= {each.slot: each.column.definition for each in fields if each.column.definition}
        if self.context.overrides:
            # One more column after the row's own says whether any override applies.
            found[len(fields)] = any_of(rule.when for rule in self.context.overrides)
        return found

    @cached_property
    def sources(self) -> list[int]:
        """Where each slot is: among the inputs, or after them among the computed columns."""
        order = [*(each.slot for each in self.inputs), *self.columns]
        source_of = {slot: source for source, slot in enumerate(order)}
        return [source_of[each.slot] for each in self.context.slots]

    @cached_property
    def statements(self) -> list[str]:
        """The body of the loop over rows, with each value in one of a few strips of scratch."""
        return [
            _VALUE.sub(lambda found: f"strips[{self._strip_of[found[0]]}]", line)
            for line in self._lines
        ]

    @cached_property
    def strips(self) -> int:
        return 1 + max(self._strip_of.values(), default=0)

    @cached_property
    def _strip_of(self) -> dict[str, int]:
        """A line that writes a column has no result of its own, so its text stands for one."""
        named = [(line, _VALUE.findall(line)) for line in self._lines]
        return slots.assign(
            [
                (line, names) if "EACH(KERNEL_COLUMN" in line else (names[0], names[1:])
                for line, names in named
            ]
        )

    @cached_property
    def _lines(self) -> list[str]:
        """They read each input, and search each key, only once."""
        by_name = self.context.by_name
        lines: list[str] = []
        written: dict[int, str] = {}
        input_of = {each.slot: index for index, each in enumerate(self.inputs)}

        @cache
        def value(verb: str, arguments: str) -> str:
            name = f"value{len(lines)}"
            lines.append(f"KERNEL_{verb}({name}, {arguments})")
            return name

        def cell(name: str) -> str:
            slot = by_name[name].slot
            return (written.get(slot) or value("READ", str(input_of[slot]))) + _LANE

        def look_up(table: Expression, key: str) -> str:
            edges = self._shared_edges.get(table.parts[0], table.edges)
            heap, levels = self._array([math.nan, *as_heap(edges)]), len(edges).bit_length()
            keys = key.removesuffix(_LANE) if key.endswith(_LANE) else value("EACH", key)
            places = value("SEARCH", f"{keys}, {heap}, {levels}")
            padded = [-math.inf, *edges, *[math.inf] * (2**levels - 1 - len(edges))]
            values = table.table[1][np.searchsorted(table.edges, padded, "right")].tolist()
            where = f"{keys}{_LANE}, {places}.places + v"
            return f"KERNEL_OF(step)({where}, {self._array(values)}, {levels})"

        for index, (slot, expression) in enumerate(self.columns.items()):
            code = expressions.code_of(expression, _LANES, cell, look_up)
            written[slot] = f"KERNEL_COLUMN({index})"
            lines.append(f"KERNEL_EACH({written[slot]}, {code})")
        return lines

    @cached_property
    def _shared_edges(self) -> dict[Expression, tuple[float, ...]]:
        """Tables on one key share a search of all their edges, unless that is much longer."""
        by_key = defaultdict(list)
        for expression in self.columns.values():
            for part in expression.walk():
                if part.operation == "table":
                    by_key[part.parts[0]].append(part.edges)
        shared = {}
        for key, tables in by_key.items():
            edges, longest = sorted(set().union(*tables)), max(map(len, tables))
            if len(edges) <= (_SHORT_TABLE if longest <= _SHORT_TABLE else 2 * longest):
                shared[key] = tuple(edges)
        return shared

    def _array(self, numbers: list[float]) -> str:
        return f"kernel_array_{self.arrays.setdefault(tuple(numbers), len(self.arrays))}"
