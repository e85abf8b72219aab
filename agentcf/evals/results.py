"""An eval's outcomes, summed up."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Literal

from agentcf.evals.items import Grade, Item, Response
from agentcf.language.answer import Part
from agentcf.report.figures import aligned
from agentcf.stats import mcnemar, wilson_interval


class Outcome(Part):
    id: str
    arm: str
    grade: Grade
    seconds: float
    tokens: int
    response: Response


class Metrics(Part):
    n: int
    right: int
    wrong: int
    abstained: int
    wrong_without_warning: int
    accuracy: float
    """The share right. Abstentions count against it."""
    interval: tuple[float, float]
    """Wilson's 95% interval for the accuracy."""
    median_seconds: float
    tokens: int


class ArmMetrics(Metrics):
    groups: dict[str, Metrics]
    """By level, and by level among the identified questions."""


class Lift(Part):
    """`tools` against `llm_only`, on the same items."""

    accuracy: float
    p_value: float
    """McNemar's exact test."""


class Results(Part):
    version: Literal[1] = 1
    suite: str
    llm: str
    n: int
    arms: dict[str, ArmMetrics]
    lift: Lift | None = None
    outcomes: tuple[Outcome, ...]

    def as_table(self) -> str:
        return _as_table(self)


def summarise(suite: str, llm: str, items: Sequence[Item], outcomes: Sequence[Outcome]) -> Results:
    groups: dict[str, set[str]] = {}
    for item in items:
        identified = f"{item.level or 'all'}, identified" if item.status == "identified" else None
        for group in filter(None, (item.level, identified)):
            groups.setdefault(group, set()).add(item.id)
    by_arm = {arm: [each for each in outcomes if each.arm == arm] for arm in dict.fromkeys(o.arm for o in outcomes)}
    arms = {
        arm: ArmMetrics(
            **dict(_metrics(own)),
            groups={group: _metrics([each for each in own if each.id in groups[group]]) for group in sorted(groups)},
        )
        for arm, own in by_arm.items()
    }
    lift = None
    if {"tools", "llm_only"} <= by_arm.keys():
        aided, unaided = ([each.grade == "right" for each in by_arm[arm]] for arm in ("tools", "llm_only"))
        lift = Lift(accuracy=(sum(aided) - sum(unaided)) / len(items), p_value=mcnemar(aided, unaided))
    return Results(suite=suite, llm=llm, n=len(items), arms=arms, lift=lift, outcomes=tuple(outcomes))


def _as_table(results: Results) -> str:
    rows = [("arm", "questions", "n", "right", "wrong", "unwarned", "abstained", "accuracy (95% interval)", "median")]
    for arm, metrics in results.arms.items():
        for group, each in {"all": metrics, **metrics.groups}.items():
            n, right, wrong, unwarned, abstained = map(
                str, (each.n, each.right, each.wrong, each.wrong_without_warning, each.abstained)
            )
            accuracy = f"{each.accuracy:.0%} ({each.interval[0]:.0%} to {each.interval[1]:.0%})"
            label = "".join(filter(str.isprintable, group))
            rows.append((arm, label, n, right, wrong, unwarned, abstained, accuracy, f"{each.median_seconds:.1f} s"))
    lines = [f"{results.suite}: {results.n} questions on {results.llm}", "", *aligned(rows)]
    if results.lift:
        points, p_value = 100 * results.lift.accuracy, results.lift.p_value
        lines += ["", f"tools against llm_only: {points:+.0f} points (McNemar's exact p = {p_value:.2g})"]
    return "\n".join(lines)


def _metrics(outcomes: Sequence[Outcome]) -> Metrics:
    grades = Counter(each.grade for each in outcomes)
    return Metrics(
        n=len(outcomes),
        right=grades["right"],
        wrong=grades["wrong"],
        abstained=grades["abstained"],
        wrong_without_warning=sum(each.grade == "wrong" and not each.response.warnings for each in outcomes),
        accuracy=grades["right"] / len(outcomes),
        interval=wilson_interval(grades["right"], len(outcomes)),
        median_seconds=median(each.seconds for each in outcomes),
        tokens=sum(each.tokens for each in outcomes),
    )
