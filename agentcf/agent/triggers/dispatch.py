"""One firing: pay for it, get approval, do it, and log what came of it. Nothing here raises into the host."""

import inspect
import logging
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any

from agentcf.agent.triggers.background import Background
from agentcf.budget import Budget, BudgetSpent, run_budget
from agentcf.episodes.context import inside
from agentcf.episodes.session import current
from agentcf.errors import AgentCFError
from agentcf.language.answer import Answer
from agentcf.ledger import Ledger
from agentcf.ledger.audit import log_events
from agentcf.ledger.entries import storable
from agentcf.store.claim_tables import TriggerEntry

BACKLOG = 10_000
"""Events that are kept in memory while the store is down."""

_log = logging.getLogger("agentcf")
_firing: ContextVar[bool] = ContextVar("agentcf_firing", default=False)


class Skipped(Exception):
    """Why a trigger does not fire, or stops. It is no `BudgetSpent`, on which the router would try a worse route."""


@dataclass
class _Allowance(Budget):
    """What one firing may spend. Every unit is reserved in the day's shared budget before it is used."""

    budget: Budget
    permit: Callable[[int], None]
    """Told the total that is about to be allowed. It raises `Skipped` to refuse."""
    held: int = 0
    used: int = 0
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def extend(self, amount: int) -> None:
        # The budget comes first, so that nobody is asked to approve what cannot be paid for.
        try:
            self.budget.reserve(amount)
        except BudgetSpent as error:
            raise Skipped("the daily budget cannot cover it") from error
        self.held += amount
        self.permit(self.held)

    def reserve(self, amount: int) -> None:
        """Work that outgrows its estimate doubles its reservation, or stops."""
        with self._lock:
            if (short := self.used + amount - self.held) > 0:
                self.extend(max(short, self.held))
            self.used += amount

    def settle(self, reserved: int, used: int) -> None:
        with self._lock:
            self.used += used - reserved

    def close(self) -> None:
        if self.held:
            self.budget.settle(self.held, self.used)


@dataclass(frozen=True)
class Inquiry:
    """What a trigger would do."""

    description: str
    cost: int
    """The estimate that is reserved and approved beforehand."""
    run: Callable[[Callable[[int], None]], list[Answer]]
    """It is given a function to charge its questions to. Replays are metered without it."""


def is_muted() -> bool:
    """A replay is not a real event, and a trigger's own work must not set off more."""
    session = current()
    return _firing.get() or bool(session and session.tape)


@contextmanager
def shielded(doing: str) -> Iterator[None]:
    """Work that stays out of the host's episode, and whose faults go to the log."""
    token = _firing.set(True)
    try:
        with inside(None):
            yield
    except Exception as error:
        _log.warning("A trigger could not %s: %s", doing, _fault(error))
    finally:
        _firing.reset(token)


@dataclass
class Firings:
    ledger: Ledger
    name: str
    daily_budget: int
    approve_above: int | None
    approve: Callable[[str, int], bool] | None
    on_answer: Callable[[str, Answer], object] | None
    executor: ThreadPoolExecutor | None
    _unwritten: deque[TriggerEntry] = field(default_factory=lambda: deque(maxlen=BACKLOG))
    _told_of_budget: date | None = None

    def __post_init__(self) -> None:
        for name, amount in (("daily_budget", self.daily_budget), ("approve_above", self.approve_above or 0)):
            if not (isinstance(amount, int) and 0 <= amount <= 2**60):
                raise AgentCFError(f"`{name}` is a whole number of runs, from 0. It is {amount!r:.50}.")
        for name, callback in (("approve", self.approve), ("on_answer", self.on_answer)):
            if callback is not None and (not callable(callback) or inspect.iscoroutinefunction(callback)):
                raise AgentCFError(f"`{name}` takes a plain function. In async code it is called off the event loop.")
        if not isinstance(self.executor, ThreadPoolExecutor | None):
            raise AgentCFError("`executor` takes a ThreadPoolExecutor, since a trigger calls back into this process.")
        self.background = Background(self.executor)

    def later(self, trigger: str, key: object, plan: Callable[[], Inquiry]) -> None:
        """For a trigger whose answer the host is not waiting for."""

        def overflow() -> Inquiry:
            _log.warning("Too many events wait to be examined, so a %s was not. Call `triggers.examine()`.", trigger)
            raise Skipped("too many others were waiting")

        if not self.background.submit(partial(self.fire, trigger, key, plan)):
            self.fire(trigger, key, overflow)

    def fire(
        self, trigger: str, key: object, plan: Callable[[], Inquiry | None], event: dict[str, Any] | None = None
    ) -> list[Answer]:
        """The answers, or none if the trigger was skipped or faulted, and then `event` gains the `reason`.

        A plan of None means that there is no event.
        """
        event = {} if event is None else event
        answers: list[Answer] = []
        with shielded("log its event"):
            event |= {"id": uuid.uuid4().hex, "created": self.ledger.now(), "trigger": trigger}
            try:
                if (inquiry := plan()) is None:
                    return []
                answers = self._paid(trigger, inquiry, event)
                event |= {"outcome": "fired", "claim": answers[0].claim}
            except Skipped as reason:
                event |= {"outcome": "skipped", "reason": storable(reason, 500)}
                if isinstance(reason.__cause__, BudgetSpent) and self._told_of_budget != event["created"].date():
                    self._told_of_budget = event["created"].date()
                    _log.warning(
                        "The triggers' daily budget of %s cannot cover a %s, so it was skipped. Others may be "
                        "too. Raise `daily_budget`, or call `triggers.examine()` tomorrow.",
                        self.daily_budget,
                        trigger,
                    )
            except Exception as error:
                _log.warning("The %s trigger faulted: %s", trigger, _fault(error))
                event |= {"outcome": "faulted", "reason": _fault(error)}
            self._unwritten.append(TriggerEntry(key=storable(key, 250) or "-", **event))
            self._flush()
        for answer in answers if self.on_answer else ():
            with shielded("run on_answer"):
                self.on_answer(trigger, answer)  # type: ignore[misc]
        return answers

    def mark_decision(self, answer: Answer, note: str) -> None:
        """Note that the answer changed what the host did."""
        with shielded("mark a decision"):
            self.ledger.mark_decision(answer.claim or "", note)

    def _paid(self, trigger: str, inquiry: Inquiry, event: dict[str, Any]) -> list[Answer]:
        def permit(cost: int) -> None:
            if self.approve_above is None or cost <= self.approve_above:
                return
            if self.approve is None:
                raise Skipped("it needs approval, and there is no `approve` to ask")
            if not self.approve(f"{trigger}: {inquiry.description}", cost):
                raise Skipped("approval was refused")

        budget = self.ledger.store.budget(f"{self.name} {event['created']:%Y-%m-%d}", self.daily_budget)
        allowance = _Allowance(budget, permit)
        token = run_budget.set(allowance)
        try:
            allowance.extend(inquiry.cost)
            return inquiry.run(allowance.spend)
        finally:
            run_budget.reset(token)
            event["cost"] = allowance.used
            with shielded("settle its budget"):
                allowance.close()

    def _flush(self) -> None:
        batch: list[TriggerEntry] = []
        with suppress(IndexError):
            while True:
                batch.append(self._unwritten.popleft())
        try:
            log_events(self.ledger.store, batch)
        except Exception:
            self._unwritten.extend(batch)
            raise


def _fault(error: Exception) -> str:
    text = str(error) if isinstance(error, AgentCFError) else f"{type(error).__name__}: {error}"
    return storable(text, 500)
