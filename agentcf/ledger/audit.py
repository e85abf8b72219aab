"""Is the capability in use? Trigger recall, claims resolved and decisions changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Table, func, or_, select

from agentcf.language.record import Part
from agentcf.ledger.calibration import ratio
from agentcf.ledger.claim import LedgerError
from agentcf.store.claim_tables import TriggerEntry, claims, decisions, resolutions, trigger_events
from agentcf.store.store import Store, database_of

Event = tuple[str, str]
"""A trigger, and the host's key for the event."""


class Recall(Part):
    events: int
    fired: int
    skipped: int
    faulted: int
    unseen: int
    """Events of the independent list that the triggers never noticed."""
    recall: float | None


class Audit(Part):
    version: Literal[1] = 1
    independent: bool
    """Whether events were counted from a list that was given. The triggers' own log cannot show what they missed."""
    overall: Recall
    triggers: dict[str, Recall]
    reasons: dict[str, int]
    """Why events were skipped or faulted, the commonest first."""
    missed: tuple[Event, ...]
    """The events on which no trigger fired."""
    unlisted: int
    """Firings on events that the list lacks."""
    cost: int
    claims: int
    checkable: int
    """The claims that state a number or bounds."""
    resolved: int
    resolution_rate: float | None
    decisions_changed: int
    active_days: int
    """Days, in UTC, with a claim or a trigger's event."""
    days_resolved: int
    """Those on which a claim was resolved."""


def log_events(store: Store, events: Sequence[TriggerEntry]) -> None:
    """Writing an event again adds nothing, so a write that may have failed can be repeated."""
    for event in events:
        database_of(store).upsert(trigger_events, dict(event), ["id"])


def period(table: Table, since: datetime | None, before: datetime | None) -> list[ColumnElement[bool]]:
    if not all(each is None or isinstance(each, datetime) for each in (since, before)):
        raise LedgerError("`since` and `before` take a datetime, such as datetime(2026, 1, 31, tzinfo=UTC).")
    return [*([table.c.created >= since] if since else []), *([table.c.created < before] if before else [])]


def audited(
    connection: Connection, events: Iterable[Event] | None, since: datetime | None, before: datetime | None
) -> Audit:
    logged = connection.execute(
        select(trigger_events).where(*period(trigger_events, since, before)).order_by(trigger_events.c.created)
    ).all()
    outcomes = [((row.trigger, row.key), row.outcome) for row in logged]
    counted = outcomes if events is None else _matched(_checked(events), outcomes)
    fired = sum(outcome == "fired" for _, outcome in outcomes)
    overall = _recall(outcome for _, outcome in counted)

    numbers = or_(*(claims.c[name].is_not(None) for name in ("estimate", "at_least", "at_most")))
    counts = select(
        func.count(),
        func.count().filter(numbers),
        func.count(resolutions.c.claim).filter(numbers),
        func.count(decisions.c.claim),
    ).select_from(claims.outerjoin(resolutions).outerjoin(decisions))
    made, checkable, resolved, changed = connection.execute(counts.where(*period(claims, since, before))).one()

    def days(table: Table) -> set[Any]:
        return set(
            connection.scalars(select(func.date(table.c.created)).where(*period(table, since, before)).distinct())
        )

    active = days(claims) | days(trigger_events)
    return Audit(
        independent=events is not None,
        overall=overall,
        triggers={
            name: _recall(outcome for (trigger, _), outcome in counted if trigger == name)
            for name in sorted({trigger for (trigger, _), _ in counted})
        },
        reasons=dict(Counter(row.reason for row in logged if row.reason).most_common()),
        missed=tuple(event for event, outcome in counted if outcome != "fired"),
        unlisted=fired - overall.fired,
        cost=sum(row.cost for row in logged),
        claims=made,
        checkable=checkable,
        resolved=resolved,
        resolution_rate=ratio(resolved, checkable),
        decisions_changed=changed,
        active_days=len(active),
        days_resolved=len(active & days(resolutions)),
    )


def _checked(events: Iterable[Event]) -> list[Event]:
    listed = list(events) if isinstance(events, Iterable) else [None]
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in listed):
        raise LedgerError("`events` takes pairs of a trigger and a key, such as [('failure', 'ticket-17')].")
    return [(str(trigger), str(key)) for trigger, key in listed]


def _matched(events: list[Event], outcomes: list[tuple[Event, str]]) -> list[tuple[Event, str]]:
    """One logged row answers for one listed event, so an event that is listed twice must have fired twice."""
    left = Counter(outcomes)
    matched = []
    for event in events:
        outcome = next((each for each in ("fired", "skipped", "faulted") if left[event, each] > 0), "unseen")
        left[event, outcome] -= 1
        matched.append((event, outcome))
    return matched


def _recall(outcomes: Iterable[str]) -> Recall:
    counts = Counter(outcomes)
    parts = {name: counts[name] for name in ("fired", "skipped", "faulted", "unseen")}
    return Recall(events=counts.total(), recall=ratio(counts["fired"], counts.total()), **parts)
