"""Have a language model say which registered or logged thing a question is about, and check what it says."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, create_model

from agentcf.agent.router.question import SUCCESS, Pass, WhatIf
from agentcf.agent.router.registry import Registry
from agentcf.agent.router.small_model import read_with_grammar
from agentcf.agent.router.subjects import Subject, subjects_of
from agentcf.compiler.numerals import find_numbers
from agentcf.episodes.changes import Change, brief
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render

NONE = "none"
LLM = "(language model)"


def formulate(text: str, registry: Registry, small: bool) -> Dialogue[WhatIf | str]:
    """A typed question, or the name of the causal model to ask. It raises `Pass` for a question about anything else."""
    subjects = subjects_of(registry, text)
    if not subjects:
        raise Pass("Nothing is registered or logged.")
    read = yield from (read_with_grammar if small else _read_with_schema)(text, subjects)
    if read is None:
        raise Pass("The question is about nothing that is registered or logged.")
    return read


def unused_numbers(text: str, used: str) -> list[str]:
    """The rates in a question that a model and its query lack: the question then tells a story of its own."""
    held = {float(each.value) for each in find_numbers(used)} | {0.5}
    held |= {round(1 - each, 12) for each in held}
    return [each.written for each in find_numbers(text) if each.is_share and float(each.value) not in held]


def _read_with_schema(text: str, subjects: Sequence[Subject]) -> Dialogue[WhatIf | str | None]:
    material = {"subjects": {each.label: each.described() for each in subjects}, "question": text}
    shape = _shape(subjects)
    reply = yield Chat(
        messages=(
            Message(role="system", content=render("route", llm=LLM)),
            Message(role="user", content=json.dumps(material, ensure_ascii=False, default=str)),
        ),
        shape=shape,
    )
    try:
        said = shape.model_validate_json(reply.text).model_dump()
    except ValidationError:
        raise Pass("The language model named something that is not registered or logged.") from None
    subject = next((each for each in subjects if each.label == said["about"]), None)
    if subject is None or subject.kind == "model":
        return subject.name if subject else None
    if said["metric"] not in subject.metrics:
        raise Pass(f"The {subject.label} does not measure {said['metric']}.")
    if said["episode"] != NONE and said["episode"] not in subject.episodes:
        raise Pass(f"The episode in question is not one of the {subject.label}.")
    return subject.what_if(
        [_change(subject, text, **each) for each in said["changes"]],
        episode=None if said["episode"] == NONE else said["episode"],
        metric=said["metric"],
        effect=said["asks_for"] == "change",
        instead_of={each["name"]: _value(subject, text, **each) for each in said["instead_of"]},
        context={each["name"]: _value(subject, text, **each) for each in said["only_where"]},
    )


def _shape(subjects: Sequence[Subject]) -> type[BaseModel]:
    def one_of(*options: str) -> Any:
        return Literal[tuple(dict.fromkeys(options))]

    settings = [name for each in subjects for name in each.settings]
    tools = [name for each in subjects for name in each.tools]
    setting: Any = create_model("Setting", name=one_of(*settings, NONE), value=str)
    change: Any = create_model(
        "Change", kind=one_of("setting", "model", "result", "refresh"), name=one_of(*settings, *tools, LLM), value=str
    )
    return create_model(
        "Formulation",
        about=one_of(*(each.label for each in subjects), NONE),
        episode=one_of(*(id for each in subjects for id in each.episodes), NONE),
        changes=list[change],
        instead_of=list[setting],
        only_where=list[setting],
        metric=one_of(SUCCESS, *(metric for each in subjects for metric in each.metrics)),
        asks_for=one_of("value", "change"),
    )


def _change(subject: Subject, text: str, kind: str, name: str, value: str) -> Change:
    if kind == "setting":
        return Change.setting(name, _value(subject, text, name, value))
    if kind == "model":
        return Change.model(str(_stated(_decoded(value), text, "the language model")))
    if name not in subject.tools:
        raise Pass(f"The {subject.label} calls no tool `{name}`.")
    return Change.refresh(name) if kind == "refresh" else Change.result(name, _stated(_decoded(value), text, name))


def _value(subject: Subject, text: str, name: str, value: str) -> Any:
    if name not in subject.settings:
        raise Pass(f"The {subject.label} has no setting `{name}`.")
    decoded = _decoded(value)
    known = [each for each in subject.settings[name] if each in (decoded, value)]
    return known[0] if known else _stated(decoded, text, name)


def _decoded(value: str) -> Any:
    try:
        return json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return value


def _stated(value: Any, text: str, name: str) -> Any:
    """A value must come from the question. One that the language model made up would answer another question."""
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            _stated(each, text, name)
    elif isinstance(value, str):
        if not re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE):
            raise Pass(f"The question does not give {brief(value)} for `{name}`.")
    elif value and value is not True and value not in [float(each.value) for each in find_numbers(text)]:
        raise Pass(f"The question does not give {brief(value)} for `{name}`.")
    return value
