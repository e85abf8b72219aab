"""`agentcf ask`"""

import os
import sys
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from agentcf.cli.conventions import JsonFlag, show
from agentcf.errors import DataError, ModelError
from agentcf.language import Answer, load, parse, save

LLMOption = Annotated[
    str | None,
    typer.Option(
        metavar="PROVIDER:MODEL",
        help="openai, anthropic, ollama, compatible or embedded. By default one whose key is set, else embedded.",
    ),
]


def ask(
    question: Annotated[str, typer.Argument(help="The rules or rates, what happened, and what you want to know.")],
    llm: LLMOption = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Ask about this causal model.")] = None,
    deterministic: Annotated[bool, typer.Option("--deterministic", help='Read "A causes B" as B = A.')] = False,
    save_to: Annotated[
        Path | None, typer.Option("--save", metavar="FILE", help="Write the model to a new file, for editing.")
    ] = None,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append the trace here, instead of under AGENTCF_HOME.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask a what-if question in English."""
    from agentcf.agent.ask import ask_with, connect
    from agentcf.llm.settings import read_settings

    if save_to:
        _check_new(save_to)
    given = load(model) if model else None
    client = connect(llm, trace or read_settings().home / "traces" / f"{date.today()}.jsonl")
    print(f"Reading the question with {client.provider.name}.", file=sys.stderr)
    answer = ask_with(client, question, given, deterministic)
    show(answer, as_json)
    if save_to:
        _save(answer, save_to)


def _check_new(path: Path) -> None:
    if path.suffix.lower() not in (".causal", ".json"):
        raise DataError(f"Cannot save to {path}: end the name with .causal or .json.")
    if os.path.lexists(path):
        raise DataError(f"{path} exists, and --save does not overwrite. Remove it, or name another file.")
    if not os.path.isdir(path.parent):
        raise DataError(f"Cannot save to {path}: there is no folder {path.parent}.")


def _save(answer: Answer, path: Path) -> None:
    if not answer.model:
        print(f"There is no model to save to {path}.", file=sys.stderr)
        return
    _check_new(path)
    try:
        save(parse(answer.model), path)
    except ModelError as error:
        raise DataError(f"The model was not saved, since it is not valid: {error}") from None
    print(f"Saved the model to {path}.", file=sys.stderr)
