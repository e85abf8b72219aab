"""The one schema of eval results, which suites write and the report and the pass table read.

Version 1 only ever gains optional fields. A suite subclasses `Results` for the fields that are its own.
"""

from collections.abc import Mapping
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from agentcf.language.answer import Bounds, Interval, Status, Verdict
from agentcf.language.expression import Value
from agentcf.language.record import Part
from agentcf.stats import Ends

Grade = Literal["right", "wrong", "abstained"]
Paths = tuple[tuple[str, ...], ...]
FinitePair = tuple[FiniteFloat, FiniteFloat]


class Label(Part):
    status: Status
    value: FiniteFloat | None = None
    bounds: Bounds | None = None
    verdict: Verdict | None = None
    outputs: tuple[Value, ...] | None = None
    """Every value that is possible, where the question asks for that set."""


class Response(Part):
    """What an arm said. It has no `bounds` if it only said that the answer is not determined."""

    status: Status
    value: float | None = None
    bounds: Bounds | None = None
    verdict: Verdict | None = None
    tolerance: float = 5e-4
    warnings: tuple[str, ...] = ()
    reason: str | None = None
    model: str | None = None
    query: str | None = None
    outputs: tuple[Value, ...] | None = None
    probability: float | None = None
    """The chance that the arm gave to "yes"."""
    interval: Interval | None = None
    paths: Paths | None = None
    loose: bool = False
    """Its bounds do not claim to be the tightest, so they need only hold the true ones."""
    tool_calls: tuple[str, ...] | None = None
    """The tools that it called, if it was offered any."""
    failed: bool = False
    """It gave no answer because something broke, and not by choice."""


class Attempt(Part):
    """One arm's response to one item, graded."""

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


class CaseAnswers(Part):
    """What every arm answered to one labelled case."""

    id: str
    label: str
    answers: dict[str, str]


class Share(Part):
    """A mean over `n` items."""

    value: float
    n: int
    interval: Ends | None = None


class Lift(Part):
    """An arm's accuracy less the baseline's, on the items that both ran."""

    accuracy: FiniteFloat
    p_value: float | None = None
    """McNemar's exact test, with one vote for each problem."""
    n: int | None = None
    interval: FinitePair | None = None


class Gain(Part):
    """An arm's mean of some metric less the baseline's, on the same seeds."""

    value: float | None
    interval: FinitePair | None = None


class Figure(Part):
    """A measurement that is particular to one suite."""

    name: str
    value: float | None = None
    text: str
    interval: Ends | None = None
    passed: bool | None = None
    arm: str | None = None


class Accuracy(Part):
    """The share right, where a suite has one. Its other metrics are kept as they come."""

    model_config = ConfigDict(extra="allow")

    n: int | None = None
    accuracy: FiniteFloat | None = None
    interval: FinitePair | None = None
    """At 95%."""


class Arm(Accuracy):
    groups: Mapping[str, Accuracy] = Field(default_factory=dict)
    risk_coverage: tuple[FinitePair, ...] = ()
    """Pairs of the share answered and the share of those that were wrong, the surest answers first."""


Measured = TypeVar("Measured", bound=BaseModel)


class Results(Part, Generic[Measured]):
    # `Results[X]` has no source, and pydantic would search every loaded module for it.
    model_config = ConfigDict(use_attribute_docstrings=False)

    version: Literal[1] = 1
    suite: str
    llm: str | None = None
    simulation: bool = False
    n: int
    arms: dict[str, Measured]
    baseline: str | None = None
    """What `lifts` are over, if that is not `llm_only`."""
    lift: Lift | dict[str, dict[str, Gain]] | None = None
    """That of `tools`; or, in a suite with no accuracy, each arm's gain in each metric."""
    lifts: dict[str, Lift] = Field(default_factory=dict)
    findings: tuple[Figure, ...] = ()
    verdict: str | None = None
    seed: int | None = None
    settings: Mapping[str, int | str] = Field(default_factory=dict)
    trace: str | None = None
    stopped: str | None = None
    """Why the run ended before its last item."""
    outcomes: tuple[Attempt | CaseAnswers, ...] = ()


class Saved(Results[Arm]):
    """Any suite's results, read back whole: the fields that are the suite's own are kept as JSON."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _gather_lifts(cls, saved: Any) -> Any:
        """The first files had only the lift of `tools`, and `evolve` keeps each arm's among its metrics."""
        match saved:
            case {"suite": "evolve", "arms": dict(arms)}:
                lifts = {
                    name: {
                        "accuracy": arm["change"],
                        "interval": arm.get("change_interval"),
                        "p_value": arm.get("p_value"),
                    }
                    for name, arm in arms.items()
                    if name != "zero_shot" and isinstance(arm, dict) and "change" in arm
                }
                return {**saved, "baseline": "the drafts", "lifts": lifts}
            case {"lift": {"accuracy": _} as lift} if not saved.get("lifts"):
                return {**saved, "lifts": {"tools": lift}}
        return saved
