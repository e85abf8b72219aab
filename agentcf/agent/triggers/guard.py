"""The guard of an action, which fails closed: only a clear "no" from `unless` lets the action go ahead."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from agentcf.agent.router import Router
from agentcf.agent.triggers.dispatch import Firings, Inquiry, is_muted, shielded
from agentcf.agent.triggers.interception import Call, remembered
from agentcf.agent.triggers.questions import Question, asking
from agentcf.episodes import rpc
from agentcf.episodes.errors import UnrecordedCall
from agentcf.episodes.session import current
from agentcf.errors import AgentCFError
from agentcf.language import Answer
from agentcf.ledger.entries import storable

Verdict = bool | str
"""Whether the action is vetoed, or why that is not known."""


class GuardError(AgentCFError):
    """An action was not taken, because its guard could not be evaluated."""


@dataclass(frozen=True)
class Guard:
    """The question that is asked before an action. The fields are as in `Triggers.before`."""

    router: Router
    firings: Firings
    question: Question | Callable[..., Question | None]
    unless: Callable[[Answer], bool] | None
    otherwise: Callable[..., Any] | None
    trials: int | None
    key: Callable[..., object] | None

    def check(self, name: str, call: Call) -> None:
        """Let the call go ahead, put `otherwise` in its place, or raise."""
        if self.unless is None:
            if not is_muted():
                self._logged(name, call)
            return
        verdict = remembered(
            f"before {name}", call.arguments(), partial(self._logged, name, call), partial(self._unlogged, name, call)
        )
        if isinstance(verdict, str):
            raise GuardError(f"{name} was not called, since its guard could not be evaluated: {verdict}")
        if verdict:
            call.function = self.otherwise or (lambda *args, **kwargs: None)

    def _asked(self, call: Call) -> Question | None:
        return call.given_to(self.question) if callable(self.question) else self.question

    def _logged(self, name: str, call: Call) -> Verdict:
        event: dict[str, Any] = {}
        passes: list[bool] = []

        def plan() -> Inquiry | None:
            passes.append((asked := self._asked(call)) is None)
            return None if asked is None else asking(self.router, "pre-decision", [asked], self.trials)

        answers = self.firings.fire("pre-decision", call.named(self.key, name), plan, event)
        if not answers:
            return False if any(passes) else str(event.get("reason", "the trigger faulted"))
        verdict: Verdict = "`unless` faulted"
        with shielded("weigh its answer"):
            verdict = _verdict_of(self.unless, answers[0]) if self.unless else False
        if verdict:
            self.firings.mark_decision(answers[0], f"Did not call {name}.")
        else:
            call.claim = answers[0].claim
        return verdict

    def _unlogged(self, name: str, call: Call) -> Verdict:
        """For a decision that is no real event. A replay cannot know what came of one whose guard has no answer."""
        assert self.unless
        session, ask = current(), partial(rpc.on_host, _ask) if rpc.can_reach(self.router) else _ask
        try:
            asked = self._asked(call)
            verdict = False if asked is None else _verdict_of(self.unless, ask(self.router, asked))
        except Exception as error:
            verdict = storable(f"{type(error).__name__}: {error}", 500)
        if isinstance(verdict, str) and session and session.tape:
            session.halt(UnrecordedCall(f"The replay calls {name}, whose guard cannot be evaluated: {verdict}"))
        return verdict


def _verdict_of(unless: Callable[[Answer], object], answer: Answer) -> Verdict:
    has_nothing = answer.value is None and answer.bounds is None and answer.verdict is None and answer.result is None
    shown = f"the answer is {answer.status.replace('_', ' ')}" + (f" {list(answer.bounds)}" if answer.bounds else "")
    try:
        vetoed = unless(answer)
        if vetoed:
            return True
    except Exception as error:
        return storable(f"{shown}, and `unless` raised {type(error).__name__}: {error}", 500)
    if has_nothing:
        return storable(f"{shown}: {answer.reason}", 500)
    return f"{shown}, and `unless` gave None" if vetoed is None and answer.value is None else False


def _ask(router: Router, question: Question) -> Answer:
    quiet = copy.copy(router)
    quiet.ledger = None
    return quiet.ask(question)
