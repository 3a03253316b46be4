"""Read the calls for history in a formula, such as mean(amount, 7d by card).

Each call becomes a column of the row, so that what is left of the formula needs no state.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from fifc import limits
from fifc.errors import FifcError, require
from fifc.events.recipe import Aggregate, read_duration
from fifc.table.expressions.tokens import QUOTED, QUOTES, quote, unquote

_EXAMPLES = {
    "count": "count(6h by card)",
    **{name: f"{name}(amount, 7d by card)" for name in ("sum", "mean", "std", "min", "max")},
    "distinct": "distinct(shop, 20 by card)",
    "since_last": "since_last(by card)",
    "change": "change(amount by card)",
}
_NAME = rf"(?:{QUOTED}|\w[\w.]*)"
_CALL = re.compile(rf"(?i){QUOTED}|(?<![\w.])({'|'.join(_EXAMPLES)})\s*\(((?:{QUOTED}|[^()])*+)\)?")
_COLUMN = rf"\s*(?P<column>{_NAME})"
_SPAN = r"\s*(?P<span>[\d.]+(?: ?(?!by\b)[a-z]+)?)"
_BY = rf"\s*(?:,?\s*\bby\b\s*(?P<by>{_NAME}(?:\s*,\s*{_NAME})*))?\s*"
_ARGUMENTS = {"count": _SPAN, "since_last": "", "change": _COLUMN}


def split_history(
    definitions: Sequence[str], find: Callable[[str], str] = str
) -> tuple[list[Aggregate], list[str]]:
    """The aggregates that definitions such as "n = count(6h)" call for, and the formulas left.

    A formula that is just one call gives the aggregate its name. `find` respells a column's name.
    """
    aggregates: dict[str, Aggregate] = {}
    formulas = []

    def as_column(call: re.Match[str]) -> str:
        if not call[1]:
            return call[0]
        aggregate = _read_call(call, find)
        aggregates[aggregate.name] = aggregate
        return quote(aggregate.name)

    for definition in definitions:
        parts = re.fullmatch(rf"(?s)({QUOTED}|[^={QUOTES}]+)\s*=\s*(.*)", definition.strip())
        if not parts or len(definition) > limits.FORMULA_CHARACTERS:
            formulas.append(definition)  # The formula's parser says what is wrong with it.
        elif (call := _CALL.fullmatch(parts[2])) and call[1]:
            name = unquote(parts[1].strip())
            require(name and name not in aggregates, f"give {parts[2]} a name of its own")
            aggregates[name] = replace(_read_call(call, find), name=name)
        else:
            formulas.append(f"{parts[1]}= {_CALL.sub(as_column, parts[2])}")
    return list(aggregates.values()), formulas


def _read_call(call: re.Match[str], find: Callable[[str], str]) -> Aggregate:
    function = call[1].lower()
    arguments = _ARGUMENTS.get(function, rf"{_COLUMN}\s*,{_SPAN}")
    found = re.fullmatch(arguments + _BY, call[2], re.IGNORECASE)
    if not found or not call[0].endswith(")"):
        raise FifcError(
            f"cannot read {call[0]!r}; write it as in {_EXAMPLES[function]}, with plain columns. "
            "A span is a length of time or a number of rows, and `by` is optional"
        )
    given = found.groupdict()
    column = find(unquote(given["column"])) if "column" in given else ""
    by = tuple(find(unquote(name)) for name in re.findall(_NAME, given["by"] or ""))
    rows, seconds = 2, 0
    if "span" in given:
        count = re.fullmatch(r"(?i)(\d+) ?(?:rows?)?", given["span"])
        rows, seconds = (int(count[1]), 0) if count else (0, read_duration(given["span"]))
        require(
            seconds or 1 <= rows <= limits.SPAN_ROWS,
            f"in {call[0]!r}, the span must be from 1 to the limit of {limits.SPAN_ROWS:,} rows",
        )
    aggregate = Aggregate("", function, column, by, seconds, rows)
    return replace(aggregate, name=aggregate.call)
