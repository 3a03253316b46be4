"""The model file: a header, then the state as MessagePack. docs/model-file.md has the layout."""

import hashlib
import itertools
import os
import shutil
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np

from fifc import limits
from fifc.cutoff import Rule
from fifc.detectors import DETECTORS, FORMS
from fifc.errors import FifcError, require
from fifc.feedback.labels import Labels
from fifc.files import PathLike, replacing
from fifc.guards import Guards
from fifc.program import Program
from fifc.state import State
from fifc.table.schema import Schema
from fifc.training import Memory, Training
from fifc.wording import counted

FORMAT = 1
_MAGIC = b"\x89fifc\r\n\x1a"
_HEADER = struct.Struct("<8sI32s")  # magic, format, SHA-256 of the body
_ELEMENTS = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}
Decoded = TypeVar("Decoded")


@dataclass(frozen=True)
class _Body:
    training: Training
    labels: Labels
    rule: Rule
    memory: Memory
    schema: Schema
    guards: Guards
    threshold: float
    form_name: str
    form: msgspec.Raw


def digest(value: object) -> str:
    """A short hash of anything that a model file can hold."""
    return hashlib.sha256(_encode(value)).hexdigest()[:16]


def read(path: PathLike) -> State:
    file = Path(path)
    require(file.exists(), f"there is no model at {path}; make one with `fifc train DATA`")
    require(file.is_file(), f"{path} is not a fifc model file")
    _check_size(path, file.stat().st_size)
    try:
        content = memoryview(file.read_bytes())
    except OSError as error:
        raise FifcError(f"cannot read {path}: {error.strerror}") from error
    require(content[: len(_MAGIC)] == _MAGIC, f"{path} is not a fifc model file")
    require(len(content) > _HEADER.size, f"{path} is damaged: it is cut short")
    (_, version, checksum), encoded = _HEADER.unpack_from(content), content[_HEADER.size :]
    require(
        version == FORMAT,
        f"{path} has format version {version}, and this fifc reads version {FORMAT}; upgrade fifc",
    )
    try:
        require(hashlib.sha256(encoded).digest() == checksum, "it is cut short or altered")
        return _state(_decode(encoded, _Body))
    except (msgspec.MsgspecError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise FifcError(f"{path} is damaged: {error}") from error


def header(path: PathLike) -> bytes:
    """It changes whenever the file does."""
    if not Path(path).is_file():
        return b""
    with Path(path).open("rb") as stream:
        return stream.read(_HEADER.size)


def write(state: State, path: PathLike, known_labels: Collection[int], fresh: bool) -> Path | None:
    """Replace the file, unless that would lose labels whose ids are not among `known_labels`.

    With `fresh`, whatever is there moves to a numbered backup instead, which is returned.
    """
    program = state.program
    form_name = next(name for name, form in FORMS.items() if isinstance(program.form, form))
    encoded = _encode(
        _Body(
            *(state.training, state.labels, state.rule, state.memory),
            *(program.schema, program.guards, program.threshold),
            *(form_name, msgspec.Raw(_encode(program.form))),
        )
    )
    _check_size(path, _HEADER.size + len(encoded))
    with locked(path), replacing(path, private=True) as draft:
        if exists(path) and not fresh:
            unknown = set(read(path).labels.ids.tolist()).difference(known_labels)
            require(
                not unknown,
                f"{path} holds {counted(len(unknown), 'label')} that this model does not; load it "
                "and teach that model, or save with fresh=True to keep it as a numbered backup",
            )
        with draft.open("wb") as stream:
            stream.write(_HEADER.pack(_MAGIC, FORMAT, hashlib.sha256(encoded).digest()))
            stream.write(encoded)
        return _back_up(path) if fresh and exists(path) else None


def exists(path: PathLike) -> bool:
    """An empty file holds nothing to lose."""
    return Path(path).exists() and Path(path).stat().st_size > 0


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keep other writers out, so that none undoes another's change. Readers never wait."""
    from filelock import FileLock

    file = Path(os.path.realpath(path))
    require(file.parent.is_dir(), f"there is no folder {file.parent} to hold {path}")
    lock = FileLock(file.with_name(f".{file.name}.lock"), is_singleton=True)
    try:
        lock.acquire()
    except OSError as error:
        raise FifcError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _back_up(path: PathLike) -> Path:
    names = (Path(f"{path}.{number}") for number in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    with replacing(backup, private=True) as draft:
        shutil.copyfile(path, draft)
    return backup


def _check_size(path: PathLike, size: int) -> None:
    limit = limits.MODEL_FILE_BYTES
    require(size <= limit, f"{path} is {size:,} bytes, past the model file limit of {limit:,}")


def _state(body: _Body) -> State:
    require(body.training.options.detector in DETECTORS, "it names an unknown detector")
    form = _decode(body.form, FORMS[body.form_name])
    program = Program(body.schema, body.guards, form, body.threshold)
    require(
        [(column.name, column.kind) for column in body.schema.columns]
        == [(column.name, column.kind) for column in body.training.schema.columns],
        "its program and its sample have different columns",
    )
    # Rows that lack a column fail here, and not in the middle of some later command.
    for rows in (body.training.sample, body.labels.rows, (body.rule.reference or body.labels).rows):
        program.scores(body.training.schema.encode(rows.take(slice(1))))
    return State(body.training, body.labels, body.rule, program, body.memory)


def _encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def _decode(encoded: memoryview | msgspec.Raw, kind: type[Decoded]) -> Decoded:
    return msgspec.msgpack.decode(encoded, type=kind, dec_hook=_unpack_array)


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
