"""The ledger's public face."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, insert, select

from agentcf.language.answer import Answer
from agentcf.ledger.audit import Audit, Event, audited, period
from agentcf.ledger.calibration import Calibration, calibrate
from agentcf.ledger.claim import Claim, LedgerError, claim_from
from agentcf.ledger.entries import drafted, entry, observation, storable
from agentcf.ledger.predictions import due, refuse_if_run, stated
from agentcf.ledger.scoring import scored
from agentcf.stats import Ends
from agentcf.store import Store
from agentcf.store.claim_tables import (
    ClaimEntry,
    DecisionEntry,
    Kind,
    ResolutionEntry,
    Route,
    claims,
    decisions,
    resolutions,
)
from agentcf.store.store import database_of

_Row = tuple[dict[str, Any], dict[str, Any] | None, str | None]


class Ledger:
    """Answers kept as claims, and scored once the truth is known. Nothing in it is ever edited.

    `clock` gives the time, for a simulation. A call that returns has reached the disk.
    """

    def __init__(self, store: Store | None = None, *, clock: Callable[[], datetime] | None = None) -> None:
        self.store = Store() if store is None else store
        self._database = database_of(self.store)
        self._clock = clock
        self._on_resolved: Callable[[Claim], object] = lambda claim: None

    def __repr__(self) -> str:
        return f"Ledger({self.store!r})"

    def now(self) -> datetime:
        return (self._clock() if self._clock else datetime.now(UTC)).astimezone(UTC)

    def record(
        self,
        answer: Answer,
        *,
        query: str,
        route: Route,
        trigger: str = "ad-hoc",
        kind: Kind | None = None,
        baseline: float | None = None,
        spread: float | None = None,
        trials: int | None = None,
        pipeline: str | None = None,
        edges: Iterable[tuple[str, str]] = (),
        episode: str | None = None,
    ) -> Claim:
        """Keep an answer as a claim.

        `baseline` is what "no effect" predicts. `spread` is the standard deviation of one outcome about a mean, and
        `trials` the number of outcomes that will be averaged to resolve the claim.
        """
        given = {"baseline": baseline, "spread": spread, "trials": trials, "pipeline": pipeline, "episode": episode}
        claim = drafted(answer, query, kind, edges, created=self.now(), route=route, trigger=trigger, **given)
        with self._database.writing() as connection:
            connection.execute(insert(claims), dict(claim))
        return claim_from(dict(claim))

    def predict(
        self,
        experiment: str,
        estimate: float | Answer,
        interval: Ends | None = None,
        *,
        of: Literal["b", "effect"] = "b",
        route: Route | None = None,
        trigger: str = "ad-hoc",
        pipeline: str | None = None,
        edges: Iterable[tuple[str, str]] = (),
    ) -> Claim:
        """Say what an experiment will find before it runs: arm B's mean, or with `of="effect"` that less arm A's.

        Give a number with an 80% interval for the result, or an `Answer`. The claim resolves itself when an experiment
        of this name is stored, as by `compare(a, b, store=store, name=experiment)`.

        It is refused if the store has such an experiment already, and cannot be resolved by hand. A stated interval is
        scored as it stands, and an `Answer`'s is widened by the experiment's noise.
        """
        if of not in ("b", "effect") or not (isinstance(experiment, str) and experiment):
            raise LedgerError('A prediction takes the name of an experiment, and of="b" or of="effect".')
        if isinstance(estimate, Answer) and interval is not None:
            raise LedgerError("An Answer brings its own interval. Leave `interval` out, or give a number with it.")
        answer, given = (estimate, {}) if isinstance(estimate, Answer) else stated(estimate, interval)
        # A routed answer is a claim already, which knows what kind of quantity it is and what it leans on.
        source = self._one(answer.claim)[0] if answer.claim else {}
        given |= {
            "experiment": experiment,
            "predicts": of,
            "registered": datetime.now(UTC),
            "route": route or answer.route or "llm",
            "pipeline": pipeline or source.get("pipeline"),
            "spread": source.get("spread"),
        }
        query = f"{'the effect' if of == 'effect' else 'the mean of arm B'} in the experiment `{experiment}`"
        kind: Kind | None = "number" if of == "effect" else source.get("kind")
        answer = answer.model_copy(update={"baseline": 0.0 if of == "effect" else None})
        edges = list(edges) or source.get("edges", ())
        claim = drafted(answer, query, kind, edges, created=self.now(), trigger=trigger, **given)
        with self._database.writing() as connection:
            refuse_if_run(connection, claim.experiment)
            connection.execute(insert(claims), dict(claim))
        return claim_from(dict(claim))

    def resolve(
        self,
        id: str | Claim,
        observed: float,
        *,
        trials: int | None = None,
        error: float | None = None,
        method: str = "observed",
    ) -> Claim:
        """Add what happened, once: an outcome, a mean over `trials` outcomes, or a value with its standard `error`.

        `trials` is by default the claim's, but True or False is always one outcome. An exact mean says nothing of
        single outcomes, so resolve it with an `error`.
        """
        said, earlier, _ = self._one(id)
        claim = ClaimEntry.model_validate(said)
        if earlier is None:
            if claim.experiment:
                raise LedgerError(
                    f"The claim {claim.id} is a prediction, and resolves itself. "
                    f"Store the result with compare(a, b, store=store, name={claim.experiment!r})."
                )
            if resolved := self._add(scored(claim, observation(claim, observed, trials, error, method, self.now()))):
                return resolved
        raise LedgerError(f"The claim {claim.id} is already resolved, and cannot change. Ask again for a new claim.")

    def mark_decision(self, id: str | Claim, note: str = "") -> Claim:
        """Record that the claim changed a decision. The first note stands."""
        found = self._one(id)[0]["id"]
        row = entry(DecisionEntry, "decision", claim=found, created=self.now(), note=storable(note))
        self._database.upsert(decisions, dict(row), ["claim"])
        return claim_from(*self._one(found))

    def claim(self, id: str) -> Claim:
        """By its id, or the start of it."""
        self._settle()
        return claim_from(*self._one(id))

    def claims(
        self,
        *,
        route: Route | None = None,
        trigger: str | None = None,
        pipeline: str | None = None,
        resolved: bool | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        limit: int | None = None,
    ) -> list[Claim]:
        """Newest first."""
        if route not in (None, *get_args(Route)):
            raise LedgerError(f"There is no route {route!r:.50}. The routes are {', '.join(get_args(Route))}.")
        if limit is not None and not (isinstance(limit, int) and 0 <= limit < 2**62):
            raise LedgerError(f"The limit is {limit!r:.50}. Give 0 or more, or None for every claim.")
        conditions = _among(since, before, route=route, trigger=trigger, pipeline=pipeline)
        if resolved is not None:
            conditions.append(resolutions.c.claim.is_not(None) if resolved else resolutions.c.claim.is_(None))
        self._settle()
        return [claim_from(*row) for row in self._rows(conditions, limit)]

    def calibration(
        self, *, pipeline: str | None = None, since: datetime | None = None, before: datetime | None = None
    ) -> Calibration:
        """The scores of the claims made in this period, by route and against "no effect"."""
        self._settle()
        with self._database.reading() as connection:
            return calibrate(connection, _among(since, before, pipeline=pipeline))

    def audit(
        self, events: Iterable[Event] | None = None, *, since: datetime | None = None, before: datetime | None = None
    ) -> Audit:
        """Trigger recall, resolution rate and decisions changed.

        `events` lists what should have fired, as pairs of a trigger and a key. Without it, recall is over the events
        that the triggers noticed.
        """
        self._settle()
        with self._database.reading() as connection:
            return audited(connection, events, since, before)

    def _settle(self) -> None:
        """Whatever stores an experiment knows nothing of the ledger, so predictions resolve when it is next read."""
        with self._database.reading() as connection:
            found = list(due(connection, self.now()))
        for each in found:
            self._add(each)

    def _add(self, seen: ResolutionEntry) -> Claim | None:
        """Of two processes that resolve a claim at once, the first to write wins, and the other gets None."""
        self._database.upsert(resolutions, dict(seen), ["claim"])
        row = self._one(seen.claim)
        if row[1] != dict(seen):
            return None
        self._on_resolved(claim := claim_from(*row))
        return claim

    def _one(self, id: str | Claim) -> _Row:
        start = storable(id.id if isinstance(id, Claim) else id, 250).strip().lower()
        rows = self._rows([claims.c.id == start], 1)
        if start and not rows:
            rows = self._rows([claims.c.id.startswith(start, autoescape=True)], 2)
        if len(rows) > 1:
            raise LedgerError(f"More than one claim has an id that starts with `{start}`. Give more of it.")
        if not rows:
            raise LedgerError(f"The store {self._database.name} has no claim `{start}`. See `agentcf claims list`.")
        return rows[0]

    def _rows(self, conditions: list[ColumnElement[bool]], limit: int | None) -> list[_Row]:
        query = select(claims, resolutions, decisions.c.note).where(*conditions)
        query = query.select_from(claims.outerjoin(resolutions).outerjoin(decisions))
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(claims.c.created.desc(), claims.c.id).limit(limit)).all()
        said, seen = claims.c.keys(), resolutions.c.keys()
        return [
            (
                dict(zip(said, row, strict=False)),
                dict(zip(seen, row[len(said) :], strict=False)) if row[len(said)] else None,
                row[-1],
            )
            for row in rows
        ]


def _among(since: datetime | None, before: datetime | None, **equal: str | None) -> list[ColumnElement[bool]]:
    named = [claims.c[name] == storable(value, 250) for name, value in equal.items() if value is not None]
    return named + period(claims, since, before)
