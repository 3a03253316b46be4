"""Build a Cython scorer with setuptools, and check a scorer, each in a process of its own."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from fifc.compiler.context import MARK
from fifc.errors import require

_NO_BUILD = "--target python needs no compiler"


def extension(folder: Path, name: str, *, wheel: bool) -> list[Path]:
    """The binary built from the sources in `folder` and, if asked for, the wheel that holds it."""
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "")
    require(
        not compiler or shutil.which(compiler[0]),
        f"no C compiler was found ({' '.join(compiler[:1])}); install one, or set CC. {_NO_BUILD}",
    )
    how = "bdist_wheel --py-limited-api cp311 -d ." if wheel else "build_ext --inplace"
    failure = f"the build failed ({_NO_BUILD}), so nothing was replaced"
    _run_python(folder, ["setup.py", "-q", *how.split()], failure)
    wheels = list(folder.glob("*.whl"))
    binaries = [name + suffix for suffix in EXTENSION_SUFFIXES]
    for path in wheels:
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = MARK.encode()
            archive.extractall(folder, set(binaries) & set(archive.namelist()))
    return [*(folder / binary for binary in binaries if (folder / binary).exists()), *wheels]


def self_check(folder: Path, name: str, failure: str) -> None:
    """It runs without site-packages, which also shows that the scorer needs none."""
    check = f"import sys; sys.path.insert(0, '.'); import {name}; {name}.self_check()"
    _run_python(folder, ["-I", "-S", "-B", "-c", check], failure)


def _run_python(folder: Path, arguments: list[str], failure: str) -> None:
    ran = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    lines = ran.stdout.strip().splitlines()
    errors = [line for line in lines if "error:" in line.lower() or ".pyx:" in line]
    causes = " | ".join(line.strip()[:300] for line in errors[:4] or lines[-4:])
    require(
        ran.returncode == 0,
        f"{failure}: {causes or f'exit status {ran.returncode}'}",
    )
