"""How a capable model reads: it is told the notation, writes the draft as JSON, and checks it in a second call."""

import ast
import json
from typing import Any

from pydantic import BaseModel, ValidationError

from agentcf.compiler.checks import unused_sentences
from agentcf.compiler.context import Context, Interpretation, model_text
from agentcf.compiler.draft import Draft, Rejected
from agentcf.compiler.functions import variables_of
from agentcf.compiler.outcome import Outcome
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render


class Review(BaseModel):
    problems: list[str]


class HostedReader:
    learns = True

    def __init__(self, sentences: list[str], context: Context) -> None:
        self._sentences = sentences
        self._material = _background(context) | {"sentences": dict(enumerate(sentences, 1))}
        kinds = {"chat": context.story is not None, "model": bool(context.model), "function": bool(context.program)}
        instructions = render("route" if context.subjects else "compile", deterministic=context.deterministic, **kinds)
        self._messages = [Message(role="system", content=instructions), _as_material(self._material)]
        self._questioned: set[str] = set()

    def draft(self, problems: list[str], read: Interpretation | None) -> Dialogue[Draft]:
        if problems:
            self._messages.append(Message(role="user", content=render("repair", problems=problems)))
        reply = yield Chat(messages=tuple(self._messages), shape=Draft)
        self._messages.append(Message(role="assistant", content=reply.text.strip() or "{}"))
        try:
            return Draft.model_validate_json(reply.text)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise Rejected(f"The reply is not the JSON asked for: {first['msg']} {place}") from None

    def objections(self, outcome: Outcome) -> Dialogue[list[str]]:
        """A doubt is raised once. If the model writes the same again, the second call decides."""
        if (read := outcome.read) is None:
            return []
        unused = (f"Sentence {number} is not used." for number in unused_sentences(outcome.draft, self._sentences))
        if new := [each for each in (*outcome.doubts, *unused) if each not in self._questioned]:
            self._questioned.update(new)
            return [f"{each} If the text does mean that, leave it." for each in new]
        reading = {
            "lines": model_text(read.story.lines).splitlines(),
            "observed": read.story.observed,
            "queries": [each.query for each in read.questions],
            "taken_for_granted": read.story.assumptions,
        }
        instructions = Message(role="system", content=render("review"))
        reply = yield Chat(messages=(instructions, _as_material(self._material | {"reading": reading})), shape=Review)
        try:
            return [each for each in Review.model_validate_json(reply.text).problems if each.strip()]
        except ValidationError:
            return ["The reading could not be checked against the text."]


def _as_material(material: dict[str, Any]) -> Message:
    return Message(role="user", content=json.dumps(material, ensure_ascii=False, indent=1, default=str))


def _background(context: Context) -> dict[str, Any]:
    if context.subjects:
        return {"subjects": [*map(str, context.subjects)], "details": context.details}
    if program := context.program:
        return {"function": ast.unparse(program.function), "variables": variables_of(program)}
    if (story := context.story) is not None:
        return {
            "model": model_text(story.lines).splitlines(),
            "observed": story.observed,
            "last_question": story.question and story.question.model_dump(),
        }
    return {"model": str(context.model)} if context.model else {}
