"""`agentcf export`: a model in another format."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from agentcf.cli.options import JsonFlag, ModelFile
from agentcf.cli.output import working


class Format(StrEnum):
    DOT = "dot"
    MERMAID = "mermaid"
    CAUSAL = "causal"
    JSON = "json"


def export(
    file: ModelFile,
    to: Annotated[Format, typer.Option(case_sensitive=False, help="dot and mermaid keep only the graph.")],
    as_json: JsonFlag = False,
) -> None:
    """Print a model as a DOT or Mermaid graph, in the notation, or as JSON.

    Example: agentcf export rain.causal --to mermaid
    """
    from agentcf.language.files import load, to_causal, to_dot, to_json, to_mermaid

    writers = {Format.DOT: to_dot, Format.MERMAID: to_mermaid, Format.CAUSAL: to_causal, Format.JSON: to_json}
    with working("Converting"):
        text = writers[to](load(file))
    if as_json:
        text = json.dumps({"format": to.value, "text": text}, indent=2, ensure_ascii=False) + "\n"
    # Bytes, so that the output is a UTF-8 file whatever the terminal's encoding.
    typer.echo(text.encode(), nl=False)
