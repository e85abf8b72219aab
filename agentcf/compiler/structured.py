"""The method for capable models: one structured call, and a few more to mend what the checks or the engine reject."""

import json
from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from agentcf.compiler.checks import problems_with
from agentcf.compiler.draft import CannotCompile, Draft
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer, Model, parse
from agentcf.language.answer import Reading
from agentcf.language.statements import Domain, Latent, read_statement
from agentcf.language.tokens import Fault
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render

REPAIRS = 2


class Line(BaseModel):
    sentences: list[int]
    line: str


class Translation(BaseModel):
    lines: list[Line]
    query: str
    yes_no: bool
    unused_numbers: list[str]
    cannot_answer: str


class Rejected(Exception):
    """A draft fails the checks. Each argument is one problem."""


Shape = TypeVar("Shape", bound=Translation)
T = TypeVar("T")


def compile_structured(
    sentences: list[str], given: Model | None, deterministic: bool, evaluate: Callable[[Draft], Answer]
) -> Dialogue[Answer]:
    material = {"model": str(given)} if given else {}
    numbered = {"sentences": dict(enumerate(sentences, 1))}
    messages = [
        Message(role="system", content=render("compile", model=bool(given), deterministic=deterministic)),
        Message(role="user", content=json.dumps(material | numbered, ensure_ascii=False, indent=1)),
    ]

    def accept(translation: Translation) -> Answer:
        draft = draft_of(translation, sentences, given)
        drafted = None if given else parse(draft.model)
        if problems := problems_with(drafted, draft.query, " ".join(sentences), translation.unused_numbers):
            raise Rejected(*problems)
        return evaluate(draft)

    return (yield from until_accepted(messages, Translation, accept))


def until_accepted(messages: list[Message], shape: type[Shape], accept: Callable[[Shape], T]) -> Dialogue[T]:
    """Ask for a draft, and send it back with its problems for as long as `accept` raises them."""
    problems: list[str] = []
    for _ in range(1 + REPAIRS):
        reply = yield Chat(messages=tuple(messages), shape=shape)
        try:
            translation = shape.model_validate_json(reply.text)
            if translation.cannot_answer.strip():
                raise CannotCompile(" ".join(translation.cannot_answer.split()))
            return accept(translation)
        except ValidationError as error:
            first = error.errors()[0]
            problems = [f"The reply is not the JSON asked for: {first['msg']} {'.'.join(map(str, first['loc']))}"]
        except Rejected as error:
            problems = list(error.args)
        except (ModelError, QueryError) as error:
            problems = [str(error)]
        messages = [
            *messages,
            Message(role="assistant", content=reply.text.strip() or "{}"),
            Message(role="user", content=render("repair", problems=problems)),
        ]
    raise CannotCompile(f"No valid model came out of {1 + REPAIRS} tries. {' '.join(problems)}")


def draft_of(translation: Translation, sentences: list[str], given: Model | None) -> Draft:
    if given and translation.lines:
        raise ModelError("The user's model cannot be changed. Leave `lines` empty.")
    lines = tuple(_reading(line, sentences) for line in translation.lines)
    cited = {number for line in translation.lines for number in line.sentences}
    asked = [each for number, each in enumerate(sentences, 1) if number not in cited] or sentences[-1:]
    unused = ", ".join(" ".join(each.split()) for each in translation.unused_numbers)
    return Draft(
        lines,
        " ".join(translation.query.split()),
        " ".join(asked),
        translation.yes_no,
        warnings=(f"These numbers were judged irrelevant: {unused}.",) if unused else (),
    )


def _reading(line: Line, sentences: list[str]) -> Reading:
    """Each line carries its sentence, or is marked `assume`. A bare declaration claims nothing, and needs neither."""
    if len(line.line.strip().splitlines()) != 1:
        raise ModelError(f"{line.line!r} is not one line. Give each statement an entry of its own.")
    if not all(1 <= number <= len(sentences) for number in line.sentences):
        raise ModelError(f"`{line.line}` cites a sentence that does not exist. They run from 1 to {len(sentences)}.")
    try:
        statement = read_statement(line.line.strip())
    except Fault as fault:
        raise ModelError(f"`{line.line}`: {fault}") from None
    if statement is None:
        raise ModelError(f"`{line.line}` is not a statement. Remove it.")
    assumed = statement.assumed or not (line.sentences or isinstance(statement, Domain | Latent))
    source = " ".join(sentences[number - 1] for number in sorted({*line.sentences}))
    return Reading(line="assume " * assumed + statement.body(), sentence=source or None)
