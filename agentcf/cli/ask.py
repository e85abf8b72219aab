"""`agentcf ask`"""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentcf.cli.conventions import JsonFlag, todays_trace, working, written
from agentcf.cli.store import StoreOption
from agentcf.errors import AgentCFError, DataError, ModelError, QueryError
from agentcf.language import Answer, load, parse, save
from agentcf.quoting import printable

if TYPE_CHECKING:
    from agentcf.store import Store

LLMOption = Annotated[
    str | None,
    typer.Option(
        metavar="PROVIDER:MODEL",
        help="openai, anthropic, ollama, compatible or embedded. By default one whose key is set, else embedded.",
    ),
]
TraceOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Append the trace here, instead of under AGENTCF_HOME.")
]
DeterministicFlag = Annotated[bool, typer.Option("--deterministic", help='Read "A causes B" as B = A.')]


def ask(
    question: Annotated[str, typer.Argument(help="The rules or rates, what happened, and what you want to know.")],
    llm: LLMOption = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="Ask about this causal model.")] = None,
    deterministic: DeterministicFlag = False,
    save_to: Annotated[
        Path | None, typer.Option("--save", metavar="FILE", help="Write the model to a new file, for editing.")
    ] = None,
    trace: TraceOption = None,
    store: StoreOption = None,
    no_store: Annotated[bool, typer.Option("--no-store", help="Store nothing, and read no experiment.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Ask a what-if question in English. The answer is logged in the store as a claim.

    Example: agentcf ask --model rain.causal "It rained and I slipped. Would I have slipped without the rain?"
    """
    from agentcf.agent.ask import ask_with, connect
    from agentcf.agent.router.entry import typed
    from agentcf.report.answers import keep_answer

    if store and no_store:
        raise QueryError("--store names a store, and --no-store asks for none. Leave one out.")
    if save_to:
        check_new(save_to)
    given = load(model) if model else None
    client = connect(llm, trace or (None if no_store else todays_trace()))
    if isinstance(typed(question), str):
        print(f"Reading the question with {client.provider.name}.", file=sys.stderr)
    with _opened(store, no_store) as opened, working("Answering"):
        answer = ask_with(client, question, given, deterministic, opened)
        text = written(answer, as_json)
    print(text)
    if not no_store:
        keep_answer(answer)
    if save_to:
        _save(answer, save_to)


def _opened(location: str | None, unwanted: bool) -> "AbstractContextManager[Store | None]":
    """The answer matters more than its record, so a store that cannot be opened only costs a warning."""
    if unwanted:
        return nullcontext()
    from agentcf.store import Store

    try:
        return Store(location)
    except AgentCFError as error:
        print(printable(f"No claim will be logged. {error}"), file=sys.stderr)
        return nullcontext()


def check_new(path: Path) -> None:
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
    check_new(path)
    try:
        save(parse(answer.model), path)
    except ModelError as error:
        raise DataError(f"The model was not saved, since it is not valid: {error}") from None
    print(f"Saved the model to {path}.", file=sys.stderr)
