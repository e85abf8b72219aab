"""The log of decisions, and the strengths that follow from it. Each function works within the caller's transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Select, Table, bindparam, delete, func, insert, select, update

from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.rules import SIGNALS, Standing
from agentcf.beliefs.values import Bundle
from agentcf.store.belief_tables import (
    Attribution,
    Evidence,
    Outcome,
    attributions,
    beliefs,
    decisions,
    evidence,
    outcomes,
)
from agentcf.store.database import Database
from agentcf.tables.names import shown

_ADVISORY_LOCK = int.from_bytes(b"beliefs")


@contextmanager
def exclusively(database: Database) -> Iterator[Connection]:
    """Writers take turns, as SQLite's do anyway: with clipping, the order of updates matters."""
    with database.writing() as connection:
        if not database.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        yield connection


def read_bundles(connection: Connection, chosen: Select[Any]) -> list[Bundle]:
    """`chosen` selects rows of decisions."""
    rows = connection.execute(chosen).mappings().all()
    if not rows:
        return []
    ids = [rows[0]["id"]] if len(rows) == 1 else chosen.with_only_columns(decisions.c.id)

    def appended(table: Table) -> dict[str, list[dict[str, Any]]]:
        found = defaultdict(list)
        for row in connection.execute(select(table).where(table.c.decision.in_(ids)).order_by(table.c.number)):
            found[row.decision].append(row._asdict())
        return found

    accounts, results = appended(attributions), appended(outcomes)
    return [
        Bundle.model_validate({**row, "attributions": accounts[row["id"]], "outcomes": results[row["id"]]})
        for row in rows
    ]


def find_bundle(connection: Connection, id: str) -> Bundle | None:
    return next(iter(read_bundles(connection, select(decisions).where(decisions.c.id == id))), None)


def read_bundle(connection: Connection, id: str) -> Bundle:
    if bundle := find_bundle(connection, id):
        return bundle
    raise BeliefError(f"There is no decision {shown(id)}. See `agentcf beliefs decisions` for their ids.")


def read_standings(connection: Connection, ids: Collection[str] | None = None) -> dict[str, Standing]:
    query = select(beliefs.c.id, *(beliefs.c[name] for name in Standing._fields))
    rows = connection.execute(query if ids is None else query.where(beliefs.c.id.in_(ids)))
    return {id: Standing(*fields) for id, *fields in rows}


def read_evidence(connection: Connection, ids: Collection[str] | None = None) -> list[Evidence]:
    query = select(evidence) if ids is None else select(evidence).where(evidence.c.belief.in_(ids))
    return _in_order(Evidence.model_construct(**row) for row in connection.execute(query).mappings())


def add_attribution(connection: Connection, bundle: Bundle, attribution: Attribution) -> Bundle:
    attribution = attribution.model_copy(update={"number": len(bundle.attributions)})
    connection.execute(insert(attributions), dict(attribution))
    return _relearn(connection, bundle, bundle.model_copy(update={"attributions": (*bundle.attributions, attribution)}))


def add_outcome(connection: Connection, bundle: Bundle, outcome: Outcome) -> Bundle:
    if bundle.outcomes:
        position = bundle.outcomes[0].position
    else:
        position = (connection.scalar(select(func.max(outcomes.c.position))) or 0) + 1
    outcome = outcome.model_copy(update={"number": len(bundle.outcomes), "position": position})
    connection.execute(insert(outcomes), dict(outcome))
    return _relearn(connection, bundle, bundle.model_copy(update={"outcomes": (*bundle.outcomes, outcome)}))


def evidence_of(bundle: Bundle) -> list[Evidence]:
    return _in_order(
        Evidence(
            belief=id,
            part=outcome.part or "",
            source=attribution.source,
            weight=weight,
            **outcome.model_dump(include={"decision", "position", "time", "status", "rate"}),
        )
        for outcome in bundle.standing
        if (attribution := bundle.in_force(outcome.part, outcome.status))
        for id, weight in attribution.weights.items()
        if weight and SIGNALS[outcome.status]
    )


def learn(standings: dict[str, Standing], lessons: Iterable[Evidence]) -> dict[str, Standing]:
    learnt = dict(standings)
    for each in lessons:
        learnt[each.belief] = learnt[each.belief].after(each.weight, SIGNALS[each.status], each.rate)
    return learnt


def unlearnt(standings: dict[str, Standing]) -> dict[str, Standing]:
    return {id: Standing(each.prior, each.prior) for id, each in standings.items()}


def _relearn(connection: Connection, was: Bundle, now: Bundle) -> Bundle:
    old, new = evidence_of(was), evidence_of(now)
    if old == new:
        return now
    if old:
        connection.execute(delete(evidence).where(evidence.c.decision == now.id))
    if new:
        connection.execute(insert(evidence), [dict(each) for each in new])
    standings = read_standings(connection, {each.belief for each in (*old, *new)})
    if was.outcomes:
        # Clipping cannot be undone, so a change in the past means learning again from the start.
        standings = learn(unlearnt(standings), read_evidence(connection, list(standings)))
    else:
        standings = learn(standings, new)
    rows = [{"which": id, **standing._asdict()} for id, standing in standings.items()]
    connection.execute(update(beliefs).where(beliefs.c.id == bindparam("which")), rows)
    return now


def _in_order(lessons: Iterable[Evidence]) -> list[Evidence]:
    """Sorted here, since the two databases order text differently."""
    return sorted(lessons, key=lambda each: (each.position, each.decision, each.part))
