"""Ask a question in English."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentcf.agent.router import Router
from agentcf.agent.router.claims import Claims
from agentcf.agent.router.router import answer, answer_async
from agentcf.agent.router.routing import Routing, routing_for
from agentcf.language import Answer, Model
from agentcf.llm.client import LLM

if TYPE_CHECKING:
    from agentcf.store import Store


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
    return answer(question, *_parts(Router(store, llm=llm, trace=trace), model), deterministic)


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
    return await answer_async(question, *_parts(Router(store, llm=llm, trace=trace), model), deterministic)


def ask_with(
    client: LLM, question: str, model: Model | None = None, deterministic: bool = False, store: "Store | None" = None
) -> Answer:
    return answer(question, *_parts(Router(store, llm=client), model), deterministic)


def _parts(router: Router, model: Model | None) -> tuple[Routing, Claims, Callable[[], LLM]]:
    """Here the question's own sentences are the model, so only a line that none of them gives is an assumption."""
    return routing_for(router._registry, model), Claims(router.ledger, tags_written_models=False), router.connect
