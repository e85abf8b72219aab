"""Ask a question in English."""

import os
from typing import TYPE_CHECKING

from agentcf.agent.router import Router
from agentcf.agent.router.entry import connect
from agentcf.language import Answer, Model
from agentcf.llm.client import LLM

if TYPE_CHECKING:
    from agentcf.store import Store

__all__ = ["ask", "ask_async", "ask_with", "connect"]


class _Plain(Router):
    """Here the question's own sentences are the model, so only a line that none of them gives is an assumption."""

    _tags_written_models = False


def ask(
    question: str,
    *,
    llm: str | None = None,
    model: Model | None = None,
    deterministic: bool = False,
    trace: str | os.PathLike[str] | None = None,
    store: "Store | None" = None,
) -> Answer:
    """Have a language model write the causal model and the query, and compute the answer from them.

    A question that cannot be compiled gives an abstention. A language model that cannot be reached is an error.

    Args:
        question: The rules or rates, or a Python function; what happened; and what is asked.
        llm: `provider:model`. By default `AGENTCF_LLM`, then a provider whose key is set, then the embedded model.
        model: A causal model to ask about. Then only the query is compiled.
        deterministic: Read "A causes B" as `B = A`, and list that as an assumption.
        trace: A file to append the exchanges with the language model to.
        store: Its experiments are tried first, and the answer is logged there as a claim. Without one nothing is kept.
    """
    return _Plain(store, llm=llm, trace=trace).ask(question, model=model, deterministic=deterministic)


async def ask_async(
    question: str,
    *,
    llm: str | None = None,
    model: Model | None = None,
    deterministic: bool = False,
    trace: str | os.PathLike[str] | None = None,
    store: "Store | None" = None,
) -> Answer:
    """`ask`, without blocking the event loop."""
    return await _Plain(store, llm=llm, trace=trace).ask_async(question, model=model, deterministic=deterministic)


def ask_with(
    client: LLM, question: str, model: Model | None = None, deterministic: bool = False, store: "Store | None" = None
) -> Answer:
    return _Plain(store, llm=client).ask(question, model=model, deterministic=deterministic)
