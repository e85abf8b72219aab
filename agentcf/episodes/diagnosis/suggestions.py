"""A language model's guesses at an edit that mends a run, such as a missing instruction. Reruns then test each."""

import json
from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from agentcf.episodes.changes import Change
from agentcf.episodes.diagnosis.suspects import Suspect
from agentcf.episodes.episode import Episode
from agentcf.episodes.transcripts import transcript_of
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.prompts import render

MOST_EDITS = 4


class SuggestedEdit(BaseModel):
    replaces: str
    instruction: str


class SuggestedEdits(BaseModel):
    edits: list[SuggestedEdit]


def suggest_edits(episode: Episode, suspects: Sequence[Suspect], small: bool) -> Dialogue[list[Change]]:
    """An instruction is added after the last sentence of the prompt that is no part of another."""
    lines = [each for each in suspects if each.kind == "prompt" and each.cuts and not each.prior.is_task]
    lines = [each for each in lines if sum(each.text in other.text for other in suspects) == 1]
    if not lines:
        return []
    # Where several agents have prompts, that of the one with the most turns is the likeliest to lack something.
    last = max(reversed(lines), key=lambda each: ("system" in each.source, len(each.prior.steps))).text
    entries, most = transcript_of(episode), 2 if small else MOST_EDITS
    width = max(200, (4000 if small else 100_000) // max(len(entries), 1))
    record = {
        "run": [f"{each.role}: {each.text[:width]}" for each in entries],
        "ended with": episode.error or episode.outcome,
    }
    messages = (
        Message(role="system", content=render("suggest_edits", most=most)),
        Message(role="user", content=json.dumps(record, ensure_ascii=False, default=str)),
    )
    chat = Chat(messages=messages, shape=SuggestedEdits)
    reply = yield chat.model_copy(update={"max_tokens": 200}) if small else chat
    try:
        edits = SuggestedEdits.model_validate_json(reply.text).edits[:most]
    except ValidationError:
        return []
    known = {each.text for each in lines}
    worded = dict.fromkeys((each.replaces.strip(), " ".join(each.instruction.split())[:1000]) for each in edits)
    return [
        Change.prompt(old, new) if old in known else Change.prompt(last, f"{last}\n{new}") for old, new in worded if new
    ]
