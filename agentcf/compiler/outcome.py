"""What a draft comes to once it is checked and answered. Drafts are compared by that, and not by their wording."""

import math
from dataclasses import dataclass, replace

from agentcf.compiler.answering import answer_to
from agentcf.compiler.checks import doubts_about, faults_of_draft, faults_of_model, unused_sentences
from agentcf.compiler.context import Context, Interpretation
from agentcf.compiler.draft import Draft, Rejected, parts_of
from agentcf.compiler.functions import with_outputs
from agentcf.compiler.interpreting import interpret
from agentcf.errors import ModelError, QueryError
from agentcf.language import Answer
from agentcf.language.tokens import Fault

MISREADINGS = (Rejected, ModelError, QueryError, Fault)
"""What the checks and the engine raise of a draft that another might mend."""


@dataclass(frozen=True)
class Outcome:
    draft: Draft
    read: Interpretation | None = None
    """None for a refusal or a route."""
    answer: Answer | None = None
    doubts: tuple[str, ...] = ()

    @property
    def answers(self) -> tuple[Answer, ...]:
        return (self.answer, *self.answer.others) if self.answer else ()

    def agrees_with(self, other: "Outcome") -> bool:
        if not (self.answers or other.answers):
            return self._said() == other._said()
        return len(self.answers) == len(other.answers) and all(map(_same, self.answers, other.answers))

    def _said(self) -> set[str]:
        if self.read:
            return {*(each.line for each in self.read.story.lines), *self.read.story.observed}
        parts = (each for part in parts_of(self.draft) for each in part.text.split(", "))
        return {self.draft.cannot_answer, self.draft.about, *parts}


def interpretation_of(draft: Draft, sentences: list[str], context: Context) -> Interpretation | None:
    if draft.cannot_answer.strip():
        return None
    if faults := list(faults_of_draft(draft, sentences, context)):
        raise Rejected(*faults)
    if context.subjects:
        return None
    read = interpret(draft, sentences, context)
    unused = (f'Not used: "{sentences[number - 1]}"' for number in unused_sentences(draft, sentences))
    return replace(read, warnings=(*read.warnings, *unused))


def answered(draft: Draft, read: Interpretation | None, sentences: list[str], context: Context) -> Outcome:
    if read is None:
        return Outcome(draft)
    if faults := list(faults_of_model(read, context)):
        raise Rejected(*faults)
    if not read.given:
        read.story.check()
    try:
        answer = answer_to(read)
    except QueryError:
        if read.questions:
            raise
        answer = None  # A change to a chat's model stands even if the earlier question no longer fits it.
    if answer and context.program and read.given:
        answer = with_outputs(answer, read.given)
    return Outcome(draft, read, answer, tuple(doubts_about(draft, sentences, read, context)))


def outcome_of(draft: Draft, sentences: list[str], context: Context) -> Outcome:
    return answered(draft, interpretation_of(draft, sentences, context), sentences, context)


def _same(one: Answer, other: Answer) -> bool:
    """`whether x` and `P(x)` give one number, and only the first a verdict."""
    if one.verdict and other.verdict and one.verdict != other.verdict:
        return False
    first, second = ((each.value,) if each.value is not None else each.bounds or () for each in (one, other))
    close = all(math.isclose(*pair, rel_tol=1e-3, abs_tol=1e-4) for pair in zip(first, second, strict=False))
    return (one.status, len(first), one.result) == (other.status, len(second), other.result) and close
