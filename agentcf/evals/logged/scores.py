"""Forecasts of arm B against what it did: direction, error, CRPS, interval score and coverage."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import pstdev
from typing import Any

from agentcf.evals.intervals import Summary, loss, mean, share, where_known
from agentcf.evals.logged.forecasts import Abstention, Forecast
from agentcf.evals.logged.pairs import Pair
from agentcf.evals.suites import Run
from agentcf.language.record import Part
from agentcf.ledger.forecast import LEVEL, REACH
from agentcf.quoting import printable
from agentcf.report.figures import aligned, figure
from agentcf.results import Figure, Results, Share
from agentcf.stats import interval_score, normal_crps

BASELINES = {"no_effect": '"B = A"', "llm_only": "llm_only"}
MIXED = "standard deviations of each metric's outcomes"


class Prediction(Part):
    """One arm's forecast. It has no `point` if the arm abstained."""

    id: str
    """The same for every arm's forecast of this case."""
    experiment: str
    arm: str
    groups: tuple[str, ...]
    headline: bool = True
    """Whether it counts towards the arm's overall scores."""
    a: float
    b: float
    point: float | None = None
    interval: tuple[float, float] | None = None
    route: str | None = None
    reason: str | None = None
    direction: bool = False
    """Whether the point and B's mean lie on the same side of A's."""
    covered: bool | None = None
    error: float | None = None
    crps: float | None = None
    interval_score: float | None = None


class Scores(Part):
    n: int
    answered: int
    accuracy: float
    """The share with the right direction. Abstentions count against it. The rest are over the answered."""
    interval: tuple[float, float]
    error: Share | None
    crps: Share | None
    interval_score: Share | None
    coverage: Share | None


class ArmScores(Scores):
    groups: dict[str, Scores]


class ForecastResults(Results[ArmScores]):
    unit: str
    """Of the errors and scores."""
    predictions: tuple[Prediction, ...]

    def as_table(self) -> str:
        rows = [["arm", "cases", "n", "answered", "direction", "error", "CRPS", "interval score", "80% coverage"]]
        for arm, scores in self.arms.items():
            for group, each in (scores.groups or {"all": scores}).items():
                direction = _shown(Share(value=each.accuracy, n=each.n, interval=each.interval), percent=True)
                means = map(_shown, (each.error, each.crps, each.interval_score))
                coverage = _shown(each.coverage, percent=True)
                rows.append([arm, group, str(each.n), str(each.answered), direction, *means, coverage])
        title = f"{self.suite}: {self.n} logged pairs" + f", llm_only on {self.llm}" * bool(self.llm)
        unit = f"Errors and scores are in {self.unit}, and lower is better. Brackets hold 95% intervals."
        notes = filter(None, [unit, *(each.text for each in self.findings), self.stopped])
        return printable("\n".join([title, "", *aligned(rows), "", *notes]))


class Scorer:
    """Metrics in different units can be averaged only once each is divided by its own spread."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        outcomes: dict[str, list[float]] = defaultdict(list)
        for each in pairs:
            outcomes[each.metric] += each.a.outcomes + each.b.outcomes
        self.unit = MIXED if len(outcomes) > 1 else f"units of {next(iter(outcomes))}"
        self._scales = {name: pstdev(each) or 1.0 for name, each in outcomes.items()} if len(outcomes) > 1 else {}

    def scored(self, pair: Pair, said: Forecast | Abstention, **fields: Any) -> Prediction:
        """`fields` may bring scores that the ledger has already given."""
        a, b = pair.a.mean, pair.b.mean
        if isinstance(said, Abstention):
            return Prediction(experiment=pair.entry.id, a=a, b=b, reason=said.reason, **fields)
        low, high = said.interval
        fields = {
            "direction": _side(said.point, a) == _side(b, a),
            "covered": _side(b, low) >= 0 >= _side(b, high),
            "error": abs(said.point - b),
            "crps": normal_crps(said.point, (high - low) / 2 / REACH, b),
            "interval_score": interval_score(said.interval, b, LEVEL),
        } | fields
        for name in ("error", "crps", "interval_score"):
            fields[name] = fields[name] and fields[name] / self._scales.get(pair.metric, 1.0)
        return Prediction(
            experiment=pair.entry.id, a=a, b=b, point=said.point, interval=said.interval, route=said.route, **fields
        )

    def results(
        self, run: Run, suite: str, llm: str | None, arms: Mapping[str, Sequence[Prediction]]
    ) -> ForecastResults:
        arms = {arm: own for arm, own in arms.items() if own}
        headline = {arm: [each for each in own if each.headline] for arm, own in arms.items()}
        every = tuple(each for own in arms.values() for each in own)
        return ForecastResults(
            suite=suite,
            llm=llm,
            n=len({each.experiment for each in every}),
            unit=self.unit,
            arms={arm: ArmScores(**dict(_scores(headline[arm])), groups=_groups(own)) for arm, own in arms.items()},
            findings=tuple(_findings(headline)) if "tools" in arms else (),
            predictions=every,
            stopped=run.budget.refusal,
        )


def _side(number: float, of: float) -> int:
    return 0 if math.isclose(number, of, rel_tol=1e-9, abs_tol=1e-12) else 1 if number > of else -1


def _groups(predictions: Sequence[Prediction]) -> dict[str, Scores]:
    names = sorted({name for each in predictions for name in each.groups})
    return {name: _scores([each for each in predictions if name in each.groups]) for name in names}


def _scores(predictions: Sequence[Prediction]) -> Scores:
    def over(summary: Summary, score: str) -> Share | None:
        """The forecasts that one experiment resolved are one cluster."""
        values = (getattr(each, score) for each in predictions)
        return where_known(summary, values, (each.experiment for each in predictions))

    direction = over(share, "direction")
    assert direction and direction.interval
    return Scores(
        n=len(predictions),
        answered=sum(each.point is not None for each in predictions),
        accuracy=direction.value,
        interval=direction.interval,
        error=over(loss, "error"),
        crps=over(loss, "crps"),
        interval_score=over(loss, "interval_score"),
        coverage=over(share, "covered"),
    )


def _findings(arms: Mapping[str, Sequence[Prediction]]) -> list[Figure]:
    """What the pass table reads."""
    ours = arms["tools"]
    scores = _scores(ours)
    findings = [
        Figure(name="resolved", value=scores.answered, text=f"tools forecast {scores.answered} of {scores.n} cases."),
        _finding("coverage", scores.coverage, "Coverage of their 80% intervals", percent=True),
    ]
    for arm, called in BASELINES.items():
        gain = _gain(ours, arms.get(arm, ()))
        findings.append(_finding(f"crps_gain_{arm}", gain, f"CRPS saved against {called}, where both answered"))
    return [each.model_copy(update={"arm": "tools"}) for each in findings]


def _gain(ours: Sequence[Prediction], baseline: Sequence[Prediction]) -> Share | None:
    theirs = {each.id: each.crps for each in baseline if each.crps is not None}
    gains = {each.id: theirs[each.id] - each.crps for each in ours if each.id in theirs and each.crps is not None}
    return where_known(mean, (gains.get(each.id) for each in ours), (each.experiment for each in ours))


def _finding(name: str, found: Share | None, what: str, percent: bool = False) -> Figure:
    if found is None:
        return Figure(name=name, value=None, text=f"{what}: not measured.")
    text = f"{what}: {_shown(found, percent)}, n = {found.n}."
    return Figure(name=name, value=found.value, interval=found.interval, text=text)


def _shown(found: Share | None, percent: bool = False) -> str:
    def written(number: float) -> str:
        return f"{number:.0%}" if percent else figure(float(f"{number:.3g}"))

    if found is None:
        return ""
    return written(found.value) + (f" ({' to '.join(map(written, found.interval))})" if found.interval else "")
