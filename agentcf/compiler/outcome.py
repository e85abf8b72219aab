"""What a draft comes to, so that two drafts of one text can be compared by their answers and not their wording."""

import math
from dataclasses import dataclass

from agentcf.compiler.answering import answer_to
from agentcf.compiler.checks import doubts_about, faults_of_draft, faults_of_model, routed_target
from agentcf.compiler.context import Context, Interpretation, Story
from agentcf.compiler.draft import Draft, Rejected, parts_of
from agentcf.compiler.functions import with_outputs
from agentcf.compiler.interpreting import interpret
from agentcf.language import Answer


@dataclass(frozen=True)
class Outcome:
    answers: tuple[Answer, ...] = ()
    said: frozenset[str] = frozenset()
    """What stands for the answers if there are none: a refusal, a route, or the story so far."""
    doubts: int = 0

    def agrees_with(self, other: "Outcome") -> bool:
        is_alike = self.said == other.said and len(self.answers) == len(other.answers)
        return is_alike and all(map(_same, self.answers, other.answers))


def outcome_of(draft: Draft, sentences: list[str], context: Context) -> Outcome:
    """It raises what the checks or the engine find wrong."""
    if faults := list(faults_of_draft(draft, sentences, context)):
        raise Rejected(*faults)
    if any(each.startswith((f"pipeline {draft.about}:", f"experiment {draft.about}:")) for each in context.subjects):
        routed_target(draft)
    if draft.cannot_answer or context.subjects:
        parts = (each for part in parts_of(draft) for each in part.text.split(", "))
        return Outcome(said=frozenset([draft.cannot_answer, draft.about, *parts]))
    read = interpret(draft, sentences, context)
    if faults := list(faults_of_model(read, context)):
        raise Rejected(*faults)
    if not read.given:
        read.story.check()
    doubts = len([*doubts_about(draft, sentences, read, context)])
    first = answer_in(read, context)
    return Outcome((first, *first.others), doubts=doubts) if first else Outcome(said=_told(read.story), doubts=doubts)


def answer_in(read: Interpretation, context: Context) -> Answer | None:
    answer = answer_to(read)
    return with_outputs(answer, read.given) if answer and context.program and read.given else answer


def _told(story: Story) -> frozenset[str]:
    return frozenset([*(each.line for each in story.lines), *story.observed])


def _same(one: Answer, other: Answer) -> bool:
    """`whether x` and `P(x)` give one number, and only the first a verdict."""
    if one.verdict and other.verdict and one.verdict != other.verdict:
        return False
    first, second = ((each.value,) if each.value is not None else each.bounds or () for each in (one, other))
    close = all(math.isclose(*pair, rel_tol=1e-3, abs_tol=1e-4) for pair in zip(first, second, strict=False))
    return (one.status, len(first), one.result) == (other.status, len(second), other.result) and close
