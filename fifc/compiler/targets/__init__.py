"""The languages that fifc writes. A new target is its templates and one entry here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fifc import limits
from fifc.compiler.context import RenderContext
from fifc.compiler.language import Language
from fifc.compiler.targets import c, go, java, javascript, python, sql
from fifc.scoring.program import Program


@dataclass(frozen=True)
class Target:
    """File names and patterns may hold {name}, and file names also one of `variables`.

    `files` maps each file to its template, and `variables` gives those any further names.
    `language` gives the spellings for the target's options, and `scorers` the templates it prints.
    `check_name` refuses a --name, already a plain identifier, that the language would.
    `rivals` matches files that would be loaded in place of these, and so have to go.
    `options` are its own, with their defaults.
    """

    files: Mapping[str, str]
    language: Callable[[Mapping[str, str]], Language]
    most_nodes: int = limits.EXPORT_NODES
    scorers: tuple[str, ...] = ("forest", "layers")
    reads_words: bool = False
    variables: Callable[[RenderContext], Mapping[str, Any]] = lambda _: {}
    check_name: Callable[[str], None] = lambda _: None
    rivals: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)

    def can_print(self, program: Program) -> bool:
        has_words = any(column.kind == "text" for column in program.schema.inputs)
        return program.scorer.template in self.scorers and (self.reads_words or not has_words)


_PYTHON = Target(
    {"{name}.py": "python/scorer.py.j2"},
    lambda _: python.PYTHON,
    scorers=("forest", "layers", "neighbours"),
    reads_words=True,
    variables=python.variables,
    check_name=python.check_name,
    rivals=python.MODULE_FILES,
)
TARGETS = {
    "cython": replace(
        _PYTHON,
        files={
            "{name}.pyx": "python/scorer.py.j2",
            "{name}_batch.h": "python/batch.h.j2",
            "setup.py": "python/setup.py.j2",
        },
        language=lambda _: python.CYTHON,
    ),
    "python": _PYTHON,
    "c": Target(
        {
            "{name}.c": "c/scorer.c.j2",
            "{name}.h": "c/scorer.h.j2",
            "{name}_kernel.h": "c/kernel.h.j2",
        },
        lambda _: c.C,
        variables=c.variables,
        check_name=c.check_name,
    ),
    "java": Target(
        {"{class_name}.java": "java/scorer.java.j2"},
        lambda _: java.JAVA,
        variables=java.variables,
        check_name=java.check_name,
        options={"package": ""},
    ),
    "go": Target(
        {"{package}.go": "go/scorer.go.j2"},
        lambda _: go.GO,
        variables=lambda context: {"package": go.package_name(context.name)},
        check_name=go.check_name,
    ),
    "javascript": Target(
        {"{name}.mjs": "javascript/scorer.mjs.j2"}, lambda _: javascript.JAVASCRIPT
    ),
    "sql": Target(
        {"{name}.sql": "sql/scorer.sql.j2"},
        sql.language,
        most_nodes=limits.SQL_NODES,
        scorers=("forest",),
        variables=sql.variables,
        options={"table": "events", "dialect": "duckdb"},
    ),
}
