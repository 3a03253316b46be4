"""Build a Cython scorer with setuptools, and check it, in processes of their own."""

from pathlib import Path


def extension(folder: Path, name: str, *, wheel: bool) -> list[Path]:
    return []
