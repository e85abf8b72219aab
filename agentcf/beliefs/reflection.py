"""Meta-reasoning: a language model's own account of which beliefs drove a decision."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

from agentcf.beliefs.errors import BadWeights
from agentcf.beliefs.weights import validate
from agentcf.llm.exchange import Chat, Dialogue, Message, terminal
from agentcf.prompts import render

TRIES = 2


class Influence(BaseModel):
    belief_id: str
    reasoning: str
    weight: float


class Influences(BaseModel):
    influences: list[Influence]


@dataclass(frozen=True)
class Account:
    source: Literal["reported", "uniform"]
    weights: dict[str, float]
    reasons: dict[str, str]
    warning: str
    first: dict[str, float]
    """The weights of the first reply, valid or not."""


def reflect(
    action: JsonValue, context: JsonValue, reasoning: str, statements: Mapping[str, str], *, small: bool
) -> Dialogue[Account]:
    """The model sees no strengths, since it would credit the strong beliefs.

    A `small` model writes bare lines under a grammar, which costs it a fraction of the tokens of JSON.
    """
    ids = list(statements)
    decision = render(
        "reflect_decision",
        action=one_line(action),
        context=one_line(context) if context else "",
        reasoning=one_line(reasoning),
        beliefs={id: one_line(statement) for id, statement in statements.items()},
    )
    messages = [Message(role="system", content=render("reflect", small=small)), Message(role="user", content=decision)]
    replies: list[list[Influence]] = []
    fault = ""
    for _ in range(TRIES):
        reply = yield _under_grammar(messages, ids) if small else Chat(messages=tuple(messages), shape=Influences)
        try:
            replies.append(_read(reply.text, small))
            weights, warning = validate(((each.belief_id, each.weight) for each in replies[-1]), ids)
        except BadWeights as error:
            fault = str(error)
            messages += [
                Message(role="assistant", content=reply.text or "(nothing)"),
                Message(role="user", content=fault),
            ]
        else:
            reasons = {each.belief_id: each.reasoning for each in replies[-1] if each.reasoning}
            return Account("reported", weights, reasons, warning, _first(replies))
    warning = f"The model gave no valid weights in {TRIES} tries, so bystanders share equally. Last fault: {fault}"
    return Account("uniform", dict.fromkeys(ids, 1 / len(ids)), {}, warning, _first(replies))


def one_line(value: JsonValue) -> str:
    """On one line, so that a user's text cannot pass for another field or belief."""
    return " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split())


def _under_grammar(messages: list[Message], ids: list[str]) -> Chat:
    lines = ' "\\n" '.join(f"{terminal(f'{id}: ')} weight" for id in ids)
    grammar = f'root ::= {lines}\nweight ::= "0." [0-9] [0-9]? | "1.0" | "0" | "1"'
    return Chat(messages=tuple(messages), grammar=grammar, max_tokens=sum(len(id.encode()) + 8 for id in ids))


def _read(text: str, small: bool) -> list[Influence]:
    try:
        if not small:
            return Influences.model_validate_json(text).influences
        rows = (line.rpartition(": ") for line in text.strip().split("\n"))
        return [
            Influence.model_validate({"belief_id": id, "reasoning": "", "weight": weight}) for id, _, weight in rows
        ]
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the reply"
        raise BadWeights(f"The reply is not in the format asked for ({place}: {problem['msg']}). Follow it.") from None


def _first(replies: list[list[Influence]]) -> dict[str, float]:
    return {each.belief_id: each.weight for each in replies[0]} if replies else {}
