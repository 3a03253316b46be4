"""What the templates of the scorer's Stream need to know of a recipe."""

import hashlib
from dataclasses import dataclass
from typing import Any

from fifc.events import aggregates, recipe
from fifc.events.aggregates import FUNCTIONS
from fifc.events.logs import formats
from fifc.events.recipe import Aggregate, Recipe, Step
from fifc.scoring.program import Program
from fifc.table.parse.values import NUMBER_BLANKS


@dataclass(frozen=True)
class State:
    """An object of the Stream's class `kind`, which is given each event's variable `source`."""

    kind: str
    source: str
    seconds: int = 0
    rows: int = 0


@dataclass(frozen=True)
class Group:
    """What is kept for each value of the variables `key`, and the code of each aggregate.

    In history, the first state holds the key's latest time, and a key may
    be forgotten after `seconds`, if any.
    """

    key: list[str]
    states: dict[State, str]
    code: dict[str, str]
    seconds: int


class StepCode:
    """`numbers` and `texts` give the column that each variable is read from."""

    def __init__(self, step: Step, by: tuple[str, ...] | None = None) -> None:
        """Windows are all `by` the same key, while each aggregate of history has its own."""
        self.step, self._is_history = step, by is None
        numbers = [each for each in step.columns if each.kind == "number"]
        texts = [each for each in step.columns if each.kind != "number"]
        self.numbers = {f"number_{index}": each for index, each in enumerate(numbers)}
        self.texts = {f"text_{index}": each for index, each in enumerate(texts)}
        self._variables = {
            (column.name, name in self.numbers): name
            for name, column in (self.numbers | self.texts).items()
        }
        self.groups: list[Group] = []
        for key, some in step.groups.items():
            self.groups.append(self._group(by or key, some, f"state_{len(self.groups)}"))

    def _group(self, by: tuple[str, ...], some: list[Aggregate], prefix: str) -> Group:
        states, code = {State("Change", "time"): f"{prefix}_0"} if self._is_history else {}, {}
        # Counts come last, so that they can share the state of a sum over the same span.
        for each in sorted(some, key=lambda each: each.function == "count"):
            function = FUNCTIONS[each.function]
            source = self._variables.get((each.column, function.reads == "number"), "time")
            span = (0, 0) if function.state == "Change" else (each.seconds, each.rows)
            state = State(function.state, source, *span)
            if each.function == "count":
                alike = (s for s in states if s == State("Summary", s.source, *span))
                state = next(alike, state)
            text = function.python.format(
                state=states.setdefault(state, f"{prefix}_{len(states)}"),
                rows=each.rows,
                usual=repr(each.usual),
                common=f"COMMON_{self.step.aggregates.index(each)}",
            )
            code[each.name] = f"rounded({text})" if function.is_rounded else text
            if function.reads == "number" or each.function == "since_last":
                code[each.name] = f"or_none({code[each.name]})"
        seconds = 0 if any(each.rows for each in some) else max(each.seconds for each in some)
        key = [self._variables[name, False] for name in by]
        return Group(key, states, {each.name: code[each.name] for each in some}, seconds)


def variables(program: Program) -> dict[str, Any]:
    made = program.recipe
    columns = [column.name for column in made.inputs(program.schema.inputs)]
    flagged = [name for flag, name in formats.FLAGS.items() if flag in columns]
    return {
        "recipe": made,
        "recipe_id": _layout_id(made),
        "windows": made.windows and StepCode(made.windows, made.by),
        "history": made.history and StepCode(made.history),
        "event_columns": columns,
        "request_texts": {k: v for k, v in formats.TEXTS.items() if k in (*columns, *flagged)},
        "number_blanks": sorted(NUMBER_BLANKS),
        "formats": formats,
        "constants": vars(recipe) | vars(aggregates),
    }


def _layout_id(made: Recipe) -> str:
    """Models whose Streams keep the same state have the same id, so one can take over."""
    steps = [step for step in (made.windows, made.history) if step]
    kept = [(a.function, a.column, a.by, a.seconds, a.rows) for s in steps for a in s.aggregates]
    return hashlib.sha256(repr((made.by, made.window, kept)).encode()).hexdigest()[:16]
