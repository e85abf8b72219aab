"""The whole loop for an agent: consult, fail, find the cause, doubt the guilty belief, remember, check the claim."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from agentcf.agent.learning.ablation import consulted_in
from agentcf.agent.learning.beliefs import Beliefs
from agentcf.agent.learning.recording import offering, removed_by
from agentcf.agent.triggers import Triggers
from agentcf.agent.triggers.allowance import Skipped
from agentcf.agent.triggers.firing import shielded
from agentcf.agent.triggers.inquiries import Watch
from agentcf.beliefs.catalogue import MOST_CONSULTED
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.values import Belief
from agentcf.episodes.causes import Postmortem
from agentcf.episodes.episode import Episode
from agentcf.episodes.replaying import Replay
from agentcf.episodes.tools import tool
from agentcf.evolve.bank import Bank
from agentcf.evolve.cases import Observation
from agentcf.evolve.context import EXCERPT
from agentcf.evolve.lessons import add_lesson, lesson_of, lessons_for
from agentcf.evolve.memory import Memory
from agentcf.evolve.prompting import quoted
from agentcf.evolve.verifier import Verification

_RECALL = "lessons.recall"


class Learner(Triggers):
    """Triggers that learn from the failures that they `watch`. It takes the same arguments.

    A postmortem tries withholding each belief that `consult` gave. If that mends the run, reruns measure the blame,
    the guilty beliefs weaken, and the counterfactual is kept as a lesson. The postmortem's claim is resolved by the
    next run from which those beliefs are left out.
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

    def consult(self, situation: str, k: int = 5, *, tag: str | None = None, floor: float = 0.4) -> list[str]:
        """Lines for the prompt: the `k` most relevant beliefs with a strength of `floor` or more, then the lessons."""
        if not (isinstance(floor, int | float) and 0 <= floor <= 1):
            raise BeliefError(f"`floor` is the least strength of a belief that is used, from 0 to 1. It is {floor!r}.")
        trusted = self._offer(situation, k, tag, floor)
        return [*map(str, trusted), *self._recall(situation, k, tag, floor)["lessons"]]

    def _trusted(self, situation: str, k: int, tag: str | None, floor: float) -> list[Belief]:
        found = self.beliefs.consult(situation, k, tag=tag)
        if any(each.strength < floor for each in found):
            found = self.beliefs.consult(situation, MOST_CONSULTED, tag=tag)
        return [each for each in found if each.strength >= floor][:k]

    _offer = offering(_trusted, "consult")

    @tool(name=_RECALL, ignore=["self"])
    def _recall(self, situation: str, k: int, tag: str | None, floor: float) -> dict[str, list[str]]:
        """What earlier failures change in this run: the lessons shown, and the beliefs left out."""
        notes = (
            each.note if self.quote_cases else _without_the_case(each) for each in lessons_for(self.bank, situation)
        )
        return {
            "lessons": list(dict.fromkeys(notes)),
            "doubted": [each.id for each in self.beliefs.consult(situation, k, tag=tag) if each.strength < floor],
        }

    def _ended(self, episode: Episode, key: Callable[[], object]) -> None:
        with shielded("resolve a claim"):
            self._resolve(episode)
        super()._ended(episode, key)

    def _watch_for(self, episode: Episode) -> Watch:
        watch = super()._watch_for(episode)
        if _is_outage(episode) and not watch.candidates:
            raise Skipped("a model request failed, and reruns would only send more")
        if not (offered := consulted_in(episode)):
            if not (watch.candidates or episode.config):
                raise Skipped("the run was given no belief, and has no setting to change")
            return watch
        candidates = (*map(Beliefs.withhold, offered), *(watch.candidates or ()))
        return replace(watch, candidates=candidates, learn=partial(self._learn, episode, watch.passing))

    def _learn(self, episode: Episode, passing: float, found: Postmortem) -> None:
        if not any(removed_by(change) for fix in found.fixes for change in fix.changes):
            return
        pipeline = self.router.replayable(episode)
        options = {name: value for name, value in pipeline.options.items() if name != "k"}
        self.beliefs.learn_from(episode, pipeline.function, passing=passing, **options)
        if all(map(removed_by, found.best)):
            add_lesson(self.bank, _lesson(episode, found.fixes[0]))

    def _resolve(self, episode: Episode) -> None:
        """A run that lacks the beliefs that a claim blames is a trial of it. One outcome settles only one claim."""
        doubted = {
            id for call in episode.calls if call.name == _RECALL and call.output for id in call.output["doubted"]
        }
        if not doubted or (episode.score is None and not episode.error):
            return
        withheld = {(Beliefs.withhold(id)._place, "success") for id in doubted.difference(consulted_in(episode))}
        for claim in reversed(self.ledger.claims(trigger="failure", pipeline=episode.pipeline, resolved=False)):
            if claim.edges and withheld.issuperset(claim.edges):
                passed = not self._watches[episode.pipeline].failed(episode)
                self.ledger.resolve(claim, passed, method=f"a later case, episode {episode.id[:8]}")
                return


def _without_the_case(lesson: Memory) -> str:
    evidence = (each for each in lesson.case.evidence if isinstance(each, Observation))
    rules = (quoted(each.text[:EXCERPT]) for each in evidence if each.channel.startswith("belief "))
    return f"In an earlier case like this one, following {' and '.join(rules)} was wrong. Ignoring that was right."


def _is_outage(episode: Episode) -> bool:
    """Whether the run raised on a model request. A wrapped client's refused request is a reply with that status."""
    if not (episode.error and episode.calls and (last := episode.calls[-1]).kind == "llm"):
        return False
    return bool(last.error) or (isinstance(last.output, dict) and last.output.get("status") in range(400, 600))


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
