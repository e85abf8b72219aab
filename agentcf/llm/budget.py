"""A limit on tokens: reserve the most that a call could use, then settle for what it did."""

import threading
from typing import Protocol

from agentcf.llm.errors import OverBudget


class Budget(Protocol):
    def reserve(self, tokens: int) -> None:
        """Set tokens aside, or raise `OverBudget`."""

    def settle(self, reserved: int, used: int) -> None: ...


class TokenBudget:
    """A budget for the threads of one process."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.committed = 0
        self._lock = threading.Lock()

    def reserve(self, tokens: int) -> None:
        with self._lock:
            if self.committed + tokens > self.limit:
                raise OverBudget(
                    f"The next call could use {tokens:,} tokens, and {self.limit - self.committed:,} are left of the "
                    f"budget of {self.limit:,}. Raise AGENTCF_TOKEN_BUDGET."
                )
            self.committed += tokens

    def settle(self, reserved: int, used: int) -> None:
        with self._lock:
            self.committed += used - reserved
