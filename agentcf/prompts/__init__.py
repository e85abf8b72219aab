"""The prompts, as Jinja templates beside this file."""

from functools import cache
from typing import Any

import jinja2


def render(name: str, **values: Any) -> str:
    return _templates().get_template(f"{name}.md").render(values)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("agentcf", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
