"""A chat's turns and state, as plain text and as JSON."""

from typing import Any

from agentcf.agent.chat import Turn
from agentcf.compiler.context import Story
from agentcf.language.answer import Reading
from agentcf.report.answer import describe
from agentcf.report.figures import items, sections

HOW_TO_CORRECT = "Nothing changed. /accept takes this reading, and a line in the notation corrects it. Or say it again."


def describe_turn(turn: Turn) -> str:
    """The answer first. After a story's first answer, only what changed is listed, not every line again."""
    before = Story() if turn.is_new_story else turn.before
    blocks = ["This is a new story. /undo brings the last one back."] * turn.is_new_story
    if turn.is_unsure and turn.answer:
        return f"{describe(turn.answer)}\n\n{HOW_TO_CORRECT}"
    if turn.answer and not before.lines:
        return "\n\n".join([*blocks, describe(turn.answer)])
    if turn.answer:
        blocks.append(describe(turn.answer.model_copy(update={"readings": turn.answer.readings[-1:]})))
    warnings = items(() if turn.answer else turn.warnings)
    blocks.append(sections([], {"What changed": _changes(before, turn.after), "Warnings": warnings}))
    return "\n\n".join(filter(None, blocks))


def describe_context(context: Story) -> str:
    if not context.lines:
        return "There is no model yet. Say how things work, or type a line such as `rain = bernoulli(0.3)`."
    width = len(str(len(context.lines)))
    rows = [[f"{number:{width}}  {each.line}", _quoted(each)] for number, each in enumerate(context.lines, 1)]
    question = context.question
    return sections(
        ["Model", *rows],
        {
            "Observed in this case": [[", ".join(context.observed)]] if context.observed else [],
            "Last question": [[question.query, question.asked and f'"{question.asked}"']] if question else [],
        },
    )


def turn_as_json(turn: Turn) -> dict[str, Any]:
    return context_as_json(turn.after) | {
        "added": [each.line for each in _missing_from(turn.before, turn.after)],
        "removed": [each.line for each in _missing_from(turn.after, turn.before)],
        "new_story": turn.is_new_story,
        "warnings": turn.warnings,
        "answer": turn.answer and turn.answer.model_dump(mode="json"),
    }


def context_as_json(context: Story) -> dict[str, Any]:
    return {
        "model": [each.line for each in context.lines],
        "observed": context.observed,
        "query": context.question and context.question.query,
    }


def _changes(before: Story, after: Story) -> list[list[str]]:
    rows = [[f"- {each.line}", ""] for each in _missing_from(after, before)]
    rows += [[f"+ {each.line}", _quoted(each)] for each in _missing_from(before, after)]
    for sign, one, other in (("-", before, after), ("+", after, before)):
        if events := [each for each in one.observed if each not in other.observed]:
            rows.append([f"{sign} observed: {', '.join(events)}", ""])
    old, new = (each.question.query if each.question else None for each in (before, after))
    if old and old != new:
        rows += [[f"{sign} question: {query}", ""] for sign, query in (("-", old), ("+", new)) if query]
    return rows


def _missing_from(context: Story, other: Story) -> list[Reading]:
    lines = {each.line for each in context.lines}
    return [each for each in other.lines if each.line not in lines]


def _quoted(reading: Reading) -> str:
    return f'"{reading.sentence}"' if reading.sentence else ""
