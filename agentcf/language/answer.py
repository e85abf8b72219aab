"""The one `Answer` that every route returns, and its parts."""

import math
from typing import Annotated, Any, Literal, cast

from pydantic import (
    BeforeValidator,
    Field,
    InstanceOf,
    PlainSerializer,
    computed_field,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from agentcf.language.expression import Value
from agentcf.language.model import Model, parse
from agentcf.language.record import Part
from agentcf.notebook import ShownAsHtml

Status = Literal["identified", "bounded", "not_identified", "abstained"]
Verdict = Literal["yes", "no", "unknown"]
Route = Literal["replay", "experiment", "model", "llm", "abstain"]
"""The ways to an answer, most reliable first."""


def _null_as_infinity(ends: Any) -> Any:
    if isinstance(ends, list | tuple) and len(ends) == 2:
        return (-math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1])
    return ends


def _infinity_as_null(ends: tuple[float, float]) -> list[float | None]:
    return [end if math.isfinite(end) else None for end in ends]


Bounds = Annotated[
    tuple[float, float], BeforeValidator(_null_as_infinity), PlainSerializer(_infinity_as_null, when_used="json")
]


class Interval(Part):
    """Uncertainty from sampling or from finite data. Unlike bounds, it shrinks as they grow."""

    low: float
    high: float
    level: float = 0.95
    kind: Literal["confidence", "predictive"] = "confidence"


class Estimand(Part):
    """The query as a formula in quantities that can be measured."""

    text: str
    latex: str


class Learned(Part):
    """What the evidence says about one source of noise, or one input, in this case."""

    variable: str
    noise: str
    """The distribution call as written, or `input`."""
    value: Value | None = None
    """The value whose probability is given. If None, `prior` and `posterior` are means."""
    prior: float | None
    posterior: float
    sd: float | None = None
    """Of the posterior, beside a mean. 0 means that the evidence pins it."""


class Reading(Part):
    """One compiled line, with the sentence it came from. An assumed line has none."""

    line: str
    sentence: str | None = None


class Sensitivity(Part):
    """What the answer becomes when one assumed line is replaced."""

    assumption: str
    replacement: str
    value: float | None = None
    bounds: Bounds | None = None
    verdict: Verdict | None = None


class NextExperiment(Part):
    """The cheapest step that would settle an undetermined answer, or else narrow it most."""

    kind: Literal["measurement", "experiment", "none"]
    description: str
    cost: float | None = None
    width: float | None = None
    """About how wide the range would be afterwards. 0 means that it becomes a point. It is the widest that is left on
    three random models that meet the facts.
    """
    assumption: str | None = None
    """An assumption that would do without new data. It is equal effects (the Wald ratio), monotonicity, or no hidden
    cause.
    """
    value: float | None = None
    """The answer under the assumption, if that is a point."""
    bounds: Bounds | None = None


class PassedOver(Part):
    """A more reliable route, and why it did not give the answer."""

    route: Route
    reason: str


class Identification(Part):
    """What the graph alone says about a query: whether observing its variables would determine it, and how."""

    identified: bool
    estimand: Estimand | None = None
    """None for a quantile, or past 400 factors. In its text, `z=any` means that every value of `z` gives the same."""
    reason: str | None = None
    """The structure that blocks identification."""
    back_door: tuple[tuple[str, ...], ...] = ()
    """Some minimal sets to adjust for. An empty set means that no adjustment is needed."""
    front_door: tuple[str, ...] | None = None
    """A set of mediators."""
    instruments: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Each instrument, with the variables to condition on."""


class Cause(Part):
    """A minimal actual cause under the modified Halpern-Pearl definition."""

    variables: dict[str, Value]
    """Each variable of the cause, with its actual value."""
    alternative: dict[str, Value]
    """Values of those variables under which the effect fails."""
    witness: dict[str, Value]
    """The variables that must be held at their actual values for it to fail."""
    but_for: bool
    """Whether changing one variable alone is enough."""
    responsibility: float
    """1 / (size of the cause + size of its smallest witness)."""
    normality: float | None = None
    """The prior probability of the rarest of the actual values. Abnormal causes come first."""
    probability: float | None = 1.0
    """The chance that this is a cause, given the evidence. None if it rests on an input with no prior."""
    exact: bool = True
    """False if the open cases were too many, and were sampled."""


class Causes(Part):
    kind: Literal["causes"] = "causes"
    causes: tuple[Cause, ...]


class CauseRole(Part):
    """The chances of each role that one event had in an effect. They sum to 1."""

    kind: Literal["cause_role"] = "cause_role"
    but_for: float
    part_of_cause: float
    """Part of an actual cause, though not a but-for cause."""
    neither: float
    responsibility: float
    """The expected degree of responsibility."""


class Distribution(Part):
    """A target's distribution: probabilities if it takes few values, and quantiles if it is numeric."""

    kind: Literal["distribution"] = "distribution"
    probabilities: tuple[tuple[Value, float], ...] = ()
    """For up to 50 values."""
    quantiles: tuple[tuple[float, float], ...] = ()
    """Pairs of level and value."""
    mean: float | None = None
    sd: float | None = None
    possible: tuple[Value, ...] = ()
    """Every value that can occur, if they are few and known exactly. Inputs with no prior leave only these."""


class Explanation(Part):
    """One joint setting of the noise that accounts for the evidence."""

    noise: dict[str, Value]
    probability: float | None = None


class Abduction(Part):
    kind: Literal["abduction"] = "abduction"
    posterior: tuple[Learned, ...]
    explanations: tuple[Explanation, ...] = ()
    """The five most probable. A sampled abduction has none."""


class Impact(Part):
    """What removing a variable's influence does to one variable downstream."""

    variable: str
    distance: int
    paths_lost: float
    """The share of the variable's paths from the roots that ran through the removed one."""
    value: Value | None = None
    """The value whose probability is given. If None, `before` and `after` are means."""
    before: float | None = None
    after: float | None = None


class Knockout(Part):
    kind: Literal["knockout"] = "knockout"
    variable: str
    impacts: tuple[Impact, ...]


class Option(Part):
    """One intervention, and how far it moves the outcome."""

    variable: str
    value: Value
    status: Status
    effect: float | None = None
    bounds: Bounds | None = None
    cost: float = 1.0
    score: float | None = None
    """The effect that is certain, in the wanted direction, per unit of cost."""


class Ranking(Part):
    kind: Literal["ranking"] = "ranking"
    options: tuple[Option, ...]


Result = Annotated[Causes | CauseRole | Distribution | Abduction | Knockout | Ranking, Field(discriminator="kind")]


class Details:
    """The parts of an answer that can cost more than the answer itself. Each is worked out when first read."""

    model: Model | None = None
    asked: Any = None
    """The engine's problem and query, from which the worlds are drawn. Like `model`, neither saved nor compared."""

    def __init__(self, **parts: Any) -> None:
        self._parts = parts

    def __getitem__(self, part: str) -> Any:
        if callable(found := self._parts.get(part, _Shown.model_fields[part].default)):
            found = self._parts[part] = found()
        return found

    def _all(self) -> dict[str, Any]:
        return {part: self[part] for part in _Shown.model_fields}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Details) and self._all() == other._all()

    def __hash__(self) -> int:
        return 0

    def __getstate__(self) -> dict[str, Any]:
        return {"_parts": self._all()}


class _Shown(Part):
    estimand: Estimand | None = None
    missing: tuple[str, ...] = ()
    next_experiment: NextExperiment | None = None
    abduction: tuple[Learned, ...] = ()
    interventional: float | None = None
    paths: tuple[tuple[str, ...], ...] = ()


class Answer(Part, ShownAsHtml):
    """A point, an estimate, bounds or an abstention, with its method and assumptions.

    Its last six attributes can cost more than the answer, so each is worked out when it is first read or serialised.
    They share what is left of the time limit, or a quarter of it, and one that outlasts that stays empty.
    """

    version: Literal[1] = 1
    status: Status
    """`identified`: every model that agrees with the lines gives one value. `bounded`: a range narrower than the
    trivial one. `not_identified`: only the trivial range. `abstained`: nothing was evaluated.
    """
    value: float | None = None
    """The number if identified. Never a midpoint or a guess."""
    bounds: Bounds | None = None
    """The range that the model allows, if not a point. An infinite end is null in JSON."""
    sharp: bool | None = None
    """Whether the bounds are proved the tightest."""
    verdict: Verdict | None = None
    """`yes` or `no` only if the whole range, or the whole interval of an estimate, agrees."""
    rung: Literal[1, 2, 3] | None = None
    """1 with no intervention, 2 if each term lives in one intervened world, and otherwise 3."""
    exact: bool = True
    """False when sampled or estimated. `interval` then gives the uncertainty."""
    interval: Interval | None = None
    effective_sample_size: float | None = None
    method: str | None = None
    """How it was computed."""
    reason: str | None = None
    """Why no query was evaluated, or the structure that blocks identification."""
    result: Result | None = None
    """What is not a number: causes, a ranking, a distribution."""
    assumptions: tuple[str, ...] = ()
    """The `assume` lines and the couplings that it rests on."""
    assumption_laden: bool = False
    """Whether the answer rests on guesses: lines marked `assume`, or a model that a `Router` had an LLM write."""
    sensitivity: tuple[Sensitivity, ...] = ()
    """The assumed lines whose variation changes the answer. A variation halves or doubles a number, moves a chance
    halfway to 0 or 1, swaps `and` with `or`, drops a cause or a prior, lets a rule slip 10% of the time, or adds a
    hidden cause. Up to 20 lines get up to 12 each.
    """
    warnings: tuple[str, ...] = ()
    model: str | None = None
    """The compiled model, for a question asked in English."""
    query: str | None = None
    """The compiled query."""
    paraphrase: str | None = None
    """The query in plain English."""
    unit: str | None = None
    """Of the value, as the question writes it."""
    readings: tuple[Reading, ...] = ()
    """Each compiled line, with its sentence."""
    others: tuple["Answer", ...] = ()
    """The answers to the message's further questions."""
    llm: str | None = None
    """The `provider:model` that compiled the question."""
    route: Route | None = None
    """Set by the router. `llm` means that a language model wrote the causal model. It is `abstain` whenever the status
    is `abstained` or `not_identified`.
    """
    passed_over: tuple[PassedOver, ...] = ()
    baseline: float | None = None
    """What the value would be if the change had no effect. For a query in the notation, only if it is logged."""
    claim: str | None = None
    """The id under which the ledger holds this answer. If the store cannot be written it is None, and there is a
    warning.
    """
    details: SkipJsonSchema[InstanceOf[Details]] = Field(default_factory=Details, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _gather_details(cls, given: Any) -> Any:
        if isinstance(given, dict) and not _Shown.model_fields.keys().isdisjoint(given):
            return {**given, "details": Details(**dict(_Shown.model_validate(given)))}
        return given

    def causal_model(self) -> Model | None:
        """The model that the engine answered on. Only a stored answer has to read it back from its text."""
        return self.details.model or (parse(self.model) if self.model else None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def estimand(self) -> Estimand | None:
        """The query in observed quantities, if the graph identifies it and mechanisms do not give it."""
        return cast(Estimand | None, self.details["estimand"])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def missing(self) -> tuple[str, ...]:
        """The numbers that would give a point."""
        return cast(tuple[str, ...], self.details["missing"])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next_experiment(self) -> NextExperiment | None:
        """What would settle an undetermined answer."""
        return cast(NextExperiment | None, self.details["next_experiment"])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def abduction(self) -> tuple[Learned, ...]:
        """What the evidence changed most about this case's noise."""
        return cast(tuple[Learned, ...], self.details["abduction"])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interventional(self) -> float | None:
        """The same change without looking at this case."""
        return cast(float | None, self.details["interventional"])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """The causal paths that can have carried the effect, shortest first."""
        return cast(tuple[tuple[str, ...], ...], self.details["paths"])
