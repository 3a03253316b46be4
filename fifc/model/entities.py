"""What --per asks of training: read the entity, sample enough rows, and add the baselines."""

from dataclasses import replace

import numpy as np

from fifc.errors import require
from fifc.options import Options
from fifc.scoring.obvious.baselines import suggestions, with_baselines
from fifc.table.infer import roles
from fifc.table.infer.profile import Profile
from fifc.table.table import Table

# Each entity needs several rows of its own, which is far more than the trees need.
_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000_000, 20_000_000
_SUGGESTED_FROM_ROWS = 20_000


def with_entity(options: Options, table: Table) -> Options:
    """The options with the entity among the categories, whatever it looks like."""
    if not options.per:
        return options
    name = table.find(options.per)
    require(name not in table.matches(options.label or ""), f"--per cannot be the label, {name!r}")
    require(
        all(table.matches(each) != [name] for each in options.ignore),
        f"--per keeps a baseline for each {name!r} in the model and its exports, and --ignore "
        "keeps a column out of them; give only one of the two",
    )
    return replace(options, category=(*options.category, name))


def entity_rows(options: Options, table: Table) -> int:
    """How many rows the baselines would like in the sample."""
    return min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(len(table.names), 1)) if options.per else 0


def per_entity(found: Profile, options: Options, rows: int) -> Profile:
    """With baselines and a sample of so many `rows` or, without --per, any suggestion of it."""
    table = found.written.table
    if not options.per:
        return replace(found, notes=[*found.notes, *_suggestions(found)])
    name = table.find(options.per)
    (entity,) = (each for each in found.schema.inputs if table.find(each.name) == name)
    require(entity.categories, f"column {name!r} is always blank, so --per cannot use it")
    schema, notes = with_baselines(found.schema, found.sample, entity), found.notes
    require(schema.columns, f"there is no column to judge --per {name}")
    if not schema.judged_by_baseline:
        notes = [*notes, f"No number depends on {name!r}, so each is judged among all the rows."]
    kept = np.sort(np.random.default_rng([options.seed, 4]).permutation(len(found.sample))[:rows])
    times = [(column, cells[kept]) for column, cells in found.times]
    sample = found.sample.take(kept)
    return replace(found, schema=schema, sample=sample, times=times, notes=notes, ordered=None)


def _suggestions(found: Profile) -> list[str]:
    left_out = [name for name, why in found.left_out.items() if why == roles.ID]
    many = [each.name for each in found.schema.own_columns if each.is_id_like]
    if not (left_out or many):
        return []
    some = np.arange(0, len(found.sample), 1 + len(found.sample) // _SUGGESTED_FROM_ROWS)
    ids = found.written.take(some).text([*left_out, *many])
    return list(suggestions(found.schema, found.sample.take(some), ids))
