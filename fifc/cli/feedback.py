"""What the commands that change a model file have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import click

from fifc.cli.terminal import remark
from fifc.labels.provenance import Signature
from fifc.model.editor import Editor
from fifc.model.privacy import newly_held
from fifc.model.shared import SharedModel

by_option = click.option("--by", metavar="NAME", help="Who you are.  [default: your login name]")


def signature_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --by and --note, and pass them on as one `signature`."""

    @by_option
    @click.option("--note", metavar="TEXT", help="Why, for the history.")
    @wraps(command)
    def with_signature(by: str | None, note: str | None, **given: Any) -> None:
        command(signature=Signature(by, note), **given)

    return with_signature


@contextmanager
def editing(shared: SharedModel) -> Iterator[Editor]:
    """Edit the model file, and say so if it now holds rows of a kind that it did not."""
    with shared.edit() as editor:
        before = editor.state
        yield editor
    if notice := newly_held(shared.path, before, editor.state):
        remark(notice)
