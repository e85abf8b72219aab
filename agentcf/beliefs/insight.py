"""What the log says about how an agent learns."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from sqlalchemy import Connection, select

from agentcf.beliefs import log
from agentcf.beliefs.agreement import Agreement, Pair, agreement
from agentcf.beliefs.rules import SIGNALS, Rule, Standing
from agentcf.beliefs.values import Belief, History, PastMove
from agentcf.language.record import Part
from agentcf.store.belief_tables import Evidence, decisions, evidence

K = TypeVar("K")

UPDATED = 0.05
"""The weight above which a belief counts as updated."""
INVOLVED = 0.1
STRONG, STILL_STRONG = 0.8, 0.75
BANDS = {"primary": 0.3, "contributing": 0.1, "minor": 0.01, "bystander": -1.0}
"""A weight falls in the first band whose floor it exceeds."""


class Insight(Part):
    decisions: int
    outcomes: int
    unweighted: int
    """Outcomes that wait for weights, and have moved nothing."""
    specificity: float | None
    """Beliefs updated for each outcome. Lower is more focused. A weight above 0.05 counts."""
    preservation: float | None
    """Of the beliefs that were strong before the first failure and drove no failure, the share that is still strong.
    Strong is above 0.8 before, and 0.75 after.
    """
    spread: dict[str, float]
    """Beliefs for each decision, by band of weight. `primary` is above 0.3, `contributing` above 0.1 and `minor` above
    0.01.
    """
    sources: dict[str, int]
    """Where the weights behind the outcomes came from."""


def updated(weights: Iterable[float]) -> int:
    return sum(weight > UPDATED for weight in weights)


def preserved(before: Mapping[K, float], after: Mapping[K, float], involved: Collection[K]) -> list[bool]:
    """For each strong belief that took no part in a failure, whether it stayed strong."""
    return [after[id] > STILL_STRONG for id, strength in before.items() if strength > STRONG and id not in involved]


def insight(connection: Connection, rule: Rule, since: datetime | None) -> Insight:
    bundles = log.read_bundles(connection, select(decisions).where(*([decisions.c.time >= since] if since else [])))
    standing = [(each, bundle.in_force(each.part, each.status)) for bundle in bundles for each in bundle.standing]
    weighted = [(outcome, attribution) for outcome, attribution in standing if attribution]
    counts = [updated(each.weights.values()) * abs(SIGNALS[outcome.status]) for outcome, each in weighted]

    failures = [(outcome, attribution) for outcome, attribution in weighted if outcome.status == "failure"]
    first = min((outcome.position for outcome, _ in failures), default=0)
    now = log.read_standings(connection)
    then = log.learn(log.unlearnt(now), (each for each in log.read_evidence(connection) if each.position < first))
    kept = preserved(
        {id: each.strength(rule) for id, each in (then if failures else now).items()},
        {id: each.strength(rule) for id, each in now.items()},
        {id for _, attribution in failures for id, weight in attribution.weights.items() if weight > INVOLVED},
    )

    shares = [weights.values() for bundle in bundles if (weights := bundle.weights)]
    bands = Counter(next(band for band, floor in BANDS.items() if weight > floor) for each in shares for weight in each)
    return Insight(
        decisions=len(bundles),
        outcomes=len(standing),
        unweighted=len(standing) - len(weighted),
        specificity=sum(counts) / len(counts) if counts else None,
        preservation=sum(kept) / len(kept) if kept else None,
        spread={band: bands[band] / len(shares) for band in BANDS} if shares else {},
        sources=dict(Counter(attribution.source for _, attribution in weighted)),
    )


def audit(connection: Connection) -> Agreement:
    """The newest reported or given weights of each whole action, against its newest measured ones."""
    pairs: list[Pair] = []
    for bundle in log.read_bundles(connection, select(decisions).order_by(decisions.c.time)):
        newest = {each.source: each.weights for each in bundle.attributions if each.part is None}
        if (told := newest.get("reported") or newest.get("given")) and (measured := newest.get("measured")):
            pairs.append(([told[id] for id in bundle.ids], [measured[id] for id in bundle.ids]))
    return agreement(pairs)


def history(connection: Connection, belief: Belief, rule: Rule) -> History:
    prior = log.read_standings(connection, [belief.id])[belief.id].prior
    drove = select(evidence.c.decision).where(evidence.c.belief == belief.id)
    rows = connection.execute(select(decisions.c.id, decisions.c.action).where(decisions.c.id.in_(drove)))
    actions = {row.id: row.action for row in rows}
    standing, steps = Standing(prior, prior), []
    for each in log.read_evidence(connection, [belief.id]):
        before, standing = standing, standing.after(each.weight, SIGNALS[each.status], each.rate)
        steps.append(
            PastMove(
                **each.model_dump(include={"belief", "decision", "time", "weight", "source"}),
                action=actions[each.decision],
                part=each.part or None,
                outcome=each.status,
                change=change([each], before, standing, rule),
                before=before.strength(rule),
                after=standing.strength(rule),
            )
        )
    return History(belief=belief, prior=prior, moves=tuple(steps))


def change(lessons: Iterable[Evidence], before: Standing, after: Standing, rule: Rule) -> float:
    """Before clipping, which only the focused rule needs."""
    if rule == "focused":
        return sum(each.rate * each.weight * SIGNALS[each.status] for each in lessons)
    return after.strength(rule) - before.strength(rule)
