"""Limits on tokens, model calls and runs: reserve the most that a step could use, then settle for what it did.

`MemoryBudget` holds for the threads of one process, and `Store.budget` gives one that holds for many processes.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from agentcf.errors import AgentCFError


class BudgetSpent(AgentCFError):
    """A budget has too little left. The work stops, and can resume under a higher limit."""


class Budget(Protocol):
    def reserve(self, amount: int) -> None:
        """Set an amount aside, or raise `BudgetSpent`."""

    def settle(self, reserved: int, used: int) -> None:
        """Give a reservation back, and charge what was used."""

    @contextmanager
    def spending(self, amount: int) -> Iterator[None]:
        """For a step whose cost is known. It is charged even if the step fails."""
        self.reserve(amount)
        try:
            yield
        finally:
            self.settle(amount, amount)

    def spend(self, amount: int) -> None:
        """Pay in advance."""
        self.reserve(amount)
        self.settle(amount, amount)


class MemoryBudget(Budget):
    """`unit` and `remedy` word the refusal. All that is spent is charged to the budget that it lies `within` too.

    With no `limit` it only counts. If it `waits`, a step that does not fit waits for those in flight to settle, since
    they may use far less than they reserved. Its first refusal is then final, or only the cheap steps would finish.
    """

    def __init__(
        self, limit: int | None, unit: str, remedy: str = "", *, within: Budget | None = None, waits: bool = False
    ) -> None:
        self.limit, self.unit = limit, unit
        self.spent = 0
        self.refusal: str | None = None
        """What it said when it last turned a step down."""
        self.cut_short = False
        """Whether the budget that it lies within has turned one of its steps down."""
        self._remedy, self._within, self._waits = remedy, within, waits
        self._reserved = 0
        self._settled = threading.Condition()

    def reserve(self, amount: int) -> None:
        with self._settled:
            if self._waits:
                self._settled.wait_for(lambda: not self._reserved or self._covers(amount))
                if self.refusal:
                    raise BudgetSpent(self.refusal)
            if not self._covers(amount):
                self.refusal = (
                    f"The budget of {self.limit:,} {self.unit} is spent: {self.spent + self._reserved:,} are used, and "
                    f"the next step could use {amount:,}. {self._remedy}"
                ).strip()
                raise BudgetSpent(self.refusal)
            self._reserved += amount
        try:
            if self._within:
                self._within.reserve(amount)
        except BaseException as error:
            self.cut_short |= isinstance(error, BudgetSpent)
            self._charge(amount, 0)
            raise

    def settle(self, reserved: int, used: int) -> None:
        self._charge(reserved, used)
        if self._within:
            self._within.settle(reserved, used)

    @contextmanager
    def until_spent(self) -> Iterator[None]:
        """Leave the block when this budget refuses, which sets `refusal`. Another budget's refusal is raised."""
        try:
            yield
        except BudgetSpent:
            if self.refusal is None:
                raise

    def _covers(self, amount: int) -> bool:
        return self.limit is None or self.spent + self._reserved + amount <= self.limit

    def _charge(self, reserved: int, used: int) -> None:
        with self._settled:
            self._reserved -= reserved
            self.spent += used
            self._settled.notify_all()


run_budget: ContextVar[Budget | None] = ContextVar("agentcf_run_budget", default=None)
"""What every rerun of a pipeline is charged to, however deep in a call it is made. A trigger sets it."""
