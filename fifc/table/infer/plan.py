"""Decide, from the options and a sample, which columns to read and as what."""

from dataclasses import dataclass, replace

from fifc.errors import FifcError, require
from fifc.options import Options
from fifc.table.column import Column, Kind
from fifc.table.expressions import formula
from fifc.table.infer import labels, roles
from fifc.table.infer.kinds import Guess, guess, settle_marks, unclear_marks
from fifc.table.parse.values import overridden
from fifc.table.schema import Schema
from fifc.table.table import Batch, Table


@dataclass(frozen=True)
class Plan:
    """`read` are the features and then the operands. None of the columns has statistics yet."""

    read: tuple[Column, ...]
    operands: frozenset[str]
    derived: tuple[Column, ...]
    left_out: dict[str, str]
    question: FifcError | None = None  # what the sample leaves open
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ColumnOverrides:
    """What the options and an earlier model say of the table's columns, by the table's names."""

    kinds: dict[str, Kind]
    wanted: frozenset[str]
    left_out: dict[str, str]
    earlier: dict[str, Column]
    derived: tuple[Column, ...]
    operands: frozenset[str]
    label: str | None


def read_overrides(table: Table, options: Options, earlier: Schema | None) -> ColumnOverrides:
    before = {
        found[0]: column
        for column in (earlier.inputs if earlier else ())
        if len(found := table.matches(column.name)) == 1
    }

    def spelling(name: str) -> str:
        found = table.find(name)
        return before[found].name if found in before else found

    kinds = {**table.kinds, **{name: column.kind for name, column in before.items()}}
    derived, operands = list[Column](), set[str]()
    for name, text in map(formula.split_definition, options.derive):
        require(
            not table.matches(name) and all(name != each.name for each in derived),
            f"there is a column {name!r} already; give the derived one another name",
        )
        derived.append(Column(name, formula=formula.respell(text, spelling)))
        for operand, kind in formula.operands(text).items():
            operands.add(table.find(operand))
            if kind == "time":
                kinds.setdefault(table.find(operand), kind)

    roles_given: dict[Kind, tuple[str | None, ...]] = {
        "category": (options.user, options.item),
        "number": (options.value,),
        "text": (options.text,),
    }
    only = {table.find(name): kind for kind, names in roles_given.items() for name in names if name}
    numbers, categories = ([*map(table.find, each)] for each in (options.number, options.category))
    for name in set(numbers) & set(categories):
        raise FifcError(f"column {name!r} cannot be both a number and a category")
    kinds.update(dict.fromkeys(numbers, "number"))
    kinds.update(dict.fromkeys(categories, "category"))
    kinds.update(only)

    features = {column.name for column in earlier.columns} if earlier and not only else set()
    wanted = {*map(table.find, options.keep), *numbers, *categories, *only}
    wanted |= {name for name, column in before.items() if column.name in features}
    left_out = roles.written_by_fifc(table)
    if only:
        left_out = dict.fromkeys(table.names, "not one of --text, --user, --item and --value")
    left_out = {name: why for name, why in left_out.items() if name not in wanted}
    left_out |= dict.fromkeys(map(table.find, options.ignore), "--ignore")
    if label := table.find(options.label) if options.label else None:
        require(label not in operands, f"a formula cannot read the label, {label!r}")
        left_out[label] = "the label"
    return ColumnOverrides(
        kinds, frozenset(wanted), left_out, before, tuple(derived), frozenset(operands), label
    )


def make_plan(sample: Batch, overrides: ColumnOverrides) -> Plan:
    """What is ambiguous becomes the plan's question, because further rows may yet settle it."""
    table = sample.table
    guesses = {
        name: guess(name, cells, table.reading, overrides.kinds.get(name))
        for name, cells in sample.cells.items()
        if name not in overrides.left_out or name in overrides.operands
    }
    for name in overrides.operands - overrides.earlier.keys() - table.kinds.keys():
        if guesses[name].column.kind == "time":
            _refuse_plain_number(name, sample)
    reasons = {
        name: roles.why_not(guesses[name], head, sample.positions)
        for name, head in zip(table.names, table.header, strict=True)
        if name in guesses and name not in overrides.wanted and not table.bare
    }
    values = sample.text(filter(None, [overrides.label])) | {
        n: e.values for n, e in guesses.items()
    }
    in_order = {name: values[name] for name in table.names if name in values}
    reasons = labels.beside_labels(reasons, in_order, overrides.label)
    if not overrides.derived and len(reasons) + len(overrides.left_out) == len(table.names):
        climbing = (roles.COUNTER, roles.TIMESTAMP)
        if all(
            reasons[name] in climbing and guesses[name].column.kind == "number" for name in reasons
        ):
            reasons = {}  # with nothing else to measure, these numbers must be the measurements
    left_out = {name: why for name, why in reasons.items() if why} | overrides.left_out

    # A formula needs numbers, and a kind that was given or learned earlier stands.
    for name in reasons.keys() - left_out.keys() - overrides.kinds.keys() - overrides.operands:
        if roles.is_code(guesses[name], name):
            guesses[name] = guess(name, sample.cells[name], table.reading, "category")

    operands = [name for name in guesses if name in left_out and name in overrides.operands]
    names = [*(name for name in guesses if name not in left_out), *operands]
    chosen = [_as_before(guesses[name], overrides.earlier.get(name), table) for name in names]
    read = settle_marks(chosen, table.reading, final=False)
    for name, column in zip(names, read, strict=True):
        require(
            name not in overrides.operands or column.kind in ("number", "time"),
            f"a formula needs numbers, but column {name!r} holds text",
        )
    is_open = (
        table.names[-1] in reasons and not overrides.label and roles.LABEL not in reasons.values()
    )
    return Plan(
        tuple(read),
        frozenset(column.name for column in read[len(read) - len(operands) :]),
        overrides.derived,
        {name: left_out[name] for name in table.names if name in left_out and name not in operands},
        unclear_marks(chosen, table.reading),
        labels.doubts({name: values[name] for name in names}, table.names[-1]) if is_open else (),
    )


def _refuse_plain_number(name: str, sample: Batch) -> None:
    """A formula's hour() or weekday() makes its column a time, which takes it from the features."""
    found = guess(name, sample.cells[name], sample.table.reading, None)
    require(
        found.column.kind != "number" or roles.may_be_seconds(found, name),
        f"hour() and weekday() need a time, and column {name!r} holds plain numbers. "
        f"If those do count seconds, give --number {name!r}",
    )


def _as_before(found: Guess, earlier: Column | None, table: Table) -> Guess:
    """A column keeps its name and spellings when the model is trained again."""
    if not earlier:
        return found
    column = replace(found.column, name=earlier.name)
    if column.kind != earlier.kind:
        return replace(found, column=column)
    column = replace(
        column,
        blank_words=earlier.blank_words,
        percent=earlier.percent or column.percent,
        is_duration=earlier.is_duration or column.is_duration,
        optional=earlier.optional,
        blank_numbers=earlier.blank_numbers,
        decimal=found.proves or earlier.decimal,
        day_first=earlier.day_first if column.day_first is None else column.day_first,
    )
    column = overridden(column, table.reading)
    return replace(found, column=column, ambiguous=None, is_settled=True)
