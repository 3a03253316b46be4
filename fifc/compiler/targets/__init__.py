"""The languages that fifc writes. A new target is its templates and one entry here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fifc import limits
from fifc.compiler.kernel import plan as kernel
from fifc.compiler.language import PYTHON, Language
from fifc.compiler.listing import RenderContext
from fifc.compiler.targets import c, java, python, sql


@dataclass(frozen=True)
class Target:
    """File names and patterns may hold {name}, and file names also a name from `context`.

    `files` maps each file to its template, and `context` gives those any further names.
    `check_name` refuses a --name, already a plain identifier, that the language would.
    `rivals` matches files that would be loaded in place of these, and so have to go.
    `options` are its own, with their defaults.
    """

    files: Mapping[str, str]
    language: Language
    most_nodes: int = limits.EXPORT_NODES
    only_forests: bool = True
    context: Callable[[RenderContext], Mapping[str, Any]] = lambda _: {}
    check_name: Callable[[str], None] = lambda _: None
    rivals: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)


TARGETS = {
    "cython": Target(
        {
            "{name}.pyx": "python/scorer.py.j2",
            "{name}_batch.h": "python/batch.h.j2",
            "setup.py": "python/setup.py.j2",
        },
        PYTHON,
        only_forests=False,
        context=lambda listing: python.context(listing) | kernel.context(listing),
        check_name=python.check_name,
        rivals=python.MODULE_FILES,
    ),
    "python": Target(
        {"{name}.py": "python/scorer.py.j2"},
        PYTHON,
        only_forests=False,
        context=python.context,
        check_name=python.check_name,
        rivals=python.MODULE_FILES,
    ),
    "c": Target(
        {
            "{name}.c": "c/scorer.c.j2",
            "{name}.h": "c/scorer.h.j2",
            "{name}_kernel.h": "kernel/forest.h.j2",
        },
        c.C,
        context=c.context,
        check_name=c.check_name,
    ),
    "java": Target(
        {"{class_name}.java": "java/scorer.java.j2"},
        java.JAVA,
        context=java.context,
        check_name=java.check_name,
        options={"package": ""},
    ),
    "sql": Target(
        {"{name}.sql": "sql/scorer.sql.j2"},
        sql.SQL,
        most_nodes=limits.SQL_NODES,
        context=sql.context,
        options={"table": "events", "dialect": "duckdb"},
    ),
}
