"""The range that the model allows for one quantity, and how such ranges combine under arithmetic."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from agentcf.engine.interval_arithmetic import Span, span_of
from agentcf.engine.linearity import linear_terms
from agentcf.errors import QueryError
from agentcf.language.expression import TERMS, Expr
from agentcf.language.printer import unparse
from agentcf.quoting import quote

POINT = 1e-9
"""A range narrower than this, relative to its size, is a point."""


@dataclass(frozen=True)
class Solution:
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

    def within(self, span: Span) -> "Solution":
        low, high = span
        if low <= self.low <= self.high <= high:
            return self
        return replace(self, low=min(max(self.low, low), high), high=max(min(self.high, high), low))


def combine(expr: Expr, terms: Mapping[Expr, Solution]) -> Solution:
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
    return Solution(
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
