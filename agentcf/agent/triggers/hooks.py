"""The triggers' public face: two decorators, and the calls for the host to make."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar, overload

from agentcf.agent.router import Router, WhatIf
from agentcf.agent.self_model import SelfModel
from agentcf.agent.triggers.dispatch import Firings, Inquiry, Skipped, is_muted, shielded
from agentcf.agent.triggers.examiner import Examiner
from agentcf.agent.triggers.guard import Guard
from agentcf.agent.triggers.interception import Call, F, remembered, wrapped
from agentcf.agent.triggers.questions import (
    Question,
    Watch,
    asking,
    crediting,
    is_uncertain,
    proved_best,
)
from agentcf.episodes import rpc
from agentcf.episodes.changes import Change
from agentcf.episodes.episode import Episode
from agentcf.episodes.replaying import check_changes
from agentcf.errors import AgentCFError
from agentcf.experiments.comparison import Comparison
from agentcf.language import Answer
from agentcf.ledger import Claim

T = TypeVar("T")


@dataclass(frozen=True)
class Decision(Generic[T]):
    option: T
    changed: bool = False
    """Whether it is not the option that was predicted to be best."""
    answer: Answer | None = None
    """For this option, if the trigger fired."""


class Triggers:
    """Asks a router "what if" at the moments that call for it. Only a guard's fault reaches the host.

    A firing reserves its estimated cost, and gives back what it does not use. If it outgrows that it doubles the
    reservation, or stops. What a killed process had reserved is lost for that day. In async code the decorators work
    off the event loop: call the other hooks through `asyncio.to_thread`.

    Args:
        router: With a store, which keeps the claims, the budget and the log of events.
        daily_budget: In units: one for a question, and one for a rerun or as many model calls. Days are in UTC.
        approve_above: A firing that may cost more units than this goes ahead only if `approve` says so.
        approve: Given a description and the cost.
        on_answer: Given the trigger's name and each answer.
        self_model: On a surprise in its pipeline, it has the router's language model suggest causes to test.
        executor: Threads on which to examine failures and surprises. By default one of the triggers' own.
        name: Triggers of one name and store share a budget, across processes.
    """

    def __init__(
        self,
        router: Router,
        *,
        daily_budget: int = 10_000,
        approve_above: int | None = None,
        approve: Callable[[str, int], bool] | None = None,
        on_answer: Callable[[str, Answer], object] | None = None,
        self_model: SelfModel | None = None,
        executor: ThreadPoolExecutor | None = None,
        name: str = "triggers",
    ) -> None:
        if not isinstance(router, Router) or router.ledger is None:
            raise AgentCFError("Triggers need a router with a store, as in Triggers(Router(agentcf.Store())).")
        if approve and approve_above is None:
            raise AgentCFError("`approve` would never be asked. Give the cost above which it is, as `approve_above`.")
        self.router, self.ledger = router, router.ledger
        self._firings = Firings(self.ledger, name, daily_budget, approve_above, approve, on_answer, executor)
        self._examiner = Examiner(router, self._firings, self_model)
        rpc.offer(router)
        self.ledger._on_resolved = self._examiner.resolved_elsewhere

    @overload
    def watch(self, function: F, /) -> F: ...
    @overload
    def watch(
        self,
        /,
        *,
        candidates: Iterable[Change] | None = None,
        passing: float = 1.0,
        max_runs: int = 100,
        max_calls: int | None = None,
        key: Callable[..., object] | None = None,
        simulate: Mapping[Any, Callable[..., Any]] | None = None,
        live: Collection[Any] = (),
        rerun: bool = False,
        wait: bool = False,
    ) -> Callable[[F], F]: ...
    def watch(
        self,
        function: Any = None,
        /,
        *,
        candidates: Iterable[Change] | None = None,
        passing: float = 1.0,
        max_runs: int = 100,
        max_calls: int | None = None,
        key: Callable[..., object] | None = None,
        simulate: Mapping[Any, Callable[..., Any]] | None = None,
        live: Collection[Any] = (),
        rerun: bool = False,
        wait: bool = False,
    ) -> Any:
        """Hold a postmortem whenever this pipeline raises or scores below `passing`.

        `rerun=True` says that it is safe to run again: its side effects are all in tools. Without that, failures are
        queued for `examine`. The postmortem is held in the background, unless `wait` is true.

        The pipeline is recorded, indexed in the store and registered with the router, unless it already is.
        `candidates`, `max_runs`, `max_calls`, `simulate` and `live` are `postmortem`'s: with no candidates, it searches
        for the cause. `key` names the event for the audit, from the call's arguments.
        """
        changes = None if candidates is None else tuple(candidates)
        check_changes(changes or ())
        watch = self._watching(Watch(changes, passing, max_runs, max_calls, rerun is True, wait))

        def decorate(function: F) -> F:
            return self._examiner.watched(function, watch, key, simulate=simulate, live=live)

        return decorate if function is None else decorate(function)

    def before(
        self,
        question: Question | Callable[..., Question | None],
        *,
        unless: Callable[[Answer], bool] | None = None,
        otherwise: Callable[..., Any] | None = None,
        outcome: Callable[[Any], float] | None = None,
        trials: int | None = None,
        explain: Question | None = None,
        key: Callable[..., object] | None = None,
    ) -> Callable[[F], F]:
        """Ask a question before each call of a costly or irreversible action.

        Args:
            question: Or a function from the call's arguments to one, or to None if this call is not worth it.
            unless: If true of the answer, the action is not taken, and `otherwise` is called instead.
                If it cannot be evaluated, the action is not taken either, and the call raises `GuardError`.
            outcome: From the action's result to the value that resolves the claim, a mean over `trials`.
            explain: The question to ask if that outcome is a surprise.
            key: Names the event for the audit, from the call's arguments.
        """
        guard = Guard(self.router, self._firings, question, unless, otherwise, trials, key)

        def decorate(function: F) -> F:
            name = getattr(function, "__name__", "action")

            def after(call: Call) -> None:
                if outcome and call.claim and call.error is None:
                    with shielded("resolve its claim"):
                        claim = self.ledger.resolve(call.claim, outcome(call.result), trials=trials)
                        self._examiner.if_surprised(claim, call.named(key, name), call.episode, explain)

            return wrapped(function, partial(guard.check, name), after if outcome else None)

        return decorate

    def choose(
        self,
        predicted: Mapping[T, float],
        question: Callable[[T], Question],
        *,
        within: float = 0.05,
        key: object = "choice",
    ) -> Decision[T]:
        """The option with the highest predicted value, unless others are `within` this of it and prove better.

        `question` gives the question whose answer is an option's value.

        Bounds win only if they lie wholly above.
        """
        if not predicted:
            raise AgentCFError("There is nothing to choose from. Give each option with its predicted value.")
        ranked = sorted(predicted, key=predicted.__getitem__, reverse=True)
        close = [each for each in ranked if predicted[ranked[0]] - predicted[each] <= within + 1e-12]
        answers: list[Answer] = []

        def plan() -> Inquiry:
            return asking(self.router, "close-choice", [question(each) for each in close])

        def decide() -> int:
            answers.extend(self._firings.fire("close-choice", key, plan))
            if best := proved_best(answers):
                self._firings.mark_decision(answers[best], f"Chose {close[best]} instead of {close[0]}.")
            return best

        about = [[str(each), float(predicted[each])] for each in close]
        best = remembered("close choice", {"predicted": about}, decide, lambda: 0) if len(close) > 1 else 0
        return Decision(ranked[best], best > 0, answers[best] if answers else None)

    def outcome(
        self,
        claim: Answer | Claim | str | None,
        observed: float,
        *,
        trials: int | None = None,
        error: float | None = None,
        episode: Episode | None = None,
        explain: Question | None = None,
        key: object = None,
    ) -> Claim | None:
        """Resolve a claim as `Ledger.resolve` does. If that is a surprise, ask `explain` or examine the `episode`.

        With no `explain`, a self-model has a language model suggest causes, a failure gets a postmortem, and another
        run is replayed with its pipeline's candidates. A resolution by another process fires nothing.
        """
        resolved, id = None, claim.claim if isinstance(claim, Answer) else claim
        if id is not None and not is_muted():
            with shielded("resolve a claim"):
                resolved = self.ledger.resolve(id, observed, trials=trials, error=error)
                self._examiner.if_surprised(resolved, resolved.id if key is None else key, episode, explain)
        return resolved

    def improved(self, change: Comparison | Question, *, key: object = "improvement") -> Answer | None:
        """Check a claimed improvement: would it have happened anyway? Give the change, or the experiment on it."""

        def plan() -> Inquiry:
            if isinstance(change, Comparison):
                return crediting(self.ledger, change)
            return asking(self.router, "credit", [change])

        return None if is_muted() else next(iter(self._firings.fire("credit", key, plan)), None)

    def unsure(
        self, question: WhatIf, guess: float | Answer, *, cheap: int = 50, key: object = "guess"
    ) -> Answer | None:
        """Replay instead of guessing, if the guess is uncertain and that should cost no more than `cheap` units.

        A guess is uncertain if it is a chance between 20% and 80%, or an `Answer` that has no number or may be no
        effect.
        """

        def plan() -> Inquiry | None:
            if not is_uncertain(guess):
                return None
            inquiry = asking(self.router, "uncertainty", [question])
            if inquiry.cost > cheap:
                raise Skipped("the replay is not cheap")
            return inquiry

        return None if is_muted() else next(iter(self._firings.fire("uncertainty", key, plan)), None)

    def examine(self, limit: int | None = None) -> list[Answer]:
        """Hold the postmortems that are queued, newest first, and give their answers. It reruns the pipelines.

        That covers every failure of a watched pipeline that the store has and no claim explains, from any process.
        """
        self.wait()
        return self._examiner.examine_queued(limit)

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the work in the background is done. False if `timeout` seconds pass first.

        A program that exits does not wait for it.
        """
        with suppress(RuntimeError):
            if asyncio.get_running_loop() and timeout is None:
                raise AgentCFError("That would block the event loop. Await it through asyncio.to_thread.")
        return self._firings.background.wait(timeout)

    def _watching(self, watch: Watch) -> Watch:
        """Where a `Learner` adds its listeners."""
        return watch
