"""Make a model of a fitted scikit-learn IsolationForest, with no retraining."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fifc.errors import require
from fifc.forest.baked import Forest
from fifc.forest.imported import imported_trees
from fifc.labels.store import Labels
from fifc.model.api import Model, editor_of
from fifc.model.editor import Editor
from fifc.model.trainer import Trainer
from fifc.options import Options
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import Training
from fifc.scoring.program import Scorer
from fifc.table.column import Column
from fifc.table.infer.profile import profile
from fifc.table.schema import Schema
from fifc.table.source import Table, open_table


def from_sklearn(
    forest: Any, data: Any = None, *, features: Sequence[str] | None = None, guards: bool = False
) -> Model:
    """A model with the forest's own leaves and cut-off, and its scores within 1e-4.

    Give `data`, rows like those that the forest was fitted on, to teach the model or to have
    `guards`. `features` names the columns, in the order in which the forest has them.
    """
    from sklearn.ensemble import IsolationForest

    require(
        isinstance(forest, IsolationForest),
        f"from_sklearn takes an IsolationForest, not a {type(forest).__name__}",
    )
    require(hasattr(forest, "offset_"), "the IsolationForest is not fitted; call its fit first")
    require(data is not None or not guards, "guards are set from data; give it as `data`")
    options = Options(
        trees=len(forest.estimators_), sample_size=int(forest.max_samples_), plain=True
    )
    width = forest.n_features_in_
    named = getattr(forest, "feature_names_in_", ()) if features is None else features
    names = list(map(str, named))
    distinct = len(set(names)) == len(names) == width
    require(distinct or not names, f"the forest needs {width} distinct names")
    schema = Schema(tuple(Column(name) for name in names or (f"x{i}" for i in range(width))))
    training = Training(
        options, schema, Labels.none(schema.inputs).rows, data_hash="none", guarded=guards
    )
    if data is not None:
        table = open_table(data, expected=schema.inputs)
        if not names and len(table.names) == width:
            training = replace(training, schema=Schema(tuple(map(Column, table.names))))
        training = _with_data(training, table)
    baked = Forest.classic(imported_trees(forest), options.sample_size)
    trainer = Trainer(training, baked)
    rule = fixed_rule(baked, _past_ties(forest, baked, training))
    state = trainer.teach(Labels.none(training.schema.inputs), rule)
    model = Model(Editor(state, trainer))
    if data is not None:
        let_labels_move_cutoff(model)
    return model


def _past_ties(forest: Any, baked: Forest, training: Training) -> float:
    """The forest's cut-off. Rows that tie on it are normal, so rounding must not lift them."""
    cutoff = float(-forest.offset_)
    if forest.contamination == "auto":
        return cutoff
    # Each tree's weight is rounded, and this is five deviations of the error in their sum.
    highest = cutoff * 2 ** (1.5 * len(baked.trees) ** 0.5 / baked.scale)
    if not len(training.sample):
        return float(highest)
    scores = baked.scores(training.matrix)
    near, counts = np.unique(scores[(cutoff < scores) & (scores <= highest)], return_counts=True)
    return float(near[counts > 1].max(initial=cutoff))


def fixed_rule(scorer: Scorer, cutoff: float) -> Rule:
    """Fix the cut-off, above the one score that rounding gives to all rows of constant data."""
    if isinstance(scorer, Forest) and scorer.trees.is_leaf.all():
        cutoff = max(cutoff, 2 ** (-scorer.path.sum() / scorer.scale))
    return Rule("value", float(cutoff))


def let_labels_move_cutoff(model: Model) -> None:
    """Keep the cut-off until the first label, which shifts all scores, and then its alert share."""
    state = editor_of(model).state
    editor_of(model).restore(
        replace(state, rule=Rule("labels", float((state.sample_scores > state.threshold).mean())))
    )


def _with_data(training: Training, table: Table) -> Training:
    """The same columns in the same order, with the table's ranges and a sample of its rows."""
    names = [column.name for column in training.schema.columns]
    used = set(map(table.find, names))
    options = replace(training.options, ignore=tuple(n for n in table.names if n not in used))
    found = profile(table, options, earlier=training.schema)
    described = {column.name: column for column in found.schema.columns}
    schema = replace(found.schema, columns=tuple(described[name] for name in names))
    return replace(
        training, options=options, schema=schema, sample=found.sample, data_hash=found.data_hash
    )
