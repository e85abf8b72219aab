"""Arm B's mean as agentcf forecasts it, and as "B = A" does. Both know only the `Briefing`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from statistics import fmean, pstdev

from agentcf.agent.router import Router, WhatIf
from agentcf.agent.self_model import SelfModel
from agentcf.errors import AgentCFError
from agentcf.evals.logged.pairs import Briefing, Pair, Side
from agentcf.experiments.pairing import flattened
from agentcf.ledger import Claim
from agentcf.ledger.forecast import REACH
from agentcf.stats import Ends, normal_quantile
from agentcf.store import Store
from agentcf.store.records import ExperimentEntry


@dataclass(frozen=True)
class Forecast:
    point: float
    interval: Ends
    """At 80%, for the mean that B will be measured to have."""
    route: str | None = None


@dataclass(frozen=True)
class Abstention:
    reason: str


class CutOff(Store):
    """A scratch store that shows one case's history, so that the user's own is neither read nor written."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "store.db")
        self.history: tuple[Pair, ...] = ()

    def experiments(
        self, name: str | None = None, *, before: datetime | None = None, limit: int | None = None
    ) -> list[ExperimentEntry]:
        named = [each.entry for each in reversed(self.history) if name in (None, each.entry.name)]
        return [each for each in named if before is None or each.created < before][:limit]


def by_tools(case: Briefing, store: CutOff) -> Forecast | Abstention:
    """The router's answer: given A's outcome, that plus the change's effect, and otherwise the level under B."""
    store.history = case.history
    try:
        claim = _ask(case, store)
    except AgentCFError as error:
        return Abstention(str(error))
    if isinstance(claim, Abstention):
        return claim
    assert claim.estimate is not None
    low, high = claim.interval or (claim.estimate, claim.estimate)
    if case.seen is None:
        return Forecast(claim.estimate, (low, high), claim.route)
    point = case.seen.mean + claim.estimate
    if {outcome for side in (case.seen, *_sides(case)) for outcome in side.outcomes} <= {0, 1}:
        point = min(max(point, 0.0), 1.0)
    # The claim is about the true effect, but B's run will measure it with noise.
    return replace(_around(point, math.hypot((high - low) / 2 / REACH, _noise(case, case.seen))), route=claim.route)


def no_effect(case: Briefing) -> Forecast | Abstention:
    """A's mean, give or take the earlier gaps between arms. If A's outcome is withheld, its latest earlier one."""
    planned = Side(case.a, math.nan, 0)
    a = case.seen or next((side for side in reversed(_sides(case)) if side.is_set_like(planned)), None)
    if a is None:
        return Abstention("Arm A had not been measured before.")
    gaps = [(each.b.mean - each.a.mean) ** 2 for each in case.alike]
    return _around(a.mean, math.sqrt(fmean(gaps)) if gaps else _unpaired_noise(a, case.items))


def _ask(case: Briefing, store: CutOff) -> Claim | Abstention:
    questions, reason = list(_questions(case)), "The arms have no settings that differ, and this name is new."
    for router in _routers(case, store) if questions else ():
        for question in questions:
            answer = router.ask(question, trials=None if case.seen else case.items)
            if answer.value is not None and answer.claim and router.ledger:
                return router.ledger.claim(answer.claim)
            reason = " ".join(each.reason for each in answer.passed_over if each.route in ("experiment", "model"))
    return Abstention(reason or "The earlier experiments only bound it.")


def _routers(case: Briefing, store: CutOff) -> Iterator[Router]:
    """A self-model is fitted only if no experiment answers, since that is the slow part."""
    yield Router(store)
    yield Router(store, models={"self": SelfModel(store, case.pipeline)})


def _questions(case: Briefing) -> Iterator[WhatIf]:
    """First with the settings that the arms share, then whatever those were."""
    before, after = flattened(case.a.config), flattened(case.b.config)
    shared = {name: value for name, value in after.items() if name in before and before[name] == value}
    effect = case.seen is not None
    if changes := {name: value for name, value in after.items() if name not in shared}:
        old = {name: value for name, value in before.items() if name not in shared}
        asked = WhatIf(changes, instead_of=old, pipeline=case.pipeline, metric=case.metric, effect=effect)
        yield from [replace(asked, context=shared)] * bool(shared)
        yield asked
        return
    namesakes = [(each.a.arm.name, each.b.arm.name) for each in case.history if each.entry.name == case.name]
    if namesakes[-1:] == [(case.a.name, case.b.name)]:
        yield WhatIf(experiment=case.name, metric=case.metric, effect=effect)


def _noise(case: Briefing, a: Side) -> float:
    """The standard error that B less A will have, judged by earlier paired experiments."""
    variances = [
        ((found.high - found.low) / 2 / normal_quantile(found.level)) ** 2 * each.b.items if found else 0.0
        for each in case.alike
        if each.entry.tier != "bronze"
        for found in [each.compared.effect.interval]
    ]
    if case.tier == "bronze" or not variances:
        return _unpaired_noise(a, case.items)
    return math.sqrt(fmean(variances) / case.items)


def _unpaired_noise(a: Side, items: int) -> float:
    return pstdev(a.outcomes) * math.sqrt(1 / a.items + 1 / items)


def _sides(case: Briefing) -> list[Side]:
    return [side for each in case.alike for side in (each.a, each.b)]


def _around(point: float, sd: float) -> Forecast:
    return Forecast(point, (point - REACH * sd, point + REACH * sd))
