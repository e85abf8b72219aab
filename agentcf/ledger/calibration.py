"""How well claims have done, by route and against "no effect". The database does the summing."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, case, func, select

from agentcf.language.record import Part
from agentcf.stats import wilson_interval
from agentcf.store.claim_tables import SCORES, Route, claims, resolutions


class MeanScore(Part):
    """Lower is better."""

    n: int
    mean: float
    compared: int
    """How many of those claims have a baseline. The rest of the fields are over these."""
    baseline: float | None
    skill: float | None
    """The share of the baseline's score that the claims saved. Above 0, they beat "no effect"."""


class Scores(Part):
    claims: int
    resolved: int
    brier: MeanScore | None
    log: MeanScore | None
    crps: MeanScore | None
    interval_score: MeanScore | None
    calibration_error: float | None
    """The mean gap between stated chances and observed rates, over ten bins of chance."""
    intervals: int
    """The resolved claims whose interval had about an 80% chance to cover."""
    coverage: float | None
    coverage_interval: tuple[float, float] | None
    """Wilson's, at 95%."""
    certain: int
    """The resolved bounds and certainties."""
    held: float | None
    """The share of them that held."""


class Calibration(Part):
    version: Literal[1] = 1
    overall: Scores
    routes: dict[Route, Scores]


def calibrate(connection: Connection, conditions: Sequence[ColumnElement[bool]]) -> Calibration:
    sums = select(claims.c.route, resolutions.c.decile, *(each.label(name) for name, each in _sums().items()))
    sums = sums.select_from(claims.outerjoin(resolutions)).where(*conditions)
    rows = [dict(row) for row in connection.execute(sums.group_by(claims.c.route, resolutions.c.decile)).mappings()]
    routes = sorted({row["route"] for row in rows}, key=get_args(Route).index)
    by_route = {route: _scores([row for row in rows if row["route"] == route]) for route in routes}
    return Calibration(overall=_scores(rows), routes=by_route)


def _sums() -> dict[str, ColumnElement[Any]]:
    seen = resolutions.c
    sums: dict[str, ColumnElement[Any]] = {
        "claims": func.count(),
        "resolved": func.count(seen.claim),
        "intervals": func.count(seen.covered),
        "covered": func.count(case((seen.covered, 1))),
        "certain": func.count(seen.held),
        "held": func.count(case((seen.held, 1))),
        "gap": func.sum(seen.observed - seen.chance),
    }
    for name in SCORES:
        own, baseline = seen[name], seen[f"baseline_{name}"]
        sums |= {
            f"{name}_n": func.count(own),
            f"{name}_all": func.sum(own),
            f"{name}_compared": func.count(baseline),
            f"{name}_own": func.sum(case((baseline.is_not(None), own))),
            f"{name}_baseline": func.sum(baseline),
        }
    return sums


def _scores(rows: Sequence[Mapping[str, Any]]) -> Scores:
    total: Counter[str] = Counter()
    gaps: defaultdict[int | None, float] = defaultdict(float)
    for row in rows:
        total.update({name: value for name, value in row.items() if name != "route" and value})
        gaps[row["decile"]] += row["gap"] or 0.0
    return Scores(
        claims=total["claims"],
        resolved=total["resolved"],
        **{name: _mean(total, name) for name in SCORES},
        calibration_error=ratio(sum(map(abs, gaps.values())), total["brier_n"]),
        intervals=total["intervals"],
        coverage=ratio(total["covered"], total["intervals"]),
        coverage_interval=wilson_interval(total["covered"], total["intervals"]) if total["intervals"] else None,
        certain=total["certain"],
        held=ratio(total["held"], total["certain"]),
    )


def _mean(total: Counter[str], name: str) -> MeanScore | None:
    n, every, compared, own, baseline = (
        total[f"{name}_{part}"] for part in ("n", "all", "compared", "own", "baseline")
    )
    if not n:
        return None
    skill = ratio(baseline - own, baseline)
    return MeanScore(n=n, mean=every / n, compared=compared, baseline=ratio(baseline, compared), skill=skill)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
