"""Reading and writing a model file: a header, and then the state as MessagePack."""

import hashlib
import itertools
import os
import shutil
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from fifc import limits
from fifc.detectors import DETECTORS
from fifc.errors import FifcError, require
from fifc.model.format import LAYOUT, SCORERS, STATE, encode, pack, pack_fields, unpack_fields
from fifc.model.state import State
from fifc.scoring.program import Program
from fifc.table.files.atomic import PathLike, replacing
from fifc.wording import counted

# Format 2 only adds keys, so a file of format 1 opens with the defaults for those.
FORMAT = 2
_MAGIC = b"\x89fifc\r\n\x1a"
_HEADER = struct.Struct("<8sI32s")  # magic, format, SHA-256 of the body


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
        1 <= version <= FORMAT,
        f"{path} has format version {version}, and this fifc reads up to {FORMAT}; upgrade fifc",
    )
    try:
        require(hashlib.sha256(encoded).digest() == checksum, "it is cut short or altered")
        return _state(msgspec.msgpack.decode(encoded, type=dict[str, Any]))
    except (msgspec.MsgspecError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise FifcError(f"{path} is damaged: {error}") from error


def header(path: PathLike) -> bytes:
    """The file's first bytes, which hold its checksum and so change whenever it does."""
    if not Path(path).is_file():
        return b""
    with Path(path).open("rb") as stream:
        return stream.read(_HEADER.size)


def write(
    state: State, path: PathLike, known_labels: Collection[object], fresh: bool
) -> Path | None:
    """Replace the file, unless that would lose labels whose ids are not among `known_labels`.

    With `fresh`, whatever is there moves to a numbered backup instead, which is returned.
    """
    program = state.program
    name = next(name for name, kind in SCORERS.items() if type(program.scorer) is kind)
    encoded = encode(pack_fields(state, STATE) | pack(program, Program) | {"form_name": name})
    _check_size(path, _HEADER.size + len(encoded))
    with locked(path), replacing(path, private=True) as draft:
        if exists(path) and not fresh:
            unknown = read(path).ids_to_keep.difference(known_labels)
            what = (
                "label" if all(isinstance(each, int) for each in unknown) else "label or override"
            )
            require(
                not unknown,
                f"{path} holds {counted(len(unknown), what)} that this model does not; load it "
                "and teach that model, or save with fresh=True to keep it as a numbered backup",
            )
        with draft.open("wb") as stream:
            stream.write(_HEADER.pack(_MAGIC, FORMAT, hashlib.sha256(encoded).digest()))
            stream.write(encoded)
        return _back_up(path) if fresh and exists(path) else None


def is_model(path: PathLike) -> bool:
    return header(path).startswith(_MAGIC)


def exists(path: PathLike) -> bool:
    """Whether there is a file that could be lost; an empty one does not count."""
    return Path(path).exists() and Path(path).stat().st_size > 0


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keep other writers out, so that none undoes another's change. Readers never wait."""
    from filelock import FileLock

    file = Path(os.path.realpath(path))
    require(file.parent.is_dir(), f"there is no folder {file.parent} to hold {path}")
    # The lock file stays, so every user who may write the model must be able to open it.
    lock = FileLock(file.with_name(f".{file.name}.lock"), mode=0o666, is_singleton=True)
    try:
        lock.acquire()
    except OSError as error:
        raise FifcError(f"cannot write {path}: {lock.lock_file}: {error.strerror}") from error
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


def _state(body: dict[str, Any]) -> State:
    scorer = SCORERS[body["form_name"]]
    program = Program(**unpack_fields(body, Program, LAYOUT[Program], scorer=scorer))
    state = State(program=program, **unpack_fields(body, State, STATE))
    require(state.training.options.detector in DETECTORS, "it names an unknown detector")
    require(
        [(column.name, column.kind) for column in program.schema.columns]
        == [(column.name, column.kind) for column in state.training.schema.columns],
        "its program and its sample have different columns",
    )
    # Rows that lack a column fail here, and not in the middle of some later command.
    for rows in (
        state.training.sample,
        state.labels.rows,
        (state.rule.calibration_rows or state.labels).rows,
    ):
        program.scores(state.training.schema.encode(rows.take(slice(1))))
    return state
