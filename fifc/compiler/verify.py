"""Whether a folder holds just what an export would put there. Nothing here writes a file."""

import hashlib
import zipfile
from collections.abc import Collection, Iterator, Mapping
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import zip_longest
from pathlib import Path

from fifc.compiler import build
from fifc.errors import FifcError, require

_BINARIES = (".so", ".pyd")


def verify(
    out: Path, name: str, texts: Mapping[str, str], rivals: Collection[Path], *, wheel: bool
) -> tuple[Path, ...]:
    """The files that were checked. An error names each one that is not this model's.

    `texts` are the model's sources by file name. `rivals` are whatever `import NAME` could find.
    """
    sources = [out / file for file in texts]
    others = sorted(set(rivals) - set(sources))
    is_built = f"{name}.pyx" in texts
    built = [path for path in others if is_built and path.suffix in (*_BINARIES, ".whl")]
    faults = [
        *(fault for path in sources for fault in _source_faults(path, texts[path.name])),
        *(
            f"{path} could be imported in the scorer's place"
            for path in others
            if path not in built
        ),
        *(fault for path in built for fault in _build_faults(path, _stamp(texts))),
    ]
    if is_built and not built:
        faults.append(f"{out} has no built scorer (`python {out / 'setup.py'} build_ext -i`)")
    elif wheel and not any(path.suffix == ".whl" for path in built):
        faults.append(f"{out} has no wheel")
    require(not faults, f"the export is not this model's: {'; '.join(faults)}")
    # Only now is it known what the binary was built from, and so safe to run it.
    if any(out / f"{name}{suffix}" in built for suffix in EXTENSION_SUFFIXES):
        build.self_check(out, name, "the built scorer failed its self-check")
    return (*sources, *built)


def _source_faults(path: Path, text: str) -> Iterator[str]:
    if not path.is_file():
        yield f"{path} is missing"
        return
    # Git may check a file out with Windows line ends, which change nothing.
    found = path.read_bytes().replace(b"\r\n", b"\n").split(b"\n")
    pairs = zip_longest(found, text.encode().split(b"\n"))
    if line := next((line for line, (a, b) in enumerate(pairs, 1) if a != b), None):
        yield f"{path} differs from line {line} on"


def _stamp(texts: Mapping[str, str]) -> bytes:
    """What the generated setup.py puts into a binary that it builds from these very sources."""
    digest = hashlib.sha256("".join(texts.values()).encode())
    return f"sha256_{digest.hexdigest()}".encode()


def _build_faults(path: Path, stamp: bytes) -> Iterator[str]:
    binaries = _binaries_in(path) if path.suffix == ".whl" else [path.read_bytes()]
    if not binaries or not all(stamp in binary for binary in binaries):
        yield f"{path} was not built from this model's source"


def _binaries_in(wheel: Path) -> list[bytes]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return [archive.read(each) for each in archive.namelist() if each.endswith(_BINARIES)]
    except zipfile.BadZipFile as error:
        raise FifcError(f"{wheel} is damaged: {error}") from error
