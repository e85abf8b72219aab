"""How far each edge is believed, on what grounds, and which one to test next."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from sqlalchemy import select

from agentcf.agent.router.question import COST, SUCCESS, metric_named
from agentcf.agent.router.routing import ITEMS
from agentcf.agent.self_model.equations import Equation
from agentcf.language.answer import NextExperiment
from agentcf.language.record import Part
from agentcf.ledger import Claim
from agentcf.store import Store
from agentcf.store.claim_tables import EdgeEntry, edges
from agentcf.store.store import database_of

Provenance = Literal["experiment", "replay", "observed", "asserted"]
SUREST = 4.0
"""The log odds at which data stop counting, so that claims that fail later can still bring an edge down."""
UNVERIFIED = 0.2
"""The confidence in an edge that was only asserted."""
CAUSAL_SHARE = 0.5
"""The most that an association gives: a hidden cause explains it just as well."""
A_CLAIM = math.log(1.5)


class Edge(Part):
    """That a setting or a context affects an outcome."""

    cause: str
    effect: str
    provenance: tuple[Provenance, ...]
    verified: bool
    """Whether the cause was changed on purpose, and alone. The test may have found nothing: see `confidence`."""
    confidence: float
    """For a tested edge, the chance of an effect by Schwarz's approximation, from 2% to 98%. An observed one gets half
    of that, and an asserted one 20%. Each claim that is upheld multiplies the odds by 1.5, and one that fails divides
    them. It orders the edges, and is not a calibrated probability.
    """
    size: float | None = None
    """The largest effect among the values tried. If the edge is not verified, it is only an association."""
    cases: int = 0
    upheld: int = 0
    """Resolved claims that leant on the edge, and were borne out."""
    failed: int = 0
    asserted_by: str | None = None
    reason: str | None = None


def assertions(store: Store, pipeline: str) -> list[EdgeEntry]:
    with database_of(store).reading() as connection:
        rows = connection.execute(select(edges).where(edges.c.pipeline == pipeline).order_by(edges.c.created))
        return [EdgeEntry.model_validate(dict(row)) for row in rows.mappings()]


def edges_of(equations: Mapping[str, Equation], asserted: Iterable[EdgeEntry], claims: Iterable[Claim]) -> list[Edge]:
    said = {(each.cause, each.effect): each for each in asserted}
    verdicts: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    for claim in claims:
        # A claim that nothing would change does not lean on the edge, however it turns out.
        if (
            claim.score
            and claim.score.supports is not None
            and (claim.baseline is None or claim.estimate != claim.baseline)
        ):
            for cause, effect in claim.edges:
                verdicts[cause, metric_named(effect)].append(claim.score.supports)
    pairs = [
        (name, outcome)
        for outcome, each in equations.items()
        for name in (*each.settings, *each.contexts, *each.watched)
    ]
    found = (
        _edge(cause, effect, equations.get(effect), said.get((cause, effect)), verdicts[cause, effect])
        for cause, effect in dict.fromkeys([*pairs, *said])
    )
    return sorted(filter(None, found), key=lambda each: (-each.confidence, each.cause, each.effect))


def _edge(
    cause: str, effect: str, equation: Equation | None, said: EdgeEntry | None, verdicts: list[bool]
) -> Edge | None:
    provenance: list[Provenance] = ["asserted"] if said else []
    prior, size, cases = UNVERIFIED, None, 0
    tested = equation and equation.tested(cause)
    if equation and tested:
        provenance += sorted({each.source for each in equation.contrasts if cause in each.changed})
        prior, size, cases = _chance(tested[0]), tested[1], equation.cases(cause)
    elif equation and (seen := equation.associated(cause)) and seen[0] > 0:
        provenance.append("observed")
        prior, size, cases = CAUSAL_SHARE * _chance(seen[0]), seen[1], len(equation.runs)
    if not provenance:
        return None
    upheld = sum(verdicts)
    return Edge(
        cause=cause,
        effect=effect,
        provenance=tuple(provenance),
        verified=bool(tested),
        confidence=_chance(math.log(prior / (1 - prior)) + A_CLAIM * (2 * upheld - len(verdicts)), 2 * SUREST),
        size=size,
        cases=cases,
        upheld=upheld,
        failed=len(verdicts) - upheld,
        asserted_by=said.source if said else None,
        reason=said.reason or None if said else None,
    )


def _chance(log_odds: float, surest: float = SUREST) -> float:
    return 1 / (1 + math.exp(-max(-surest, min(log_odds, surest))))


def propose(
    equations: Mapping[str, Equation], known: Iterable[Edge], context: Collection[str], episodes: int
) -> NextExperiment:
    """The test of the edge most in doubt. A replay counts double, as it needs no new runs, and so does success."""
    believed = {(each.cause, each.effect): each for each in known if each.cause not in context}
    pairs = [(name, outcome) for outcome, each in equations.items() for name in (*each.settings, *each.watched)]

    def replayable(effect: str) -> bool:
        return episodes > 1 and effect in (SUCCESS, COST)

    def worth(pair: tuple[str, str]) -> float:
        edge = believed.get(pair)
        if edge is None:  # Changed on purpose but never alone for this outcome, or watched and seemingly idle.
            doubt = 0.7 if pair[0] in equations[pair[1]].settings else 0.2
        else:
            doubt = 4 * edge.confidence * (1 - edge.confidence)
            # A test that rests on a handful of cases leaves much open, whichever way it went.
            doubt = max(doubt, 1 - edge.cases / (ITEMS / 5)) if edge.verified else max(doubt, 0.8)
        return doubt * (1 + replayable(pair[1])) * (1 + (pair[1] == SUCCESS))

    best = max(dict.fromkeys([*believed, *pairs]), key=worth, default=None)
    if best is None:
        return NextExperiment(kind="none", description="No setting has varied yet. Record runs, and try another value.")
    (cause, effect), edge, equation = best, believed.get(best), equations.get(best[1])
    values = equation.settings.get(cause) or tuple(equation.watched.get(cause, ())) if equation else ()
    arms = f"`{cause}` at {' and at '.join(map(repr, values[:3]))}" if values else f"`{cause}` changed"
    runs = min(episodes, ITEMS) if replayable(effect) else ITEMS
    how = f"Replay {runs} episodes" if replayable(effect) else f"Run the same {runs} items and seeds"
    return NextExperiment(
        kind="experiment",
        description=f"{how} with {arms} and all else equal, and measure {effect}. {_standing(edge)}",
        cost=runs * max(len(values[:3]), 2),
    )


def _standing(edge: Edge | None) -> str:
    if edge is None:
        return "That effect has not been measured."
    if edge.verified:
        return f"The confidence in that edge is {edge.confidence:.0%}, from {edge.cases:,} cases."
    if "observed" in edge.provenance:
        return "They go together, but the setting was never changed on purpose."
    return f"{edge.asserted_by} suggested that edge, and it is unverified."
