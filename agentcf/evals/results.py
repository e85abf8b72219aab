"""What a run of items gives. Version 1 only ever gains optional fields."""

from typing import Literal

from pydantic import Field

from agentcf.evals.intervals import Share
from agentcf.evals.items import Grade, Label, Response
from agentcf.language.record import Part
from agentcf.stats import Ends

__all__ = ["ArmMetrics", "Bin", "Finding", "Lift", "Metrics", "Outcome", "Results", "Share"]


class Outcome(Part):
    id: str
    arm: str
    grade: Grade
    seconds: float
    tokens: int
    response: Response
    question: str | None = None
    truth: Label | None = None
    problem: str | None = None
    rung: int | None = None
    style: str | None = None
    calls: int | None = None
    """To the language model."""
    exchanges: tuple[str, ...] = ()
    """The keys of those calls' events in the trace."""
    published_grade: Grade | None = None
    model_right: bool | None = None
    """Whether the model that it compiled behaves as the true one does."""
    path_overlap: float | None = None
    payoff: float | None = None


class Metrics(Part):
    n: int
    right: int
    wrong: int
    abstained: int
    wrong_without_warning: int
    accuracy: float
    """The share right. Abstentions count against it."""
    interval: tuple[float, float]
    """Wilson's 95% interval for the accuracy, clustered by problem."""
    median_seconds: float
    tokens: int


class Bin(Part):
    """Answers that gave about the same chance."""

    confidence: float
    accuracy: float
    """The mean of their true chances."""
    n: int


class ArmMetrics(Metrics):
    """A metric is None where no item bears on it."""

    groups: dict[str, Metrics]
    """By level, rung and label, and by level and rung among the identified questions."""
    rungs: dict[str, Metrics] = Field(default_factory=dict)
    """On determined items."""
    rung_gap: Share | None = None
    published: Metrics | None = None
    """Graded on the publisher's labels."""
    styles: dict[str, Metrics] = Field(default_factory=dict)
    """On the items on which the styles competed."""
    style: str | None = None
    direction: Share | None = None
    error: Share | None = None
    interval_score: Share | None = None
    coverage: Share | None = None
    brier: Share | None = None
    log_score: Share | None = None
    calibration_error: float | None = None
    reliability: tuple[Bin, ...] = ()
    path_overlap: Share | None = None
    axioms: dict[str, Share] = Field(default_factory=dict)
    payoff: Share | None = None
    fabrication: Share | None = None
    risk_coverage: tuple[tuple[float, float], ...] = ()
    """Pairs of the share answered and the share of those that were wrong, the surest answers first."""
    model_right: Share | None = None
    without_model: Share | None = None
    """The items that needed no call to the language model."""
    used_tools: Share | None = None


class Lift(Part):
    """An arm against `llm_only`, on the items that both ran."""

    accuracy: float
    p_value: float
    """McNemar's exact test, with one vote for each problem."""
    n: int | None = None
    interval: Ends | None = None


class Finding(Part):
    """A figure that is particular to one suite."""

    name: str
    value: float | None
    text: str
    interval: Ends | None = None
    passed: bool | None = None
    arm: str | None = None


class Results(Part):
    version: Literal[1] = 1
    suite: str
    llm: str
    n: int
    arms: dict[str, ArmMetrics]
    lift: Lift | None = None
    """That of `tools`."""
    lifts: dict[str, Lift] = Field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    seed: int | None = None
    settings: dict[str, int] = Field(default_factory=dict)
    trace: str | None = None
    stopped: str | None = None
    """Why the run ended before its last item."""
    outcomes: tuple[Outcome, ...]

    def as_table(self) -> str:
        from agentcf.evals.display import results_table

        return results_table(self)
