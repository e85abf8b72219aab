"""The embedded reader's prompt and reply, as short lines. Its adapter was tuned on just this form."""

import difflib
import re
from collections.abc import Iterator

from agentcf.compiler.completion import as_drafted, implied_edges
from agentcf.compiler.context import Context, Story
from agentcf.compiler.draft import Asked, Cited, Conversion, Draft, Rejected
from agentcf.compiler.functions import variables_of
from agentcf.compiler.merging import statement_of
from agentcf.compiler.queries import with_evidence
from agentcf.language import Model
from agentcf.language.functions.translation import RESULT
from agentcf.language.model import structure_of
from agentcf.language.printer import unparse
from agentcf.language.statements import Arrows, Domain

NEW_STORY = "new story"
DECLINES = {
    "not causal": "That is not a question about causes, chances or amounts.",
    "no rules": "The text gives no rule, rate or link to compute with, and the embedded model invents none. "
    "Say how things work, or use a hosted model.",
    "unknown name": "The question needs something that the model lacks.",
}
CASE_WORDS = ("seen", "if", "ask", "forget")
MOST_VARIABLES = 24
_LINE = re.compile(r"(\d{1,4}(?:,\d{1,4})*) (?:(seen|if|ask|forget|drop) (?![=~]|-> |=> ))?(.+)")
_CONVERSION = re.compile(r"(?<![\w)\]])\[([^\[\]]+): ([^\[\]:]+)\]")
_ASKED = re.compile(r'(whether )?(.+?)(?: in "([^"]*)")?( in general)?')


def prompt_for(sentences: list[str], context: Context) -> str:
    numbered = (f"{number} {each}" for number, each in enumerate(sentences, 1))
    return "\n".join([*_background(context, sentences), *numbered, "Draft:\n"])


def read_reply(reply: str) -> Draft:
    draft = Draft()
    supposed: list[Cited] = []

    def converted(match: re.Match[str]) -> str:
        if (conversion := Conversion(written=match[1], value=match[2])) not in draft.conversions:
            draft.conversions.append(conversion)
        return match[2] if re.fullmatch(r"[\d.]+%?", match[2]) else f"({match[2]})"

    for line in reply.strip().splitlines():
        word, _, rest = line.partition(" ")
        if line == NEW_STORY:
            draft.new_story = True
        elif word == "decline" and rest in DECLINES:
            draft.cannot_answer = DECLINES[rest]
        elif word == "about":
            draft.about = rest
        elif not (match := _LINE.fullmatch(line)):
            raise Rejected(f"`{line}` is not a line of a draft.")
        else:
            part = Cited(sentences=[*map(int, match[1].split(","))], text=_CONVERSION.sub(converted, match[3]))
            if match[2] == "ask" and (asked := _ASKED.fullmatch(part.text)):
                whether, target, unit, in_general = asked.groups("")
                question = Asked(sentences=part.sentences, supposed=supposed, target=target, unit=unit)
                question.yes_no, question.in_general = bool(whether), bool(in_general)
                draft.questions.append(question)
                supposed = []
            else:
                places = {"seen": draft.observed, "if": supposed, "forget": draft.forgotten, "drop": draft.dropped}
                places.get(match[2], draft.lines).append(part)
    if supposed:
        raise Rejected(f"`{supposed[0].text}` is supposed, and nothing is asked about it.")
    return draft


def shown_variables(model: Model, sentences: list[str]) -> list[str]:
    """All of a small model's, and of a large one's those that are spelt most like the text's words."""
    if len(model.variables) <= MOST_VARIABLES:
        return list(model.variables)
    words = {*re.findall(r"[^\W_]+", " ".join(sentences).casefold())}
    spelt = {*re.findall(r"\w+", " ".join(sentences).casefold())}

    def likeness(variable: str) -> float:
        parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", variable).casefold()) or [variable]
        found = sum(part in words or bool(difflib.get_close_matches(part, words, 1, 0.75)) / 2 for part in parts)
        return found / len(parts) + (variable.casefold() in spelt)

    chosen = {*sorted(model.variables, key=likeness, reverse=True)[:MOST_VARIABLES]}
    return [each for each in model.variables if each in chosen]


def _background(context: Context, sentences: list[str]) -> Iterator[str]:
    yield from (f"known: {each}" for each in context.subjects)
    if program := context.program:
        others = [each for each in variables_of(program) if each not in (*program.parameters, RESULT)]
        names = f"; {', '.join(others[:MOST_VARIABLES])}" * bool(others)
        yield f"function: {program.name}({', '.join(program.parameters)}){names}"
    if context.model:
        yield f"model: {', '.join(_described(context.model, shown_variables(context.model, sentences)))}"
    if context.story and context.story.lines:
        yield "So far:"
        yield from _story(context.story)


def _described(model: Model, variables: list[str]) -> Iterator[str]:
    texts = structure_of(model).texts
    notes = {getattr(each, "variable", None): each.note for each in model.statements if each.note}
    for each in variables:
        values = "|".join(f'"{value}"' for value in sorted(texts.get(each) or ())[:MOST_VARIABLES])
        yield each + f"={values}" * bool(values) + (f" ({notes[each][:60]})" if each in notes else "")


def _story(story: Story) -> Iterator[str]:
    """Without the lines that code would add again."""
    statements = as_drafted([*map(statement_of, story.lines)])
    implied = implied_edges(statements).keys()
    for each in statements:
        is_input = isinstance(each, Domain) and each.values in (None, (0, 1))
        if not is_input and not (isinstance(each, Arrows) and implied >= {*each.edges}):
            yield each.body()
    if story.observed:
        yield f"seen {', '.join(story.observed)}"
    if question := story.question:
        asked = unparse(with_evidence(question.expression, (), story.events))
        yield f"asked {'whether ' * question.yes_no}{asked}"
