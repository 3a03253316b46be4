"""SQL has no variables, so each value that others read is a column of an earlier step."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fifc.compiler.context import RenderContext
from fifc.compiler.expressions import code_of
from fifc.compiler.fields import Field
from fifc.compiler.language import Language
from fifc.compiler.targets.sql_spellings import MODERATE, MOST_FACTORS, POSTGRES_MODERATE, factors
from fifc.table.expressions.tree import Expression

# A table is searched by a CASE with this many branches, each of which may be another such CASE.
_BRANCHES = 16
_QUOTED_NAME = r'["`]\w+["`]'


class Steps:
    """`steps` gives the code of each step's new columns by name.

    `guards` and `rules` hold (condition, value, comment). Rule n reads the score that n - 1 gave.
    `guarded` holds (name, value, comment) for each step to the score of a row that trips a guard.
    """

    def __init__(self, context: RenderContext) -> None:
        self._context, self._language = context, context.language
        self._step_of: dict[str, int] = {}
        self._names: dict[str, str] = {}
        self.steps: list[dict[str, str]] = []
        for field in context.slots:
            if field.column.definition:
                self._add(field.code, self._formula(field.column.definition))
        self.guards = [
            (self._code(rule.when, as_condition=True), self._code(rule.value), rule.comment)
            for rule in context.guards
        ]
        self.guarded = [
            (step.name, self._score_code(step.value, 0), step.about)
            for step in context.program.guarded_steps
        ]
        self.rules = [("fifc_excess > 0", "fifc_guarded", "A row that trips a guard is an alert.")]
        for index, rule in enumerate(context.overrides, 1):
            when = self._code(rule.when, as_condition=True)
            self.rules.append((when, self._score_code(rule.value, index), rule.comment))
        self.count = sum(map(len, self.steps))  # Filled copies come later, and meet no limit.

    @property
    def read_by_rules(self) -> list[str]:
        """Only these columns need to be carried on after the trees."""
        return sorted({name for when, *_ in self.rules for name in re.findall(_QUOTED_NAME, when)})

    def filled(self, field: Field, infinity: float) -> str:
        """The name of a copy of the column, which has this infinity in place of a blank."""
        name = self._language.spell("column", f"{field.identifier} or {infinity:+}")
        if name not in self._step_of:
            self._add(name, f"COALESCE({field.code}, {self._language.number(infinity)})")
        return name

    def _formula(self, expression: Expression) -> str:
        code, is_postgres = self._code(expression), self._context.options["dialect"] == "postgres"
        if not is_postgres or factors(expression) > MOST_FACTORS:
            return code
        plain = self._code(expression, replace(self._language, spellings=POSTGRES_MODERATE))
        if plain == code:
            return code
        operands = dict.fromkeys(re.findall(_QUOTED_NAME, plain))
        are_moderate = " AND ".join(map(MODERATE.format, operands))
        return f"CASE WHEN {are_moderate}\n    THEN {plain}\n    ELSE {code} END"

    def _code(
        self, expression: Expression, language: Language | None = None, as_condition: bool = False
    ) -> str:
        def column(name: str) -> str:
            return self._context.by_name[name].code

        def table(steps: Expression, key: str) -> str:
            if language:  # A key has a step of its own, where nothing says that it is moderate.
                key = self._code(steps.parts[0])
            return self._named(self._look_up(steps, self._named(key)))

        return code_of(
            expression, language or self._language, column, table, as_condition=as_condition
        )

    def _score_code(self, expression: Expression, index: int) -> str:
        def column(name: str) -> str:
            return f"fifc_score_{index}" if name == "score" else f"fifc_{name}"

        return code_of(expression, self._language, column, self._look_up)

    def _named(self, code: str) -> str:
        """The name of a column that holds this value, so that its code is printed only once."""
        if not re.fullmatch(_QUOTED_NAME, code) and code not in self._names:
            self._names[code] = self._language.spell("column", f"fifc_value_{len(self._names)}")
            self._add(self._names[code], code)
        return self._names.get(code, code)

    def _add(self, name: str, code: str) -> None:
        step = max([0, *(self._step_of.get(each, 0) for each in re.findall(_QUOTED_NAME, code))])
        if step == len(self.steps):
            self.steps.append({})
        self.steps[step][name], self._step_of[name] = code, step + 1

    def _look_up(self, steps: Expression, key: str) -> str:
        number = self._language.number

        def search(edges: Sequence[float], values: Sequence[float]) -> str:
            if not edges:
                return number(values[0])
            size, branches = -(-len(values) // _BRANCHES), []
            for start in range(0, len(values), size):
                end = min(start + size, len(values))
                test = f"< {number(edges[end - 1])}" if end < len(values) else "IS NOT NULL"
                inner = search(edges[start : end - 1], values[start:end]).replace("\n", "\n    ")
                branches.append(f"    WHEN {key} {test} THEN {inner}")
            return "\n".join(["CASE", *branches, "END"])

        return search(steps.edges, steps.values)
