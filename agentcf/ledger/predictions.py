"""Predictions for an experiment that has not run, and their resolution once it has."""

from collections.abc import Iterator
from datetime import datetime
from numbers import Real
from typing import Any

from sqlalchemy import Connection, select

from agentcf.estimates import estimated
from agentcf.language.answer import Answer
from agentcf.ledger.claim import LedgerError
from agentcf.ledger.forecast import LEVEL
from agentcf.ledger.scoring import scored
from agentcf.stats import Ends, normal_quantile
from agentcf.store.claim_tables import ClaimEntry, ResolutionEntry, claims, resolutions
from agentcf.store.schema import experiments


def stated(estimate: float, interval: Ends | None) -> tuple[Answer, dict[str, Any]]:
    """A person's or a model's own numbers as an answer, and the fields that keep the interval as it was given."""
    match interval:
        case (Real() as low, Real() as high) if isinstance(estimate, Real) and low <= estimate <= high:
            answer = estimated(estimate, estimate, ends=(low, high), level=LEVEL, rung=2, method="stated")
            return answer, {"low": low, "high": high, "error": None}
    raise LedgerError(
        f"A prediction needs a number and an 80% interval around it, such as 0.7 and (0.6, 0.8). "
        f"It has {estimate!r:.50} and {interval!r:.50}."
    )


def refuse_if_run(connection: Connection, experiment: str | None) -> None:
    if connection.scalar(select(experiments.c.id).where(experiments.c.name == experiment).limit(1)):
        raise LedgerError(
            f"The experiment `{experiment}` has already run, so it is too late to predict it. "
            "To predict a fresh run, give that a new name."
        )


def due(connection: Connection, now: datetime) -> Iterator[ResolutionEntry]:
    """A resolution for each open prediction, from the first experiment of its name that came after it."""
    later = (experiments.c.name == claims.c.experiment) & (experiments.c.created >= claims.c.registered)
    waiting = claims.outerjoin(resolutions).join(experiments, later)
    rows = select(claims, experiments.c.comparison, experiments.c.tier).select_from(waiting)
    # Comparing with "" lets the index pass over the claims that are not predictions.
    rows = rows.where(claims.c.experiment > "", resolutions.c.claim.is_(None)).order_by(experiments.c.created)
    done = set()
    for row in connection.execute(rows).mappings():
        claim = ClaimEntry.model_validate({name: row[name] for name in ClaimEntry.model_fields})
        if claim.id not in done and (found := _resolution(claim, row["comparison"], row["tier"], now)):
            done.add(claim.id)
            yield found


def _resolution(claim: ClaimEntry, comparison: Any, tier: str, now: datetime) -> ResolutionEntry | None:
    try:
        a, b = (float(comparison[arm]["mean"]) for arm in "ab")
        noise = _standard_error(comparison.get("effect", {}).get("interval"))
        fields: dict[str, Any] = {"observed": b - a if claim.predicts == "effect" else b}
        kind = claim.kind if min(a, b) >= 0 and max(a, b) <= 1 else "number"
        if claim.predicts == "b" and (kind == "probability" or claim.spread is not None):
            fields["trials"] = comparison["b"]["trials"]
        elif claim.error is not None:
            fields["error"] = noise
        seen = ResolutionEntry(claim=claim.id, created=now, method=f"{tier} experiment", **fields)
    except (KeyError, TypeError, ValueError, AttributeError):
        # `Store.add_experiment` takes any JSON, and what is not a comparison resolves nothing.
        return None
    return scored(claim.model_copy(update={"baseline": 0.0 if claim.predicts == "effect" else a, "kind": kind}), seen)


def _standard_error(interval: Any) -> float | None:
    return (interval["high"] - interval["low"]) / 2 / normal_quantile(interval["level"]) if interval else None
