"""A turn for capable models: one structured call that says what changes, mended like any draft."""

import json

from agentcf.compiler.checks import problems_with_revision
from agentcf.compiler.draft import model_text
from agentcf.compiler.structured import Rejected, Translation, draft_of, until_accepted
from agentcf.compiler.turns.context import Context, Question, Understood
from agentcf.compiler.turns.lines import merged, statement_of
from agentcf.compiler.turns.typed import with_case
from agentcf.engine import query
from agentcf.language.query import read_events
from agentcf.llm.exchange import Dialogue, Message
from agentcf.prompts import render


class Revision(Translation):
    new_story: bool
    remove: list[int]
    observed: list[str]


def read_hosted(sentences: list[str], context: Context, deterministic: bool) -> Dialogue[Understood]:
    last = context.question
    material = {
        "model": {number: model_text((line,)).strip() for number, line in enumerate(context.lines, 1)},
        "observed": context.observed,
        "last_question": last and last.model_dump(),
        "sentences": dict(enumerate(sentences, 1)),
    }
    instructions = render("compile", model=False, deterministic=deterministic) + render("chat")
    messages = [
        Message(role="system", content=instructions),
        Message(role="user", content=json.dumps(material, ensure_ascii=False, indent=1)),
    ]
    return (yield from until_accepted(messages, Revision, lambda reply: _applied(reply, sentences, context)))


def _applied(revision: Revision, sentences: list[str], context: Context) -> Understood:
    before = Context() if revision.new_story else context
    if not all(1 <= number <= len(context.lines) for number in revision.remove):
        raise Rejected(f"`remove` names a line that does not exist. The model has {len(context.lines)}.")
    draft = draft_of(revision, sentences, None)
    # A line that is merely repeated keeps the sentence that it came from.
    standing = {each.line: each for each in before.lines}
    new = [standing.get(each.line.removeprefix("assume "), each) if not each.sentence else each for each in draft.lines]
    lines = merged(before.lines, new, [context.lines[number - 1] for number in revision.remove])
    events = [event for each in revision.observed for event in read_events(each)]
    after = with_case(before.having(lines=lines), events)
    if draft.query:
        after = after.having(question=Question(query=draft.query, asked=draft.asked, yes_no=draft.yes_no))

    after.check()
    if problems := problems_with_revision(
        tuple(statement_of(each) for each in lines if each not in before.lines),
        tuple(statement_of(each) for each in before.lines if each not in lines),
        " ; ".join([draft.query, *after.observed]),
        " ".join(sentences),
        " ; ".join([model_text(before.lines), *before.observed, before.question.query if before.question else ""]),
        revision.unused_numbers,
    ):
        raise Rejected(*problems)
    if draft.query:
        query(after.model, draft.query)  # What the engine rejects goes back to be mended.
    return Understood(after, bool(draft.query), revision.new_story and bool(context.lines), draft.warnings)
