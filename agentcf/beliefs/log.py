"""The log of decisions, and the strengths that follow from it. Each function works within the caller's transaction."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, Result, Select, bindparam, delete, func, insert, select, update

from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.rules import SIGNALS, Standing
from agentcf.beliefs.values import Bundle
from agentcf.quoting import quote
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


def _with_appendices(chosen: Select[Any]) -> list[Select[Any]]:
    ids = chosen.with_only_columns(decisions.c.id)
    return [
        chosen,
        *(select(each).where(each.c.decision.in_(ids)).order_by(each.c.number) for each in (attributions, outcomes)),
    ]


rerunning = ContextVar("agentcf_rerunning", default=False)
"""Set while a function is rerun to weigh beliefs."""
_ADVISORY_LOCK = int.from_bytes(b"beliefs")
# Building a statement costs more than running it, so those of an update are built once.
_ONE_BUNDLE = _with_appendices(select(decisions).where(decisions.c.id == bindparam("id")))
_STANDINGS = select(beliefs.c.id, *(beliefs.c[name] for name in Standing._fields))
_SOME_STANDINGS = _STANDINGS.where(beliefs.c.id.in_(bindparam("ids")))
_SET_STANDING = update(beliefs).where(beliefs.c.id == bindparam("which"))
_LAST_POSITION = select(func.max(outcomes.c.position))


@contextmanager
def exclusively(database: Database) -> Iterator[Connection]:
    """Writers take turns, as SQLite's do anyway: with clipping, the order of updates matters."""
    if rerunning.get():
        raise BeliefError(
            "The function to rerun writes a decision or its feedback, and would do so at every rerun. Pass only "
            "the part that decides, or record the whole pipeline and use `measure_episode`."
        )
    with database.writing() as connection:
        if not database.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        yield connection


def read_bundles(connection: Connection, chosen: Select[Any]) -> list[Bundle]:
    """`chosen` selects rows of decisions."""
    return _assemble(map(connection.execute, _with_appendices(chosen)))


def find_bundle(connection: Connection, id: str) -> Bundle | None:
    return next(iter(_assemble(connection.execute(query, {"id": id}) for query in _ONE_BUNDLE)), None)


def read_bundle(connection: Connection, id: str) -> Bundle:
    if bundle := find_bundle(connection, id):
        return bundle
    raise BeliefError(f"There is no decision {quote(id)}. See `agentcf beliefs decisions` for their ids.")


def read_standings(connection: Connection, ids: Collection[str] | None = None) -> dict[str, Standing]:
    rows = connection.execute(_STANDINGS) if ids is None else connection.execute(_SOME_STANDINGS, {"ids": list(ids)})
    return {id: Standing(*fields) for id, *fields in rows}


def read_evidence(connection: Connection, ids: Collection[str] | None = None) -> list[Evidence]:
    query = select(evidence) if ids is None else select(evidence).where(evidence.c.belief.in_(ids))
    return _in_order(Evidence.model_construct(**row) for row in connection.execute(query).mappings())


def add_attribution(connection: Connection, bundle: Bundle, attribution: Attribution) -> Bundle:
    attribution = attribution.model_copy(update={"number": len(bundle.attributions)})
    connection.execute(insert(attributions), dict(attribution))
    return _relearn(connection, bundle, bundle.model_copy(update={"attributions": (*bundle.attributions, attribution)}))


def add_outcome(connection: Connection, bundle: Bundle, outcome: Outcome) -> Bundle:
    position = bundle.outcomes[0].position if bundle.outcomes else (connection.scalar(_LAST_POSITION) or 0) + 1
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
    connection.execute(_SET_STANDING, rows)
    return now


def _in_order(lessons: Iterable[Evidence]) -> list[Evidence]:
    """Sorted here, since the two databases order text differently."""
    return sorted(lessons, key=lambda each: (each.position, each.decision, each.part))


def _assemble(results: Iterable[Result[Any]]) -> list[Bundle]:
    made, *appendices = ([row._asdict() for row in result] for result in results)
    bundles: dict[str, dict[str, Any]] = {row["id"]: row | {"attributions": [], "outcomes": []} for row in made}
    for field, rows in zip(("attributions", "outcomes"), appendices, strict=True):
        for row in rows:
            bundles[row["decision"]][field].append(row)
    return list(map(Bundle.model_validate, bundles.values()))
