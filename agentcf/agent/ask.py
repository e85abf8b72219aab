"""Ask a question in English."""

import asyncio
import os
from pathlib import Path

from agentcf.compiler.answering import answer_question
from agentcf.errors import ModelError
from agentcf.events import Trace
from agentcf.language import Answer, Model
from agentcf.llm.budget import TokenBudget
from agentcf.llm.client import LLM
from agentcf.llm.errors import OverBudget
from agentcf.llm.providers import choose_provider
from agentcf.llm.settings import read_settings


def ask(
    question: str,
    *,
    llm: str | None = None,
    model: Model | None = None,
    deterministic: bool = False,
    trace: str | os.PathLike[str] | None = None,
) -> Answer:
    """Have a language model write the causal model and the query, and compute the answer from them.

    A question that cannot be compiled gives an abstention. A language model that cannot be reached is an error.

    Args:
        question: The rules or rates, what happened, and what is asked.
        llm: `provider:model`. By default `AGENTCF_LLM`, then a provider whose key is set, then the embedded model.
        model: A causal model to ask about. Then only the query is compiled.
        deterministic: Read "A causes B" as `B = A`, and list that as an assumption.
        trace: A file to append the exchanges with the language model to.
    """
    return ask_with(connect(llm, trace), question, model, deterministic)


async def ask_async(
    question: str,
    *,
    llm: str | None = None,
    model: Model | None = None,
    deterministic: bool = False,
    trace: str | os.PathLike[str] | None = None,
) -> Answer:
    """`ask`, without blocking the event loop."""
    client = await asyncio.to_thread(connect, llm, trace)
    dialogue = answer_question(question, _checked(model), client.provider.completes, deterministic)
    try:
        return _signed(await client.run_async(dialogue), client)
    except OverBudget as error:
        return _signed(Answer(status="abstained", reason=str(error)), client)


def ask_with(client: LLM, question: str, model: Model | None = None, deterministic: bool = False) -> Answer:
    dialogue = answer_question(question, _checked(model), client.provider.completes, deterministic)
    try:
        return _signed(client.run(dialogue), client)
    except OverBudget as error:
        return _signed(Answer(status="abstained", reason=str(error)), client)


def connect(llm: str | None, trace: str | os.PathLike[str] | None) -> LLM:
    """A client with a fresh budget, for one question."""
    settings = read_settings()
    return LLM(
        choose_provider(llm, settings), TokenBudget(settings.token_budget), Trace(Path(trace)) if trace else None
    )


def _checked(model: Model | None) -> Model | None:
    if not isinstance(model, Model | None):
        raise ModelError(
            f"`model` takes a causal Model, not a {type(model).__name__}. For a language model, use `llm`."
        )
    return model


def _signed(answer: Answer, client: LLM) -> Answer:
    return answer.model_copy(update={"llm": client.provider.name})
