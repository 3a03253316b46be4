"""The columns that the kernel works out for itself, as code over vectors of rows."""

import re
from dataclasses import dataclass
from functools import cached_property

from fifc.compiler import expressions
from fifc.compiler.context import RenderContext
from fifc.compiler.fields import Field
from fifc.compiler.language import SPELLINGS, Language
from fifc.compiler.outline import Definition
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
        "table": "KERNEL_OF(step)({0}, {1}, {2})",
    },
    finite="KERNEL_OF(all)({!r})".format,
)


@dataclass(frozen=True)
class Computed:
    """The kernel gets the cells that are read, and keeps these columns in scratch memory."""

    context: RenderContext

    @cached_property
    def inputs(self) -> list[Field]:
        return [each for each in self.context.slots if each.position is not None]

    @cached_property
    def columns(self) -> dict[int, Expression]:
        """Each column's expression by its slot, after those that it reads."""
        slots, found = self.context.slots, {}
        for field in self.inputs:
            if field.column.kind in ("number", "time") and field.column.blank_numbers:
                cell = column(field.column.name)
                is_blank = any_of(map(cell.equals, field.column.blank_numbers))
                found[field.slot] = choose(is_blank, BLANK, cell)
        found |= {each.slot: each.column.definition for each in slots if each.column.definition}
        if self.context.overrides:
            # One more column after the row's own says whether any override applies.
            found[len(slots)] = any_of(rule.when for rule in self.context.overrides)
        return found

    @cached_property
    def sources(self) -> list[int]:
        """Where each slot is: among the inputs, or after them among the computed columns."""
        order = [*(each.slot for each in self.inputs), *self.columns]
        source_of = {slot: source for source, slot in enumerate(order)}
        return [source_of[each.slot] for each in self.context.slots]

    @cached_property
    def steps(self) -> list[tuple[dict[int, int], int, str]]:
        """For each column: the inputs that it is the first to read, its slot and its code."""
        by_name, steps = self.context.by_name, []
        unread = {each.slot: index for index, each in enumerate(self.inputs)}
        for slot, expression in self.columns.items():
            needed = (by_name[name].slot for name in expression.columns())
            reads = {each: unread.pop(each) for each in needed if each in unread}
            code = expressions.code_of(
                expression, _LANES, lambda name: f"x{by_name[name].slot}", self._look_up
            )
            steps.append((reads, slot, code))
        return steps

    @cached_property
    def tables(self) -> list[Definition]:
        """The step tables that the code reads."""
        names = set(re.findall(r"\w+", " ".join(code for _, _, code in self.steps)))
        return [each for each in self.context.tables if each.name in names]

    def _look_up(self, steps: Expression, key: str) -> str:
        return _LANES.spell("table", key, self.context.step_table(steps), len(steps.values))
