"""The templates. Every value that they print is escaped and cut to a bounded length, unless it is `Markup`."""

import re
from functools import cache, partial
from typing import Any

import jinja2
from markupsafe import Markup

from agentcf.quoting import printable
from agentcf.report.figures import figure, laid_out, span

LONGEST = 3000
# Control characters, overrides of the writing direction, and halves of surrogate pairs, which UTF-8 cannot hold.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def clipped(text: str, most: int = LONGEST) -> str:
    """Both ends are kept, since a question or a prompt ends with what it asks."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]} [… {len(text) - most // 2 * 2:,} characters left out …] {text[-(most // 2) :]}"


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: printable(found[0]), text)


def _as_text(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str):
        return "" if value is None else value
    return visible(clipped(value, LONGEST + 100))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "figure": figure,
        "span": span,
        "clipped": clipped,
        "laid_out": partial(laid_out, fold=False),
        "count": "{:,}".format,
        "when": "{:%Y-%m-%d %H:%M}".format,
    }
    return templates
