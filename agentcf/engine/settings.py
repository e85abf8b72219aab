"""What a caller may set for one query."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from agentcf.engine.clock import remaining
from agentcf.errors import QueryError
from agentcf.quoting import quote


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    samples: int = 200_000
    memory_limit: int = 2**30
    time_limit: float = 10.0
    costs: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.seed, int) and self.seed >= 0):
            raise QueryError(f"`seed` is {self.seed!r}. Give a whole number, 0 or more.")
        if not (isinstance(self.samples, int) and 1 <= self.samples <= 10**7):
            raise QueryError(f"`samples` is {self.samples!r}. Give a whole number from 1 to 10,000,000.")
        for name, value in (("memory_limit", self.memory_limit), ("time_limit", self.time_limit), *self.costs.items()):
            if not (isinstance(value, int | float) and value > 0):
                raise QueryError(f"{quote(str(name))} is given as {value!r}. Give a number above 0.")

    def in_time(self, share: float = 1.0) -> "Settings":
        """The settings for a search that may take a share of the time that the query has left."""
        return replace(self, time_limit=share * min(self.time_limit, remaining()))
