"""Follow a model's recipe with Spark's own grouping and windows.

A DataFrame has no order of arrival, so no event is late: each goes by its time, and rows with the
same time go by their order in the frame.
"""

from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from fifc.events import recipe as constants
from fifc.events.aggregates import DIGITS, FUNCTIONS
from fifc.events.logs import formats
from fifc.events.logs.requests import columns_of
from fifc.events.reading import key_slots, slot, source_of
from fifc.events.recipe import WINDOW, Aggregate, Recipe, Step
from fifc.spark.cells import SPARK, SqlCells, head_of
from fifc.table.unicode import PADDING

# This column is true for an event that cannot be read, and for the one row that counts all such.
INVALID = "fifc_invalid"
# More than twice the number of rows that may share a key and a time.
_TIES = 10**10


def rows_of(frame: DataFrame, recipe: Recipe, label: dict[str, str] | None = None) -> DataFrame:
    """The rows that the model judges, with the column INVALID.

    `label` gives SQL for a further column of each summed-up row, by its name.
    """
    frame = frame.withColumn(INVALID, sql.lit(False))
    if all(map(head_of(frame.columns).matches, recipe.names)):
        return frame
    if recipe.requests:
        frame = _as_requests(frame)
    if recipe.windows:
        frame = _summed_up(frame, recipe, recipe.windows, label or {})
    return _with_history(frame, recipe.history) if recipe.history else frame


def _as_requests(frame: DataFrame) -> DataFrame:
    fields = formats.match_names(frame.columns, {}, "the frame")
    columns = {name: SPARK.quote(fields[name]) for name in formats.UNEDITED if name in fields}
    for name in formats.TEXTS.keys() & {*columns_of(fields), "path"} - columns.keys():
        texts = [
            reduce(_edited, edits, f"TRIM(CAST({SPARK.quote(fields[source])} AS STRING))")
            for source, edits in formats.TEXTS[name]
            if source in fields
        ]
        known = [f"NULLIF(NULLIF({text}, ''), '-')" for text in texts]
        case = {formats.LOWER_CASE: "LOWER", formats.UPPER_CASE: "UPPER"}.get(name, "")
        columns[name] = f"{case}(COALESCE({', '.join([*known, 'STRING(NULL)'])}))"
    if "method" in columns:
        columns["post"] = f"IF({columns['method']} = '{formats.POST}', 1, 0)"
    if "status" in columns:
        columns["error"] = (
            f"IF(TRY_CAST({columns['status']} AS DOUBLE) >= {formats.ERROR_STATUS}, 1, 0)"
        )
    return frame.withColumns({name: sql.expr(code) for name, code in sorted(columns.items())})


def _edited(text: str, edit: formats.Edit) -> str:
    pattern, replacement = edit
    if replacement is None:
        return f"REGEXP_EXTRACT({text}, {SPARK.string(pattern)}, 1)"
    literal = SPARK.string(replacement.replace("\\", "\\\\"))
    return f"REGEXP_REPLACE({text}, {SPARK.string(pattern)}, {literal})"


def _column(name: str) -> str:
    """The name under which the events' own column `name` is added to the frame."""
    return SPARK.quote(f"fifc {name}")


def _with_events(frame: DataFrame, step: Step, needed: tuple[str, ...] = ()) -> DataFrame:
    """The frame with the columns that `read_events` gives."""
    numbers = [each for each in step.columns if each.kind == "number"]
    texts = [each for each in step.columns if each.kind != "number"]
    cells, written = SqlCells(frame, [*step.time, *numbers]), SqlCells(frame, texts).values
    times = [_in_seconds(cells.values[each.name]) for each in step.time]
    columns = {"time": " + ".join(["0D", *times])}
    for each in numbers:
        value = f"NANVL({cells.values[each.name]}, NULL)"
        blanks = (f"{blank!r}D" for blank in each.blank_numbers)
        columns[slot(each.name, text=False)] = reduce("NULLIF({}, {})".format, blanks, value)
    for each in texts:
        cell, words = written[each.name], map(SPARK.string, ["", *each.blank_words])
        # The library spells a float that is whole without its point.
        whole = f"TYPEOF({cell}) IN ('double', 'float') AND {cell} = TRY_CAST({cell} AS BIGINT)"
        text = f"IF({whole}, STRING(TRY_CAST({cell} AS BIGINT)), STRING({cell}))"
        text = f"BTRIM({text}, {SPARK.string(PADDING)})"
        text = f"LOWER({text})" if each.kind == "category" else text
        columns[slot(each.name, text=True)] = (
            f"IF(LOWER({text}) IN ({', '.join(words)}), NULL, {text})"
        )
    first, last = constants.FIRST_SECOND, constants.LAST_SECOND
    faults = [
        INVALID,
        f"NOT COALESCE({_column('time')} BETWEEN {first} AND {last}, FALSE)",
        *(f"{stray} IS NOT NULL" for stray in cells.strays.values()),
        *(f"{_column(name)} IS NULL" for name in key_slots(needed)),
        *(f"ABS({_column(slot(each.name, text=False))}) <=> DOUBLE('inf')" for each in numbers),
    ]
    frame = frame.withColumns({f"fifc {name}": sql.expr(code) for name, code in columns.items()})
    return frame.withColumn(INVALID, sql.expr(" OR ".join(faults)))


def _in_seconds(time: str) -> str:
    units = (
        f"WHEN ABS(t) <= {constants.LAST_SECOND * unit}D THEN {unit}D" for unit in (1, 1e3, 1e6)
    )
    return f"TRANSFORM(ARRAY({time}), t -> t / CASE {' '.join(units)} ELSE 1e9D END)[0]"


def _code(aggregate: Aggregate, over: str = "") -> str:
    return FUNCTIONS[aggregate.function].sql.format(
        x=_column(source_of(aggregate)),
        over=over,
        gap=_column("gap"),
        rows=aggregate.rows,
        usual=f"{aggregate.usual!r}D",
        common=f"ARRAY({', '.join(f'{each}L' for each in (-1, *aggregate.common))})",
    )


def _rounded(frame: DataFrame, step: Step) -> DataFrame:
    def code(x: str) -> str:
        power = f"POW(10, GREATEST({DIGITS - 1} - FLOOR(LOG10(ABS({x}))), 0))"
        fits = f"ABS({x}) >= 1e{DIGITS - 23} AND ABS({x}) < 1e{DIGITS}"
        return f"IF({fits}, FLOOR({x} * {power} + 0.5) / {power}, {x})"

    names = [each.name for each in step.aggregates if FUNCTIONS[each.function].is_rounded]
    return frame.withColumns({name: sql.expr(code(SPARK.quote(name))) for name in names})


def _summed_up(frame: DataFrame, recipe: Recipe, step: Step, label: dict[str, str]) -> DataFrame:
    time, first = _column("time"), constants.FIRST_MONDAY
    keys = dict(zip(recipe.by, map(_column, key_slots(recipe.by)), strict=True))
    if length := recipe.window:
        start = f"FLOOR(({time} - {first}) / {length}) * {length} + {first}"
        moment = f"TIMESTAMP_NTZ '1970-01-01' + ({start}) * INTERVAL 1 SECOND"
        keys[WINDOW] = f"DATE_FORMAT({moment}, \"yyyy-MM-dd'T'HH:mm:ss'Z'\")"
    frame = _with_events(frame, step, recipe.by)
    slots = {
        f"fifc key {index}": f"IF({INVALID}, NULL, {code})"
        for index, code in enumerate(keys.values())
    }
    frame = frame.withColumns({name: sql.expr(code) for name, code in slots.items()})
    over = f"OVER (PARTITION BY {', '.join(map(SPARK.quote, slots))} ORDER BY {time})"
    frame = frame.withColumn("fifc gap", sql.expr(f"{time} - LAG({time}) {over}"))
    columns = {each.name: _code(each) for each in step.aggregates} | label
    rows = frame.groupBy(*slots, INVALID).agg(*(sql.expr(c).alias(n) for n, c in columns.items()))
    return _rounded(rows.withColumnsRenamed(dict(zip(slots, keys, strict=True))), step)


def _with_history(frame: DataFrame, step: Step) -> DataFrame:
    own, time = frame.columns, _column("time")
    frame = _with_events(frame, step).withColumn("fifc row", sql.monotonically_increasing_id())
    order = f"ORDER BY {time}, {_column('row')}"
    for by, aggregates in step.groups.items():
        keys = list(map(_column, key_slots(by)))
        partition = f"PARTITION BY {', '.join([INVALID, *keys])}"
        # A range of times would take in the later rows of the same time, so each gets its own.
        rank = (
            f"ROW_NUMBER() OVER ({partition} {order}) - RANK() OVER ({partition} ORDER BY {time})"
        )
        micros = f"TRY_CAST(ROUND({time} * 1e6) AS DECIMAL(20))"
        frame = frame.withColumn("fifc moment", sql.expr(f"{micros} * {_TIES} + {rank}"))
        is_known = " AND ".join([f"NOT {INVALID}", *(f"{key} IS NOT NULL" for key in keys)])
        for each in aggregates:
            code = _code(each, f"OVER ({partition} {_span(each, order)})")
            frame = frame.withColumn(each.name, sql.expr(f"IF({is_known}, {code}, NULL)"))
    return _rounded(frame.select(*map(SPARK.quote, [*own, *step.names])), step)


def _span(aggregate: Aggregate, order: str) -> str:
    if FUNCTIONS[aggregate.function].state == "Change":
        return order
    if aggregate.rows:
        return f"{order} ROWS {aggregate.rows - 1} PRECEDING"
    reach = aggregate.seconds * 10**6 * _TIES - _TIES // 2
    return f"ORDER BY {_column('moment')} RANGE {reach}BD PRECEDING"
