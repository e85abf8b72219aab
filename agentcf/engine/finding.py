"""What the engine has worked out about one quantity, and how findings combine under arithmetic."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from agentcf.engine.clock import remaining
from agentcf.engine.linearity import linear_terms
from agentcf.engine.ranges import Span, span_of
from agentcf.errors import QueryError
from agentcf.language.expression import TERMS, Expr
from agentcf.language.printer import unparse
from agentcf.language.tokens import quote

POINT = 1e-9
"""A range narrower than this, relative to its size, is a point."""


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


@dataclass(frozen=True)
class Finding:
    """The lowest and highest value that the model allows."""

    low: float
    high: float
    method: str
    sharp: bool = True
    interval: Span | None = None
    """The 95% confidence interval, if sampled or estimated."""
    effective_sample_size: float | None = None
    reason: str | None = None
    """Why the range may be wider than it need be."""
    warning: str | None = None
    settled: bool = False
    """Whether rounding is already allowed for, so that a range is one however narrow it is."""
    rounding: float | None = None
    """How far rounding can have moved the ends, if that is known."""

    @property
    def is_point(self) -> bool:
        width = self.high - self.low
        return math.isfinite(width) and width <= (not self.settled) * POINT * max(abs(self.low), abs(self.high), 1e-3)

    def within(self, span: Span) -> "Finding":
        low, high = span
        if low <= self.low <= self.high <= high:
            return self
        return replace(self, low=min(max(self.low, low), high), high=max(min(self.high, high), low))


def combine(expr: Expr, terms: Mapping[Expr, Finding]) -> Finding:
    """Arithmetic on terms. Two open terms may not reach their ends together, so the result is then not sharp."""
    if expr.op in TERMS:
        return terms[expr]

    def at(spans: Mapping[Expr, Span]) -> Span:
        return span_of(expr, spans.__getitem__)

    spans = {term: (found.low, found.low if found.is_point else found.high) for term, found in terms.items()}
    low, high = at(spans)
    loose = [term for term, found in terms.items() if not found.is_point]
    if not loose and low != high:
        raise QueryError(f"{quote(unparse(expr))} is undefined for this model. Look for a division by zero.")
    intervals = {term: found.interval for term, found in terms.items() if found.interval}
    interval = at(spans | intervals) if intervals else None
    if len(intervals) > 1 and not loose:  # Independent errors add in quadrature.
        moved = [at(spans | {term: span}) for term, span in intervals.items()]
        interval = (low - math.hypot(*(low - a for a, _ in moved)), low + math.hypot(*(b - low for _, b in moved)))
    sizes = [found.effective_sample_size for found in terms.values() if found.effective_sample_size]
    parts = [(scale, terms.get(part)) for scale, part in linear_terms(expr) if part.op != "number"]
    errors = [abs(scale) * found.rounding for scale, found in parts if found and found.rounding is not None]
    return Finding(
        low,
        high,
        " and ".join(dict.fromkeys(terms[term].method for term in loose or terms)),
        sum(_occurrences(expr, term) for term in loose) <= 1 and all(found.sharp for found in terms.values()),
        interval,
        min(sizes, default=None),
        next((found.reason for found in terms.values() if found.reason), None),
        next((found.warning for found in terms.values() if found.warning), None),
        all(terms[term].settled for term in loose or terms),
        sum(errors) if len(errors) == len(parts) else None,
    )


def _occurrences(expr: Expr, term: Expr) -> int:
    return 1 if expr == term else sum(_occurrences(arg, term) for arg in expr.args)
