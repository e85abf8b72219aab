"""`agentcf ask`"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

import agentcf
from agentcf.cli.options import (
    DeterministicFlag,
    JsonFlag,
    LLMOption,
    StoreOption,
    TraceOption,
    check_new,
    todays_trace,
)
from agentcf.cli.output import render, say, working
from agentcf.errors import AgentCFError, DataError, ModelError, QueryError


def ask(
    question: Annotated[str, typer.Argument(help="The rules or rates, what happened, and what you want to know.")],
    llm: LLMOption = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ask about this causal model. Only the query is compiled.")
    ] = None,
    deterministic: DeterministicFlag = False,
    save_to: Annotated[
        Path | None, typer.Option("--save", metavar="FILE", help="Write the model to a new .causal or .json file.")
    ] = None,
    trace: TraceOption = None,
    store: StoreOption = None,
    no_store: Annotated[
        bool, typer.Option("--no-store", help="Keep no claim, trace or answer, and read no experiment.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Ask a what-if question in English. The answer is logged in the store as a claim.

    Example: agentcf ask --model rain.causal "It rained and I slipped. Would I have slipped without the rain?"
    """
    from agentcf.agent.ask import ask_with
    from agentcf.agent.router.router import typed
    from agentcf.llm.providers import connect
    from agentcf.report.answer import describe
    from agentcf.report.kept_answers import keep_answer

    if store and no_store:
        raise QueryError("--store names a store, and --no-store asks for none. Leave one out.")
    if save_to:
        check_new(save_to)
    given = agentcf.load(model) if model else None
    client = connect(llm, trace or (None if no_store else todays_trace()))
    if isinstance(typed(question), str):
        say(f"Reading the question with {client.provider.name}.")
    with _opened(store, no_store) as opened, working("Answering"):
        answer = ask_with(client, question, given, deterministic, opened)
        text = render(answer, as_json, describe)
    print(text)
    if not no_store:
        keep_answer(answer)
    if save_to:
        _save(answer, save_to)


def _opened(location: str | None, unwanted: bool) -> "AbstractContextManager[agentcf.Store | None]":
    """The answer matters more than its record, so a store that cannot be opened only costs a warning."""
    if unwanted:
        return nullcontext()
    try:
        return agentcf.Store(location)
    except AgentCFError as error:
        say(f"No claim will be logged. {error}")
        return nullcontext()


def _save(answer: "agentcf.Answer", path: Path) -> None:
    try:
        if (model := answer.causal_model()) is None:
            say(f"There is no model to save to {path}.")
            return
        check_new(path)
        agentcf.save(model, path)
    except ModelError as error:
        raise DataError(f"The model was not saved, since it is not valid: {error}") from None
    say(f"Saved the model to {path}.")
