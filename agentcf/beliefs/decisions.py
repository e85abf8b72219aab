"""Decisions: writing their bundles, weighing their beliefs, and learning from how they turn out."""

import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import insert, select

from agentcf.beliefs import insight, log
from agentcf.beliefs.catalogue import MOST_CONSULTED, Catalogue, id_of
from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.influence import as_data, as_status, parts_of
from agentcf.beliefs.rules import Rule
from agentcf.beliefs.values import Belief, Bundle, Move, Update
from agentcf.beliefs.weights import Teller, Weights, told
from agentcf.quoting import listed, quote
from agentcf.redaction import Redactor
from agentcf.store.belief_tables import Attribution, DecisionEntry, Outcome, decisions
from agentcf.store.database import Database
from agentcf.store.records import checked

Decision = Bundle | str


class Decisions:
    """A store's decisions, each a bundle of the catalogue's beliefs that it consulted."""

    def __init__(self, database: Database, catalogue: Catalogue, rule: Rule) -> None:
        self._database, self._catalogue, self._rule = database, catalogue, rule

    def add(
        self, consulted: Iterable[Belief | str], weights: Weights | None, source: Teller, id: str | None, **given: Any
    ) -> Bundle:
        """`given` has the action, context, reasoning and episode."""
        if isinstance(consulted, str | Belief) or not isinstance(consulted, Iterable):
            raise BeliefError("`consulted` is a list of beliefs or of their ids, such as `consult` gives.")
        seen = {id_of(each): each for each in consulted}
        if len(seen) > MOST_CONSULTED:
            raise BeliefError(f"A decision consults at most {MOST_CONSULTED} beliefs, not {len(seen):,}. Pass fewer.")
        id = uuid.uuid4().hex[:16] if id is None else id_of(id)
        first = None if weights is None else told(id, list(seen), weights, source, None)
        fields = given | {"id": id, "action": as_data(given["action"]), "context": as_data(given["context"])}
        fields |= Redactor().throughout({name: fields[name] for name in ("context", "reasoning")})
        with log.exclusively(self._database) as connection:
            stored = self._catalogue.read(connection, list(seen))
            # A belief that is passed whole is what the agent saw, even if feedback has moved it since.
            then = [whole if isinstance(whole := seen[each.id], Belief) else each for each in stored]
            weight = first.weights if first else {}
            rows = [
                each.model_dump(include={"id", "statement", "strength"}) | {"weight": weight.get(each.id)}
                for each in then
            ]
            made = {"time": datetime.now(UTC), "consulted": rows}
            entry = dict(checked(DecisionEntry, fields | made, "The decision"))
            bundle = Bundle.model_validate(entry)
            if held := log.find_bundle(connection, id):
                if _substance(held) != _substance(bundle):
                    raise BeliefError(f"The decision {quote(id)} is stored, and cannot change. Give this one a new id.")
                return held
            connection.execute(insert(decisions), entry)
            return log.add_attribution(connection, bundle, first) if first else bundle

    def add_outcome(
        self, decision: Decision, outcome: Any, rate: float, part: str | None, note: str, key: str | None
    ) -> Update:
        fields = {"status": as_status(outcome), "part": part, "note": note, "key": key, "rate": rate}
        new = checked(Outcome, fields | {"decision": id_of(decision), "time": datetime.now(UTC)}, "The outcome")
        with log.exclusively(self._database) as connection:
            was = log.read_bundle(connection, new.decision)
            _check_part(was, part)
            same = next((each for each in was.standing if (each.part, each.status) == (part, new.status)), None)
            known = key is not None and any((each.key, each.part) == (key, part) for each in was.outcomes)
            if same and key is not None and not known:
                log.add_outcome(connection, was, new.model_copy(update={"rate": same.rate}))
            if same or known:
                return Update(decision=was.id, status="repeated")
            before = log.read_standings(connection, was.ids)
            now = log.add_outcome(connection, was, new)
            after = log.read_standings(connection, was.ids)
        attribution = now.in_force(part, new.status)
        lessons = [each for each in log.evidence_of(now) if each.part == (part or "")]
        moves = (
            Move(
                belief=id,
                weight=attribution.weights[id] if attribution else 0.0,
                source=attribution.source if attribution else None,
                change=insight.change(
                    [each for each in lessons if each.belief == id], before[id], after[id], self._rule
                ),
                before=before[id].strength(self._rule),
                after=after[id].strength(self._rule),
            )
            for id in now.ids
        )
        return Update(
            decision=now.id,
            status="applied" if len(now.standing) > len(was.standing) else "corrected",
            moves=tuple(moves),
            warnings=tuple(filter(None, [_doubt(attribution, part)])),
        )

    def newest(self, limit: int | None) -> list[Bundle]:
        if limit is not None and not (isinstance(limit, int) and limit >= 0):
            raise BeliefError(f"The limit is {limit!r}. Give 0 or more, or None for every decision.")
        with self._database.reading() as connection:
            newest = select(decisions).order_by(decisions.c.time.desc(), decisions.c.id).limit(limit)
            return log.read_bundles(connection, newest)

    def get(self, decision: Decision, part: str | None = None) -> Bundle:
        with self._database.reading() as connection:
            bundle = log.read_bundle(connection, id_of(decision))
        _check_part(bundle, part)
        return bundle

    def add_attributions(self, attributions: Sequence[Attribution]) -> Attribution:
        """In one transaction. Gives the first, as stored."""
        with log.exclusively(self._database) as connection:
            bundle = log.read_bundle(connection, attributions[0].decision)
            for attribution in attributions:
                bundle = log.add_attribution(connection, bundle, attribution)
        return bundle.attributions[-len(attributions)]


def _substance(bundle: Bundle) -> object:
    return bundle.action, bundle.context, bundle.reasoning, [(each.id, each.weight) for each in bundle.consulted]


def _check_part(bundle: Bundle, part: str | None) -> None:
    if part is not None and (parts := parts_of(bundle.action)) and part not in parts:
        raise BeliefError(f"The action of {quote(bundle.id)} has no part {quote(str(part))}. It has {listed(parts)}.")


def _doubt(attribution: Attribution | None, part: str | None) -> str:
    if attribution is None:
        return (
            f"{'The decision' if part is None else f'The part {quote(part)}'} has no weights yet. The outcome is kept, "
            "and takes effect once you attribute, reflect or measure."
        )
    if not any(attribution.weights.values()):
        return "Reruns found that no consulted belief made a difference, so none is credited or blamed."
    return attribution.warning
