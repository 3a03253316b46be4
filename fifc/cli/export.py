"""fifc export"""

import click

import fifc
from fifc.cli.options import model_option
from fifc.cli.terminal import remark, show
from fifc.compiler.targets import TARGETS


@click.command()
@model_option
@click.option(
    "--target", type=click.Choice(list(TARGETS)), default="cython", show_default=True,
    help="The language to write.",
)  # fmt: skip
@click.option("--out", default="generated", show_default=True, metavar="DIR", help="The folder.")
@click.option("--name", default="scorer", show_default=True, help="The module, class or file name.")
@click.option("--wheel", is_flag=True, help="cython: also make a wheel with no dependencies.")
@click.option("--include-rows", is_flag=True, help="Allow training rows in the source (knn, lof).")
@click.option(
    "--check", is_flag=True, help="Write nothing; fail unless DIR holds this very export."
)
@click.option("--checksum", metavar="HASH", help="Fail unless the source has this one.")
@click.option("--package", metavar="NAME", help="java: the class's package.")
@click.option("--table", metavar="NAME", help="sql: the table to read (default: events).")
@click.option(
    "--dialect", metavar="ENGINE", help="sql: duckdb (default), sqlite, postgres or spark."
)
def command(model_path: str, target: str, out: str, name: str, **how: str | bool | None) -> None:
    """Write the whole decision as source code. For cython, also build it and check the build.

    \b
    Example:
      fifc export --target cython
      PYTHONPATH=generated python -c "import scorer; print(scorer.FEATURES)"
      fifc export --target cython --check
    """
    model = fifc.load(model_path)
    if target == "cython" and not how["check"]:
        remark("Building the scorer ...")
    exported = model.export(target, out, name, **how)
    for path in exported.files:
        show(str(path))
    if how["check"]:
        remark("These files are this model's export.")
    for note in exported.notes:
        remark(note)
