"""The whole loop for an agent: consult, fail, find the cause, doubt the guilty belief, remember, check the claim."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from agentcf.agent.learning.ablation import consulted_in, guilty_in
from agentcf.agent.learning.beliefs import Beliefs
from agentcf.agent.learning.recording import offering, removed_by
from agentcf.agent.triggers import Triggers
from agentcf.agent.triggers.questions import Watch
from agentcf.beliefs.catalogue import MOST_CONSULTED
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.values import Belief
from agentcf.episodes.causes import Postmortem
from agentcf.episodes.episode import Episode
from agentcf.episodes.replay_result import Replay
from agentcf.episodes.tools import tool
from agentcf.evolve.bank import Bank
from agentcf.evolve.cases import Observation
from agentcf.evolve.context import EXCERPT
from agentcf.evolve.lessons import add_lesson, lesson_of, lessons_for
from agentcf.evolve.memory import Memory
from agentcf.evolve.prompting import quoted
from agentcf.evolve.verifier import Verification

FLOOR = 0.4
_RECALL = "lessons.recall"


class Learner(Triggers):
    """Triggers that learn from the failures that they `watch`. It takes the same arguments.

    The postmortem's search finds the cause, which is logged as a claim whatever its kind. If it is a belief that
    `consult` gave, that belief weakens, and the counterfactual is kept as a lesson. The claim is resolved by the next
    run from which the belief is left out.
    """

    quote_cases = False
    """Whether a lesson also quotes the failed case and its outcomes, which may be another customer's."""

    @cached_property
    def beliefs(self) -> Beliefs:
        return Beliefs(self.ledger.store)

    @cached_property
    def bank(self) -> Bank:
        """Holds the lessons."""
        return Bank(self.ledger.store, "lessons")

    def consult(self, situation: str, k: int = 5, *, tag: str | None = None, floor: float = FLOOR) -> list[str]:
        """Lines for the prompt: the `k` most relevant beliefs with a strength of `floor` or more, then the lessons."""
        if not (isinstance(floor, int | float) and 0 <= floor <= 1):
            raise BeliefError(f"`floor` is the least strength of a belief that is used, from 0 to 1. It is {floor!r}.")
        trusted, recalled = self._offer(situation, k, tag, floor), self._recall(situation, k, tag, floor)
        # A mere warning would bring back a belief that is gone from the prompt, and a model may follow what it quotes.
        given, warned_of = {each.id for each in trusted}, recalled.get("warned_of", {})
        return [
            *map(str, trusted),
            *(each for each in recalled["lessons"] if given.issuperset(warned_of.get(each, ()))),
        ]

    def _trusted(self, situation: str, k: int, tag: str | None, floor: float) -> list[Belief]:
        found = self.beliefs.consult(situation, k, tag=tag)
        if any(each.strength < floor for each in found):
            found = self.beliefs.consult(situation, MOST_CONSULTED, tag=tag)
        return [each for each in found if each.strength >= floor][:k]

    _offer = offering(_trusted, "consult")

    @tool(name=_RECALL, ignore=["self"])
    def _recall(self, situation: str, k: int, tag: str | None, floor: float) -> dict[str, Any]:
        """What earlier failures change in this run: the lessons, the beliefs that each warns of, and those left out."""
        lessons = lessons_for(self.bank, situation)
        notes = {each.note: [] for each in lessons} if self.quote_cases else dict(map(_warning, lessons))
        return {
            "lessons": list(notes),
            "warned_of": notes,
            "doubted": [each.id for each in self.beliefs.consult(situation, k, tag=tag) if each.strength < floor],
        }

    def _watching(self, watch: Watch) -> Watch:
        return replace(watch, learn=self._learn, note=self._resolve)

    def _learn(self, episode: Episode, found: Postmortem) -> None:
        if guilty_in(found):
            self.beliefs._learn_from_postmortem(episode, found)
            if all(map(removed_by, found.best)):
                add_lesson(self.bank, _lesson(episode, found.fixes[0]))

    def _resolve(self, episode: Episode, passed: bool) -> None:
        """A run that lacks the beliefs that a claim blames is a trial of it. One outcome settles only one claim."""
        doubted = {
            id for call in episode.calls if call.name == _RECALL and call.output for id in call.output["doubted"]
        }
        if not doubted or (episode.score is None and not episode.error):
            return
        withheld = {(Beliefs.withhold(id)._place, "success") for id in doubted.difference(consulted_in(episode))}
        for claim in reversed(self.ledger.claims(trigger="failure", pipeline=episode.pipeline, resolved=False)):
            if claim.edges and withheld.issuperset(claim.edges):
                self.ledger.resolve(claim, passed, method=f"a later case, episode {episode.id[:8]}")
                return


def _warning(lesson: Memory) -> tuple[str, list[str]]:
    """The lesson without its case, and the ids of the beliefs that it quotes."""
    evidence = (each for each in lesson.case.evidence if isinstance(each, Observation))
    rules = {each.channel.removeprefix("belief "): each.text for each in evidence if each.channel.startswith("belief ")}
    followed = " and ".join(quoted(each[:EXCERPT]) for each in rules.values())
    return f"In an earlier case like this one, following {followed} was wrong. Ignoring that was right.", list(rules)


def _lesson(episode: Episode, fix: Replay) -> Memory:
    """A postmortem scores each run of a fix 1 if it passed, and has already confirmed a sampled fix on fresh runs."""
    offered, passed = consulted_in(episode), [run for run in fix.runs if run.score]
    situations = dict.fromkeys(call.input["situation"] for call in episode.calls if call.name == _RECALL)
    verification = Verification(
        accepted=True,
        verdict="pass",
        plausibility=fix.answer.interval.low if fix.answer.interval else 1,
        by="replay",
        reason=f"{len(passed)} of {len(fix.runs)} reruns succeeded without it, and "
        f"{sum(bool(run.score) for run in fix.control)} of {len(fix.control)} with it.",
    )
    return lesson_of(
        "\n".join(situations) or str(episode.inputs),
        {id: offered[id].statement for change in fix.changes if (id := removed_by(change))},
        wrong=str(episode.error or episode.outcome),
        right=str(passed[0].outcome),
        verification=verification,
        pipeline=episode.pipeline,
        episode=episode.id,
    )
