"""The token budgets of a whole run, and of one item within it."""

import threading

from agentcf.llm.budget import TokenBudget
from agentcf.llm.errors import OverBudget


class RunBudget:
    """A call reserves far more than it will use, so one that does not fit waits for those in flight to settle."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.spent: str | None = None
        """Says so, once a call has been turned down. None is let through after that."""
        self._reserved = 0
        self._settled = threading.Condition()

    def reserve(self, tokens: int) -> None:
        with self._settled:
            self._settled.wait_for(lambda: not self._reserved or self.used + self._reserved + tokens <= self.limit)
            if not self.spent and self.used + tokens > self.limit:
                self.spent = (
                    f"The budget of {self.limit:,} tokens is spent: {self.used:,} were used, and the next call could "
                    f"use {tokens:,}. Only finished items are reported. Run again, or raise --budget, to go on."
                )
            if self.spent:
                raise OverBudget(self.spent)
            self._reserved += tokens

    def settle(self, reserved: int, used: int) -> None:
        with self._settled:
            self._reserved -= reserved
            self.used += used
            self._settled.notify_all()


class ItemBudget:
    """An item that spends its own tokens has failed. One that meets the end of the run's was merely not finished."""

    def __init__(self, limit: int, run: RunBudget | None) -> None:
        self._own, self._run = TokenBudget(limit), run
        self.cut_short = False

    def reserve(self, tokens: int) -> None:
        self._own.reserve(tokens)
        try:
            if self._run:
                self._run.reserve(tokens)
        except OverBudget:
            self.cut_short = True
            raise

    def settle(self, reserved: int, used: int) -> None:
        self._own.settle(reserved, used)
        if self._run:
            self._run.settle(reserved, used)
