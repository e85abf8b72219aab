"""What each trigger asks, and what that should cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from agentcf.agent.router import Router, WhatIf
from agentcf.agent.router.by_postmortem import claimed_by
from agentcf.agent.router.claims import Claims
from agentcf.agent.router.question import Found, changes_of
from agentcf.agent.self_model import SelfModel
from agentcf.agent.self_model.surprises import MOST_SUGGESTIONS
from agentcf.agent.triggers.dispatch import Inquiry, Skipped, shielded
from agentcf.episodes.causes import Postmortem
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode
from agentcf.episodes.postmortem import postmortem
from agentcf.episodes.replaying import CHECKS, SAMPLES
from agentcf.experiments.comparison import Comparison
from agentcf.language import Answer, Query
from agentcf.ledger import Claim, Ledger, Route

Question = str | Query | WhatIf
Charge = Callable[[int], None]
UNLIKELY = 0.2
"""An outcome of 0 or 1 with no more than this chance lies outside the claim's 80%."""


@dataclass(frozen=True)
class Watch:
    """How a pipeline's failures are examined."""

    candidates: Sequence[Change] | None = None
    passing: float = 1.0
    max_runs: int = 100
    max_calls: int | None = None
    rerun: bool = False
    """Whether its owner has said that it is safe to rerun unprompted."""
    wait: bool = False
    learn: Callable[[Episode, Postmortem], None] | None = None
    """Given what was found, once its claim is logged. With it, the search goes beyond the candidates."""
    note: Callable[[Episode, bool], None] | None = None
    """Given every run that ends, and whether it passed."""

    def failed(self, episode: Episode) -> bool:
        return bool(episode.error) or (episode.score is not None and episode.score < self.passing)


def asking(router: Router, trigger: str, questions: Sequence[Question], trials: int | None = None) -> Inquiry:
    def run(charge: Charge) -> list[Answer]:
        charge(len(questions))
        return [router.ask(each, trigger=trigger, trials=trials) for each in questions]

    return Inquiry("; ".join(map(_described, questions)), sum(cost_of(router, each) for each in questions), run)


def cost_of(router: Router, question: Question) -> int:
    """One for the question, and one for each run that replaying it is likely to take."""
    if not isinstance(question, WhatIf) or question.experiment:
        return 1
    name = question.episode.pipeline if isinstance(question.episode, Episode) else question.pipeline
    costs = [
        (2 * CHECKS + 2 * (each.k or SAMPLES) if question.episode else (2 * CHECKS + 2 * (each.k or 2)) * each.episodes)
        for alias, each in router.pipelines.items()
        if name in (None, alias, each.name)
    ]
    return 1 + max(costs, default=0) * (2 if question.instead_of else 1)


def examining(router: Router, ledger: Ledger, trigger: str, episode: Episode, watch: Watch) -> Inquiry:
    """The postmortem: what caused this failure?"""
    if _is_outage(episode) and not watch.candidates:
        raise Skipped("a model request failed, and reruns would only send more")
    pipeline = router.replayable(episode)
    options: dict[str, Any] = {"passing": watch.passing, "max_runs": watch.max_runs, "max_calls": watch.max_calls}
    options |= {"also": watch.candidates or ()} if watch.learn else {"candidates": watch.candidates}

    def run(charge: Charge) -> list[Answer]:
        found = postmortem(episode, pipeline.function, progress=lambda _: None, **options, **pipeline.options)
        answer = _claimed(ledger, claimed_by(found, episode), "replay", trigger, episode.id)
        if watch.learn:
            with shielded("learn from a postmortem"):
                watch.learn(episode, found)
        return [answer]

    return Inquiry(f"a postmortem of episode {episode.id[:8]} of {episode.pipeline}", CHECKS + watch.max_runs, run)


def investigating(router: Router, self_model: SelfModel, episode: Episode) -> Inquiry:
    """A language model suggests causes, and the router tests each."""

    def run(charge: Charge) -> list[Answer]:
        charge(1)
        if hypotheses := self_model.investigate(episode, router):
            return [each.answer for each in hypotheses]
        raise Skipped("the language model suggested no cause")

    one = cost_of(router, WhatIf({"any": None}, episode=episode))
    description = f"a search for the causes of episode {episode.id[:8]} of {episode.pipeline}"
    return Inquiry(description, MOST_SUGGESTIONS * one, run)


def explaining(router: Router, ledger: Ledger, episode: Episode, watch: Watch) -> Inquiry:
    """For a failure, the postmortem. For any other surprise, what each candidate change would have done."""
    if watch.failed(episode):
        return examining(router, ledger, "surprise", episode, watch)
    if not watch.candidates:
        raise Skipped("the episode did not fail, and its pipeline has no candidate changes to try")
    return asking(router, "surprise", [WhatIf(each, episode=episode, effect=True) for each in watch.candidates])


def crediting(ledger: Ledger, comparison: Comparison) -> Inquiry:
    """Would it have improved anyway? For outcomes of 0 and 1 that is the probability of necessity."""

    def run(charge: Charge) -> list[Answer]:
        charge(1)
        answer = comparison.necessity or comparison.effect
        subject = "the share of successes owed to" if comparison.necessity else "the effect of"
        query = f"{subject} going from {comparison.a.name} to {comparison.b.name}"
        # With no effect, no success is owed.
        answer = answer.model_copy(update={"query": query, "baseline": 0.0})
        return [
            _claimed(ledger, Found(answer, "probability" if comparison.necessity else "number"), "experiment", "credit")
        ]

    return Inquiry(f"{comparison.b.name} against {comparison.a.name}", 1, run)


def is_surprise(claim: Claim) -> bool:
    if not (claim.resolution and claim.score):
        return False
    observed, score = claim.resolution.observed, claim.score
    for agreed in (score.covered, score.held):
        if agreed is not None:
            return not agreed
    if claim.kind == "probability" and claim.resolution.trials == 1:
        low, high = claim.bounds or (claim.estimate, claim.estimate)
        return low is not None and high is not None and (high if observed else 1 - low) <= UNLIKELY + 1e-9
    return score.interval is not None and not score.interval[0] <= observed <= score.interval[1]


def is_uncertain(guess: float | Answer) -> bool:
    """A chance that makes neither outcome a surprise, an answer with no number, or one that may well be no effect."""
    if not isinstance(guess, Answer):
        return UNLIKELY < guess < 1 - UNLIKELY
    if guess.value is None:
        return True
    if guess.interval and guess.baseline is not None:
        return guess.interval.low <= guess.baseline <= guess.interval.high
    return is_uncertain(guess.value)


def proved_best(answers: Sequence[Answer]) -> int:
    """The place of the highest answer, or 0 unless the whole of its range lies above that of the first."""
    ranges = [
        (each.bounds or (-math.inf, math.inf)) if each.value is None else (each.value, each.value) for each in answers
    ]
    best = max(range(len(ranges)), key=lambda at: ranges[at][0], default=0)
    return best if best and ranges[best][0] > ranges[0][1] else 0


def _claimed(ledger: Ledger, found: Found, route: Route, trigger: str, episode: str | None = None) -> Answer:
    """For an answer that the router did not make."""
    route = route if found.answer.status in ("identified", "bounded") else "abstain"
    return Claims(ledger, trigger).made(found, route, found.answer.query or "", episode=episode)


def _is_outage(episode: Episode) -> bool:
    """Whether the run raised on a model request. A wrapped client's refused request is a reply with that status."""
    if not (episode.error and episode.calls and (last := episode.calls[-1]).kind == "llm"):
        return False
    return bool(last.error) or (isinstance(last.output, dict) and last.output.get("status") in range(400, 600))


def _described(question: Question) -> str:
    if not isinstance(question, WhatIf):
        return str(question)
    episode = question.episode.id[:8] if isinstance(question.episode, Episode) else question.episode
    subject = f"episode {episode}" if episode else question.pipeline or question.experiment or "the pipeline"
    return f"{question.metric} of {subject}, had {' and '.join(map(str, changes_of(question.changes))) or 'it changed'}"
