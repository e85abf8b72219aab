"""The `llm_only` arm: the language model alone, answering directly or step by step."""

import re
from typing import Literal, get_args

from pydantic import BaseModel

from agentcf.evals.arms.prompting import Posed, forced_answer, read_json_answer
from agentcf.evals.items import Form
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render
from agentcf.results import Response

Style = Literal["direct", "step_by_step"]
STYLES: tuple[Style, ...] = get_args(Style)
REASONING_TOKENS = 128
"""For the embedded model, which writes ten a second."""

WANTED: dict[Form, str] = {
    "binary": "Answer yes or no.",
    "verdict": "Answer yes or no (unknown only if the facts allow both).",
    "probability": "Give the probability from 0 to 1 (a range only if the facts do not fix it).",
    "number": "Give the number (a range only if the facts do not fix it).",
    "outputs": "Give the list of all possible outputs.",
}


class Direct(BaseModel):
    answer: str
    probability_of_yes: float | None


class Reasoned(BaseModel):
    reasoning: str
    answer: str
    probability_of_yes: float | None


def unaided(posed: Posed, style: Style, small: bool) -> Dialogue[Response]:
    return _small(posed, style) if small else _hosted(posed, style)


def answer_opening(form: Form) -> str:
    return {"probability": "The probability is", "outputs": "The possible outputs are"}.get(form, "The answer is")


def _hosted(posed: Posed, style: Style) -> Dialogue[Response]:
    reasons = style == "step_by_step"
    system = render("unaided", reasoning=reasons, deterministic=posed.deterministic, form=posed.stated_form)
    messages = (Message(role="system", content=system), Message(role="user", content=posed.question))
    reply = yield Chat(messages=messages, shape=Reasoned if reasons else Direct)
    return read_json_answer(reply.text, posed.form)


def _small(posed: Posed, style: Style) -> Dialogue[Response]:
    """The style comes last, so that both styles, and linked items, reuse the prompt that was already read."""
    request = f"{posed.question}\n\n{WANTED[posed.form]}"
    messages = (
        Message(role="system", content=render("unaided_small", deterministic=posed.deterministic).strip()),
        Message(role="user", content=request + " Reason in a few short sentences first." * (style == "step_by_step")),
    )
    if style == "direct":
        return (yield from forced_answer(messages, answer_opening(posed.form), posed.form))
    # Given room for a numbered list, a small model spends its tokens on headings and never gets to the end.
    start = "Let's think step by step. First,"
    reasoning = yield Chat(messages=messages, opening=start, max_tokens=REASONING_TOKENS)
    whole_sentences = re.match(r"(?s).*\.(?=\s)", reasoning.text) if reasoning.stop == "length" else None
    steps = whole_sentences[0] if whole_sentences else reasoning.text.rstrip()
    opening = f"{start}{steps}\n\nSo {answer_opening(posed.form).lower()}"
    return (yield from forced_answer(messages, opening, posed.form))
