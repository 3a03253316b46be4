"""What a model file stores, and under which keys. docs/reference.md describes it to users.

The keys below are the format, and never change. Where an attribute has another name than its key,
the entry reads `key=attribute`, so a class or an attribute can be renamed by editing this table.
Keys after a bar came after format 1. They are left out while their attributes have the default
value, so that a model which does not use them keeps its id.
"""

import hashlib
from dataclasses import MISSING, fields
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from fifc.detectors.inputs import Inputs
from fifc.detectors.linear.layers import Layer, Layers
from fifc.detectors.neighbours.search import Neighbours
from fifc.detectors.recommenders.ratings import Party, Ratings
from fifc.errors import require
from fifc.events.recipe import Aggregate, Recipe, Step
from fifc.forest.baked import Forest
from fifc.forest.trees import Trees
from fifc.labels.provenance import Provenance, Signature
from fifc.labels.store import Labels
from fifc.model.history import Change
from fifc.options import Options, Reading
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import Catalogue, Training
from fifc.scoring.guards import Exemption, Guards
from fifc.scoring.overrides import Override
from fifc.scoring.program import Lesson, Program, Scorer
from fifc.table.column import Column
from fifc.table.expressions.tree import Expression
from fifc.table.patterns import Pattern
from fifc.table.rows import Rows, Texts
from fifc.table.schema import Schema

STATE = "training labels rule memory=evaluator_weights | history ever_ignored"
LAYOUT: dict[type, str] = {
    Training: """options schema sample inherited data_hash left_out guarded catalogue | guards
        recipe stand_ins left_out_fractions""",
    Options: """detector seed reading label anomaly ignore keep number category derive trees
        sample_size depth learner node_features tune neighbours components scale text user item
        value | plain guards by window time series per""",
    Reading: "separator encoding decimal dates header skip sheet blank | footer",
    Recipe: "| requests by window windows history context limits",
    Step: "aggregates | columns time",
    Aggregate: "name function | column by seconds rows usual common",
    Catalogue: "items features",
    Labels: "rows context anomalous ids | provenance",
    Provenance: "entries",
    Signature: "by note at",
    Change: """signature action | condition added removed removed_from earlier_rule
        earlier_overrides undoes obstacle""",
    Override: "always condition expression patterns",
    Pattern: "column verb texts",
    Rows: "count numbers texts",
    Texts: "codes values",
    Rule: "kind level reference=calibration_rows",
    Program: "schema guards form=scorer threshold | overrides lessons recipe",
    Lesson: "holds condition column like",
    Schema: "columns operands training_rows | override_inputs",
    Column: """name kind formula blanks least greatest usual categories counts places=codes
        word_weights blank_words blank_numbers decimal day_first | expression any_spelling aliases
        percent is_duration optional checks tails is_baseline is_private""",
    Expression: "operation | parts name number edges values",
    Guards: "low high no_blank | centre exemptions emphasis",
    Exemption: "column when",
    Forest: "trees path random_trees sample_size normals anomalies | surprise_trees step untaught",
    Trees: "roots column threshold blank_below below rows",
    Layers: "left_out inputs reduction gain layers rebuild freedom",
    Layer: "weights bias bent",
    Inputs: "centre spread filled fill",
    Neighbours: "left_out inputs rows count same radius density",
    Ratings: "left_out users items column mean unit least greatest error pairs held_out",
    Party: "column places=codes factors",
}
SCORERS: dict[str, type[Scorer]] = {
    "forest": Forest,
    "layers": Layers,
    "neighbours": Neighbours,
    "ratings": Ratings,
}
_ELEMENTS = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}


def digest(value: object) -> str:
    """A short hash of anything that a model file can hold."""
    return hashlib.sha256(encode(pack(value, type(value)))).hexdigest()[:16]


def encode(stored: object) -> bytes:
    return msgspec.msgpack.encode(stored, enc_hook=_pack_array)


def pack(value: Any, hint: Any) -> Any:
    """The value with a map in place of each record in it."""
    if value is None or not _holds_records(hint):
        return value
    if type(value) in LAYOUT:
        return pack_fields(value, LAYOUT[type(value)])
    if isinstance(value, dict):
        return {key: pack(each, type(each)) for key, each in value.items()}
    return [pack(each, type(each)) for each in value]


def pack_fields(record: Any, layout: str) -> dict[str, Any]:
    kind, added = record.__class__, layout.partition("|")[2]
    hints, keys = _hints(kind), _attributes(layout)
    stored = {key: pack(getattr(record, name), hints[name]) for key, name in keys.items()}
    defaults = _encoded_defaults(kind, added)
    return {k: v for k, v in stored.items() if k not in defaults or encode(v) != defaults[k]}


def unpack(stored: Any, hint: Any) -> Any:
    """The value of type `hint`. Types are checked here, and each record then checks itself."""
    if not _holds_records(hint):
        return msgspec.convert(stored, hint, dec_hook=_unpack_array)
    if hint in LAYOUT:
        return hint(**unpack_fields(stored, hint, LAYOUT[hint]))
    inner = next(filter(_holds_records, get_args(hint)))
    if get_origin(hint) is dict:
        return {k: unpack(v, inner) for k, v in msgspec.convert(stored, dict[str, Any]).items()}
    if get_origin(hint) is tuple:
        return tuple(unpack(each, inner) for each in msgspec.convert(stored, list))
    return None if stored is None else unpack(stored, inner)


def unpack_fields(stored: Any, kind: type, layout: str, **known_types: type) -> dict[str, Any]:
    stored, hints = msgspec.convert(stored, dict[str, Any]), _hints(kind) | known_types
    keys = _attributes(layout)
    return {name: unpack(stored[key], hints[name]) for key, name in keys.items() if key in stored}


_hints = cache(get_type_hints)


@cache
def _attributes(layout: str) -> dict[str, str]:
    entries = (entry.split("=") for entry in layout.replace("|", " ").split())
    return {names[0]: names[-1] for names in entries}


@cache
def _holds_records(hint: Any) -> bool:
    return hint in LAYOUT or hint is Scorer or any(map(_holds_records, get_args(hint)))


@cache
def _encoded_defaults(kind: Any, layout: str) -> dict[str, bytes]:
    defaults = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(kind)
    }
    keys = _attributes(layout)
    return {key: encode(pack(defaults[name], _hints(kind)[name])) for key, name in keys.items()}


def _pack_array(array: Any) -> object:
    if isinstance(array, np.generic):
        return array.item()
    element = _ELEMENTS[array.dtype.kind]
    return element, array.shape, array.astype(element, copy=False).tobytes()


def _unpack_array(annotation: Any, packed: Any) -> object:
    element, shape, content = packed
    wanted = np.dtype(get_args(get_args(annotation)[1])[0])
    require(element == _ELEMENTS[wanted.kind], f"an array holds {element} in place of {wanted}")
    return np.frombuffer(content, element).reshape(shape).astype(wanted)
