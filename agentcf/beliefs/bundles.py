"""Decisions: writing their bundles, weighing their beliefs, and learning from how they turn out."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import insert, select

from agentcf.beliefs import insight, log
from agentcf.beliefs.agreement import Agreement
from agentcf.beliefs.catalogue import MOST_CONSULTED, Catalogue, id_of
from agentcf.beliefs.errors import BadWeights, BeliefError
from agentcf.beliefs.influence import as_data, as_status, parts_of
from agentcf.beliefs.insight import Insight
from agentcf.beliefs.rules import RATE, Rule
from agentcf.beliefs.values import Belief, Bundle, History, Move, Update
from agentcf.beliefs.weights import validate
from agentcf.redaction import Redactor
from agentcf.store import Store
from agentcf.store.belief_tables import Attribution, DecisionEntry, Outcome, decisions
from agentcf.store.records import checked
from agentcf.tables.names import listed, shown

Decision = Bundle | str
Weights = Mapping[str, float] | Sequence[float]
Teller = Literal["given", "reported"]


class Bundles(Catalogue):
    def __init__(self, store: Store | None = None, *, rule: Rule = "focused", rate: float = RATE) -> None:
        if isinstance(rate, bool) or not (isinstance(rate, int | float) and 0 <= rate <= 1):
            raise BeliefError(f"The rate is {rate!r}. Give a number from 0 to 1.")
        super().__init__(store, rule)
        self.rate = rate

    def decide(
        self,
        action: Any,
        consulted: Iterable[Belief | str],
        *,
        context: Any = None,
        reasoning: str = "",
        weights: Weights | None = None,
        source: Teller = "given",
        id: str | None = None,
        episode: str | None = None,
    ) -> Bundle:
        """Write a decision's bundle. An action that is a dict is compound, and its keys name its parts.

        Writing the same decision under the same `id` again changes nothing.
        """
        if isinstance(consulted, str | Belief) or not isinstance(consulted, Iterable):
            raise BeliefError("`consulted` is a list of beliefs or of their ids, such as `consult` gives.")
        seen = {id_of(each): each for each in consulted}
        if len(seen) > MOST_CONSULTED:
            raise BeliefError(f"A decision consults at most {MOST_CONSULTED} beliefs, not {len(seen):,}. Pass fewer.")
        id = uuid.uuid4().hex[:16] if id is None else id_of(id)
        told = None if weights is None else _told(id, list(seen), weights, source, None)
        fields = {"id": id, "action": as_data(action), "context": as_data(context), "reasoning": reasoning}
        fields |= Redactor().throughout({name: fields[name] for name in ("context", "reasoning")})
        with self._writing() as connection:
            stored = self._get(connection, list(seen))
            # A belief that is passed whole is what the agent saw, even if feedback has moved it since.
            then = [given if isinstance(given := seen[each.id], Belief) else each for each in stored]
            weight = told.weights if told else {}
            rows = [
                each.model_dump(include={"id", "statement", "strength"}) | {"weight": weight.get(each.id)}
                for each in then
            ]
            made = {"time": datetime.now(UTC), "consulted": rows, "episode": episode}
            entry = dict(checked(DecisionEntry, fields | made, "The decision"))
            bundle = Bundle.model_validate(entry)
            if held := log.find_bundle(connection, id):
                if _substance(held) != _substance(bundle):
                    raise BeliefError(f"The decision {shown(id)} is stored, and cannot change. Give this one a new id.")
                return held
            connection.execute(insert(decisions), entry)
            return log.add_attribution(connection, bundle, told) if told else bundle

    def attribute(
        self, decision: Decision, weights: Weights, *, part: str | None = None, source: Teller = "given"
    ) -> Attribution:
        """Append weights, by id or in the order consulted. If the outcome is in, strengths follow the new weights."""
        bundle = self._stored(decision, part)
        return self._append([_told(bundle.id, bundle.ids, weights, source, part)])

    def feedback(
        self, decision: Decision, outcome: Any, *, part: str | None = None, note: str = "", key: str | None = None
    ) -> Update:
        """Learn from a success, a failure or a neutral outcome. Different feedback later is a correction.

        `key` names the message, so that one that is sent again after its correction is still known for a repeat.
        """
        fields = {"status": as_status(outcome), "part": part, "note": note, "key": key, "rate": self.rate}
        new = checked(Outcome, fields | {"decision": id_of(decision), "time": datetime.now(UTC)}, "The outcome")
        with self._writing() as connection:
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
                    [each for each in lessons if each.belief == id], before[id], after[id], self.rule
                ),
                before=before[id].strength(self.rule),
                after=after[id].strength(self.rule),
            )
            for id in now.ids
        )
        return Update(
            decision=now.id,
            status="applied" if len(now.standing) > len(was.standing) else "corrected",
            moves=tuple(moves),
            warnings=tuple(filter(None, [_doubt(attribution, part)])),
        )

    def bundle(self, decision: Decision) -> Bundle:
        """A decision with all that has been appended to it."""
        return self._stored(decision)

    def bundles(self, limit: int | None = None) -> list[Bundle]:
        """Newest first."""
        if limit is not None and not (isinstance(limit, int) and limit >= 0):
            raise BeliefError(f"The limit is {limit!r}. Give 0 or more, or None for every decision.")
        with self._database.reading() as connection:
            newest = select(decisions).order_by(decisions.c.time.desc(), decisions.c.id).limit(limit)
            return log.read_bundles(connection, newest)

    def why(self, belief: Belief | str) -> History:
        """The decisions that brought a belief to its strength."""
        with self._database.reading() as connection:
            return insight.history(connection, self._get(connection, [id_of(belief)])[0], self.rule)

    def insight(self, since: datetime | None = None) -> Insight:
        """Specificity, preservation and the spread of weights, over all decisions or those from `since` on."""
        with self._database.reading() as connection:
            return insight.insight(connection, self.rule, since)

    def audit(self) -> Agreement:
        """How reported weights agree with measured ones, over the decisions that have both."""
        with self._database.reading() as connection:
            return insight.audit(log.read_bundles(connection, select(decisions).order_by(decisions.c.time)))

    def _stored(self, decision: Decision, part: str | None = None) -> Bundle:
        with self._database.reading() as connection:
            bundle = log.read_bundle(connection, id_of(decision))
        _check_part(bundle, part)
        return bundle

    def _append(self, attributions: Sequence[Attribution]) -> Attribution:
        """In one transaction. Gives the first, as stored."""
        with self._writing() as connection:
            bundle = log.read_bundle(connection, attributions[0].decision)
            for attribution in attributions:
                bundle = log.add_attribution(connection, bundle, attribution)
        return bundle.attributions[-len(attributions)]


def attribution_of(decision: str, **fields: Any) -> Attribution:
    return checked(Attribution, {"decision": decision, "time": datetime.now(UTC), **fields}, "The attribution")


def _told(decision: str, ids: Sequence[str], weights: Weights, source: Teller, part: str | None) -> Attribution:
    if source not in ("given", "reported"):
        raise BeliefError(f'Weights that are passed in are "given", or "reported" by a model. They are not {source!r}.')
    if not isinstance(weights, Mapping) and not (isinstance(weights, Collection) and len(weights) == len(ids)):
        raise BadWeights(f"Give the weights as a dict by id, or as a list of {len(ids)} in the order consulted.")
    valid, warning = validate(weights.items() if isinstance(weights, Mapping) else zip(ids, weights, strict=True), ids)
    return attribution_of(decision, source=source, part=part, weights=valid, warning=warning)


def _substance(bundle: Bundle) -> object:
    return bundle.action, bundle.context, bundle.reasoning, [(each.id, each.weight) for each in bundle.consulted]


def _check_part(bundle: Bundle, part: str | None) -> None:
    if part is not None and (parts := parts_of(bundle.action)) and part not in parts:
        raise BeliefError(f"The action of {shown(bundle.id)} has no part {shown(str(part))}. It has {listed(parts)}.")


def _doubt(attribution: Attribution | None, part: str | None) -> str:
    if attribution is None:
        return (
            f"{'The decision' if part is None else f'The part {shown(part)}'} has no weights yet. The outcome is kept, "
            "and takes effect once you attribute, reflect or measure."
        )
    if not any(attribution.weights.values()):
        return "Reruns found that no consulted belief made a difference, so none is credited or blamed."
    return attribution.warning
