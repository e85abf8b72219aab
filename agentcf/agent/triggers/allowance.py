"""What one firing may spend. Every unit is reserved in the day's shared budget before it is used."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from agentcf.budget import Budget, BudgetSpent


class Skipped(Exception):
    """Why a trigger does not fire. The router would take an `AgentCFError` as a reason to try a worse route."""


@dataclass
class Allowance(Budget):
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
