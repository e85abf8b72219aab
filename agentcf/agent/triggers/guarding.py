"""The guard of an action, which fails closed: only a clear "no" from `unless` lets the action go ahead."""

import copy
from collections.abc import Callable

from agentcf.agent.router import Router
from agentcf.agent.triggers.inquiries import Question
from agentcf.episodes import host
from agentcf.episodes.context import current
from agentcf.episodes.errors import UnrecordedCall
from agentcf.errors import AgentCFError
from agentcf.language import Answer
from agentcf.ledger.entries import storable

Verdict = bool | str
"""Whether the action is vetoed, or why that is not known."""


class GuardError(AgentCFError):
    """An action was not taken, because its guard could not be evaluated."""


def verdict_of(unless: Callable[[Answer], object], answer: Answer) -> Verdict:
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


def unlogged_verdict(
    router: Router, question: Callable[[], Question | None], unless: Callable[[Answer], object], name: str
) -> Verdict:
    """For a decision that is no real event. A replay cannot know what came of one whose guard has no answer."""
    session = current()
    try:
        asked = question()
        answer = (
            None
            if asked is None
            else host.on_host(_ask, router, asked)
            if host.can_reach(router)
            else _ask(router, asked)
        )
        verdict = False if answer is None else verdict_of(unless, answer)
    except Exception as error:
        verdict = storable(f"{type(error).__name__}: {error}", 500)
    if isinstance(verdict, str) and session and session.tape:
        session.halt(UnrecordedCall(f"The replay calls {name}, whose guard cannot be evaluated: {verdict}"))
    return verdict


def _ask(router: Router, question: Question) -> Answer:
    quiet = copy.copy(router)
    quiet.ledger = None
    return quiet.ask(question)
