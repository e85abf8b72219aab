"""What every command shares: the `--json` flag, and how an answer is printed."""

from typing import Annotated

import typer

from agentcf.language.answer import Answer
from agentcf.report.terminal import describe

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value instead of text.")]


def show(answer: Answer, as_json: bool, query: str | None = None) -> None:
    print(answer.model_dump_json(indent=2) if as_json else describe(answer, query))
