"""What every command shares: the `--json` flag, how an answer is printed, and where its trace goes."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from agentcf.language.answer import Answer
from agentcf.report.terminal import describe

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value instead of text.")]


def show(answer: Answer, as_json: bool, query: str | None = None) -> None:
    print(answer.model_dump_json(indent=2) if as_json else describe(answer, query))


def todays_trace(prefix: str = "") -> Path:
    from agentcf.llm.settings import read_settings

    return read_settings().home / "traces" / f"{prefix}{date.today()}.jsonl"
