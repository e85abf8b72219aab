"""The ways of answering that a suite compares. An arm is given the question alone, never its label."""

import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, ValidationError

from agentcf.agent.ask import ask_with
from agentcf.compiler.sentences import split_sentences
from agentcf.evals.items import Response
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Chat, Message
from agentcf.prompts import render

Arm = Callable[[LLM, str], Response]

ROUNDING = 0.005
"""A model that does its own arithmetic may round to two places."""


class Direct(BaseModel):
    answer: Literal["yes", "no", "undetermined"] | float


class Reasoned(BaseModel):
    reasoning: str
    answer: Literal["yes", "no", "undetermined"] | float


class Quantity(BaseModel):
    """Left free, a small model says "yes" to a request for a number."""

    answer: float | Literal["undetermined"]


class YesOrNo(BaseModel):
    answer: Literal["yes", "no", "undetermined"]


def tools(client: LLM, question: str) -> Response:
    """The product's own `ask`, with a store of its own that no other question sees."""
    from agentcf.store import Store

    with TemporaryDirectory(prefix="agentcf-eval-") as folder, Store(Path(folder) / "store.db") as store:
        answer = ask_with(client, question, store=store)
    return Response(**{name: getattr(answer, name) for name in Response.model_fields if hasattr(answer, name)})


def llm_only(client: LLM, question: str) -> Response:
    """The same language model, unaided: step by step if it is hosted, directly if it is embedded."""
    small = client.provider.completes
    messages = (
        Message(role="system", content=render("unaided", reasoning=not small)),
        Message(role="user", content=question),
    )
    wants_number = re.search(r"(?i)\b(?:what|how)\b", split_sentences(question)[-1])
    direct = Chat(messages=messages, shape=Quantity if wants_number else YesOrNo, max_tokens=48)
    reply = client.send(direct if small else Chat(messages=messages, shape=Reasoned))
    try:
        said = Direct.model_validate_json(reply.text).answer
    except ValidationError:
        return Response(status="abstained", reason="The reply held no answer.")
    if isinstance(said, float):
        return Response(status="identified", value=said, tolerance=ROUNDING)
    if said == "undetermined":
        return Response(status="not_identified")
    return Response(status="identified", verdict=said, value=float(said == "yes"))


ARMS: dict[str, Arm] = {"tools": tools, "llm_only": llm_only}
