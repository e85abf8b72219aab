"""A language model's guesses at why an episode went as it did. They are only hypotheses, for the router to test."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import ValidationError, create_model

from agentcf.episodes.changes import brief
from agentcf.episodes.episode import Episode
from agentcf.episodes.values import encode
from agentcf.language.answer import Answer
from agentcf.language.record import Part
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render

MOST_SUGGESTIONS = 3
MOST_CALLS = 12


class Hypothesis(Part):
    """A suggested cause, and what came of testing it."""

    cause: str
    change: str
    reason: str
    """The language model's own words, which nothing has checked."""
    verdict: Literal["supported", "refuted", "open"]
    """Whether the change would have moved this episode's outcome."""
    answer: Answer


def verdict_on(effect: Answer) -> Literal["supported", "refuted", "open"]:
    ends = (effect.interval.low, effect.interval.high) if effect.interval else effect.bounds
    if ends is None:
        return "open" if effect.value is None else "supported" if effect.value else "refuted"
    return "supported" if ends[0] > 0 or ends[1] < 0 else "open"


def suggest_causes(
    episode: Episode, metric: str, settings: Mapping[str, Sequence[Any]], small: bool
) -> Dialogue[list[tuple[str, Any, str]]]:
    """Settings, each with another value to try and a reason. The schema admits no other name."""
    names: Any = Literal[tuple(settings)]
    suggestion: Any = create_model("Suggestion", setting=names, value=str | float | bool, reason=str)
    shape = create_model("Suggestions", suggestions=list[suggestion])
    material = {
        "inputs": brief(episode._opening.inputs, 500),
        "settings": episode._opening.config,
        "other values": {
            name: others for name, values in settings.items() if (others := _others(episode, name, values))
        },
        "calls": [f"{each.name}: {brief(each.error or each.output, 200)}" for each in episode._steps[-MOST_CALLS:]],
        "ended with": episode.error or brief(encode(episode.outcome), 200),
        "score": episode.score,
    }
    messages = (
        Message(role="system", content=render("surprise", metric=metric, most=1 if small else MOST_SUGGESTIONS)),
        Message(role="user", content=json.dumps(material, ensure_ascii=False, default=str)),
    )
    reply = yield (
        Chat(messages=messages, shape=shape, max_tokens=400) if small else Chat(messages=messages, shape=shape)
    )
    try:
        said = shape.model_validate_json(reply.text).model_dump()["suggestions"]
    except ValidationError:
        return []
    found = {}
    for each in said:
        name, value = each["setting"], _like(each["value"], episode.config.get(each["setting"]))
        if value != episode.config.get(name):
            found[name, repr(value)] = (name, value, " ".join(each["reason"].replace("\0", "").split())[:500])
    return list(found.values())[:MOST_SUGGESTIONS]


def _others(episode: Episode, name: str, values: Sequence[Any]) -> list[Any]:
    return [each for each in values if each != episode.config.get(name)]


def _like(value: Any, own: Any) -> Any:
    """JSON does not tell 5 from 5.0, and a model may quote a number. A pipeline may tell them apart."""
    if isinstance(value, str) and isinstance(own, int | float):
        try:
            value = json.loads(value.lower(), parse_constant=str)
        except (ValueError, RecursionError):
            return value
    return int(value) if isinstance(value, float) and value.is_integer() and not isinstance(own, float) else value
