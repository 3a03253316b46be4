"""From a program to files: write them aside, build and check them, then put them in place."""

import hashlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import fifc
from fifc.compiler import build
from fifc.compiler.context import MARK, RenderContext
from fifc.compiler.targets import TARGETS
from fifc.compiler.verify import verify
from fifc.errors import FifcError, require
from fifc.scoring.program import Origin, Program

_FAILED_CHECK = "the new scorer failed its self-check, so nothing was replaced"


@dataclass(frozen=True)
class Exported:
    files: tuple[Path, ...]
    notes: tuple[str, ...]


def source(
    program: Program,
    origin: Origin,
    target: str,
    name: str = "scorer",
    *,
    include_rows: bool = False,
    checksum: str | None = None,
    **options: str | None,
) -> dict[str, str]:
    """The text of each file, by file name. It fails if the texts have another `checksum`."""
    _check_request(program, origin, target, name, include_rows)
    chosen = TARGETS[target]
    command = f"fifc export --target {target} --name {name}"
    if program.scorer.holds_rows:
        command += " --include-rows"
    given = {option: str(value) for option, value in options.items() if value is not None}
    for option, value in sorted(given.items()):
        require(option in chosen.options, f"--{option} does not go with --target {target}")
        command += f" --{option} {shlex.quote(value)}"
    settings = {**chosen.options, **given}
    language = chosen.language(settings)
    context = RenderContext(
        program, origin, target, language, name, command, settings, chosen.most_nodes
    )
    more = chosen.variables(context)
    texts = {file: context.render(template, **more) for file, template in chosen.files.items()}
    texts = {file.format(name=name, **more): text for file, text in texts.items() if text.strip()}
    return _with_checksum(texts, checksum, origin)


def _with_checksum(texts: dict[str, str], wanted: str | None, origin: Origin) -> dict[str, str]:
    """End the header's command with a checksum, so that it writes these very texts or fails.

    The paths of the model and the folder would not do, because they differ from place to place.
    """
    checksum = hashlib.sha256("".join(texts.values()).encode()).hexdigest()[:12]
    require(
        wanted in (None, checksum),
        f"model {origin.model_id} and fifc {fifc.__version__} do not give the source that has "
        f"checksum {wanted}; give --model the file that its header names, or leave --checksum out "
        "to export this model",
    )
    command = re.compile(r"^\S+ Regenerate  .*", re.MULTILINE)
    return {
        file: command.sub(rf"\g<0> --checksum {checksum}", text, count=1)
        for file, text in texts.items()
    }


def export(
    program: Program,
    origin: Origin,
    target: str = "cython",
    out: str | os.PathLike[str] = "generated",
    name: str = "scorer",
    *,
    wheel: bool = False,
    check: bool = False,
    include_rows: bool = False,
    **options: str | None,
) -> Exported:
    """With `check`, nothing is written, and it fails unless `out` holds this very export."""
    require(target == "cython" or not wheel, "--wheel goes with --target cython")
    require(
        not (wheel and name.endswith("_")),
        "pip refuses a wheel whose name ends in an underscore; choose another --name",
    )
    texts = source(program, origin, target, name, include_rows=include_rows, **options)
    out = Path(out)
    try:
        names = {"name": name, "distribution": re.sub("_+", "_", name).lower()}
        earlier = {
            path for each in TARGETS[target].rivals for path in out.glob(each.format(**names))
        }
        if check:
            return Exported(verify(out, name, texts, earlier, wheel=wheel), ())
        out.mkdir(parents=True, exist_ok=True)
        _check_ours([*earlier, *(out / file for file in texts)])
        if checksum := options.get("checksum"):
            _check_same_export([*earlier, *(out / file for file in texts)], checksum)
        with _staging_folder(out) as folder:
            staged = [folder / file for file in texts]
            for path in staged:
                path.write_bytes(texts[path.name].encode())
            if target == "cython":
                staged += build.extension(folder, name, wheel=wheel)
            if target in ("cython", "python"):
                build.self_check(folder, name, _FAILED_CHECK)
            files = tuple(path.replace(out / path.name) for path in staged)
        _remove_stale(out, name, earlier - set(files))
    except OSError as error:
        raise FifcError(
            f"cannot {'check' if check else 'export to'} {out}: {error.strerror}"
        ) from error
    return Exported(files, _notes(program, target))


@contextmanager
def _staging_folder(out: Path) -> Iterator[Path]:
    """It is inside `out`, so that each file gets there by an atomic rename.

    An export holds a lock in its folder, so a folder with a free lock was left by a killed one.
    """
    from filelock import FileLock

    for lock in out.glob(".fifc-*/export.lock"):
        with suppress(OSError, NotImplementedError):
            FileLock(lock).acquire(timeout=0).lock.release()
            shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(prefix=".fifc-", dir=out) as folder:
        held = FileLock(Path(folder, "export.lock"))
        with suppress(OSError, NotImplementedError):  # Some file systems have no locks.
            held.acquire(timeout=0)
        try:
            yield Path(folder)
        finally:
            held.release()


def _check_request(
    program: Program, origin: Origin, target: str, name: str, include_rows: bool
) -> None:
    require(target in TARGETS, f"the target must be one of {', '.join(TARGETS)}, not {target!r}")
    require(
        re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", name),
        f"{name!r} cannot be a name in code; give --name up to 64 letters, digits and "
        "underscores, starting with a letter, such as my_model",
    )
    chosen = TARGETS[target]
    chosen.check_name(name)
    require(
        program.scorer.template,
        f"a {origin.detector} model cannot be exported; use it through fifc score or the library",
    )
    able = [f"--target {key}" for key, each in TARGETS.items() if each.can_print(program)]
    require(
        chosen.can_print(program),
        f"--target {target} cannot print this {origin.detector} model; use {' or '.join(able)}",
    )
    require(
        include_rows or not program.scorer.holds_rows,
        f"the source of a {origin.detector} model holds training rows; "
        "add --include-rows if all who can read it may see them",
    )


def _is_ours(path: Path) -> bool:
    """Source has the mark in its first lines; a binary has it anywhere."""
    within = None if path.suffix in (".so", ".pyd", ".whl") else 100
    return path.is_file() and MARK.encode() in path.read_bytes()[:within]


def _remove_stale(out: Path, name: str, stale: Iterable[Path]) -> None:
    # Python trusts a cached module if the source has the same size and whole second.
    for path in (*stale, *out.glob(f"__pycache__/{name}.*.pyc")):
        path.unlink(missing_ok=True)
    if _is_ours(out / "setup.py") and not any(out.glob("*.pyx")):
        (out / "setup.py").unlink()


def _check_ours(paths: Iterable[Path]) -> None:
    for path in sorted(filter(os.path.lexists, paths)):
        require(
            _is_ours(path),
            f"{path} is in the way, and fifc did not generate it; "
            "move it, or choose another --out or --name",
        )


def _check_same_export(paths: Iterable[Path], checksum: str) -> None:
    """A header's command names no folder, so the default one may hold another model's scorer."""
    for path in sorted(filter(Path.is_file, paths)):
        found = re.search(rb"(?m)^\S+ Regenerate  .* --checksum (\w+)", path.read_bytes())
        require(
            not found or found[1].decode() == checksum,
            f"{path} is another export than the one with checksum {checksum}; give --out the "
            "folder of the file to write again, or leave --checksum out to replace this one",
        )


def _notes(program: Program, target: str) -> tuple[str, ...]:
    notes = []
    if program.recipe and target in ("cython", "python"):
        notes.append("Give raw events to the scorer's Stream().")
    elif program.recipe:
        notes.append(
            "This scorer needs the summed-up columns, which `fifc features` writes. "
            "Only the Python and Cython scorers take raw events."
        )
    for kind, what in (("category", "category names"), ("text", "words")):
        if names := [
            repr(each.name) for each in program.schema.learned_inputs if each.kind == kind
        ]:
            notes.append(f"The source holds the {what} of {', '.join(names)}.")
    if names := [repr(each.name) for each in program.schema.override_inputs]:
        notes.append(f"For the overrides, callers must also give {', '.join(names)}.")
    if not program.guards.are_graded and np.isfinite(program.guards.low).any():
        notes.append(
            "This model has format 1, whose guards give away each column's least and greatest "
            "value. Its next label or training rounds them."
        )
    if program.scorer.holds_rows:
        notes.append("The source holds training rows.")
    return tuple(notes)
