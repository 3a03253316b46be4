"""Render an HTML template. Whatever comes from a user's data stays text."""

from functools import cache
from typing import Any

import jinja2

from fifc import wording


def render(name: str, **values: Any) -> str:
    return _environment().get_template(f"pages/{name}.html.j2").render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fifc.templates", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: wording.safe(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": wording.counted, "percent": wording.percent}
    environment.globals["wording"] = wording
    return environment
