"""The results of the suites that grade answers to items, and their table."""

from collections.abc import Iterator

from pydantic import ConfigDict, Field

from agentcf.language.record import Part
from agentcf.quoting import printable
from agentcf.report.figures import aligned, with_interval
from agentcf.results import Accuracy, Arm, Attempt, Lift, Results, Share

SHARES = {
    "rung_gap": ("rung gap (2 less 3)", "+.0%"),
    "direction": ("direction of the effect", ".0%"),
    "error": ("error of numbers", ".3f"),
    "brier": ("Brier score", ".3f"),
    "log_score": ("log score", ".3f"),
    "coverage": ("ranges that hold the truth", ".0%"),
    "interval_score": ("interval score", ".3f"),
    "payoff": ("abstention payoff", "+.2f"),
    "fabrication": ("fabrication", ".0%"),
    "path_overlap": ("path overlap", ".0%"),
    "model_right": ("compiled model right", ".0%"),
    "without_model": ("no model call needed", ".0%"),
    "used_tools": ("called a tool", ".0%"),
}


class Metrics(Accuracy):
    model_config = ConfigDict(extra="ignore")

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


class ArmMetrics(Metrics, Arm):
    """A metric is None where no item bears on it."""

    groups: dict[str, Metrics]
    """By level, rung and label, and by level and rung among the identified questions."""
    rungs: dict[str, Metrics] = Field(default_factory=dict)
    """On determined items."""
    rung_gap: Share | None = None
    """The accuracy on rung 2 less that on rung 3."""
    published: Metrics | None = None
    """Graded on the publisher's labels."""
    styles: dict[str, Metrics] = Field(default_factory=dict)
    """On the items on which the styles competed."""
    style: str | None = None
    direction: Share | None = None
    """The share of answers on the true side of the query's value without its intervention."""
    error: Share | None = None
    """The mean absolute error: relative where the truth is above 1, and at most 1."""
    interval_score: Share | None = None
    """Winkler's. Bounds are scored as 80% intervals."""
    coverage: Share | None = None
    """Of the ranges given, the share that hold the truth."""
    brier: Share | None = None
    """Of the chance given, against the true chance. No answer counts as 0.5."""
    log_score: Share | None = None
    calibration_error: float | None = None
    reliability: tuple[Bin, ...] = ()
    path_overlap: Share | None = None
    """The Jaccard overlap of the causal paths cited with the oracle's."""
    axioms: dict[str, Share] = Field(default_factory=dict)
    """The share of probes that hold. `evidence_sensitivity` is the share of twins whose answers differ just if the
    truths do.
    """
    payoff: Share | None = None
    fabrication: Share | None = None
    """The share of undetermined items that were given a point or a verdict."""
    model_right: Share | None = None
    """The share of compiled models that behave as the true one does, whatever their names. One with over 16 variables,
    or with text values, is not judged.
    """
    without_model: Share | None = None
    """The items that needed no call to the language model."""
    used_tools: Share | None = None
    """The items for which `agent` called a tool."""


class GradedResults(Results[ArmMetrics]):
    outcomes: tuple[Attempt, ...]

    def as_table(self) -> str:
        lines = [f"{self.suite}: {self.n} questions on {self.llm}"]
        if self.arms:
            lines += ["", *aligned(list(_accuracy_rows(self.arms))), "", *aligned(_metric_rows(self.arms))]
        if self.lifts:
            lines += ["", *(f"{arm} against llm_only: {_lift(lift)}" for arm, lift in self.lifts.items())]
        if self.findings:
            lines += ["", *(f"{each.arm}: {each.text}" if each.arm else each.text for each in self.findings)]
        if self.stopped:
            lines += ["", self.stopped]
        return printable("\n".join(lines))


def _accuracy_rows(arms: dict[str, ArmMetrics]) -> Iterator[tuple[str, ...]]:
    yield ("arm", "questions", "n", "right", "wrong", "unwarned", "abstained", "accuracy (95% interval)", "median")
    for arm, metrics in arms.items():
        groups: dict[str, Metrics] = {"all": metrics}
        if metrics.published:
            groups["all, by the published labels"] = metrics.published
        for style, own in metrics.styles.items():
            groups[style.replace("_", " ") + " (chosen)" * (style == metrics.style)] = own
        # The ceiling's breakdown says nothing while it is perfect.
        if arm != "gold_model" or metrics.right < metrics.n:
            groups |= metrics.groups
        for group, each in groups.items():
            if group.endswith(", identified") and groups.get(group.removesuffix(", identified")) == each:
                continue
            counts = map(str, (each.n, each.right, each.wrong, each.wrong_without_warning, each.abstained))
            label = "".join(filter(str.isprintable, group))
            yield (arm, label, *counts, with_interval(each.accuracy, each.interval), f"{each.median_seconds:.1f} s")


def _metric_rows(arms: dict[str, ArmMetrics]) -> list[tuple[str, ...]]:
    def cell(own: Share | None, spec: str) -> str:
        return f"{with_interval(own.value, own.interval, spec)} of {own.n}" if own else "-"

    each = arms.values()
    rows = [(label, *(cell(getattr(arm, name), spec) for arm in each)) for name, (label, spec) in SHARES.items()]
    for axiom in dict.fromkeys(name for arm in each for name in arm.axioms):
        rows.append((f"axiom: {axiom.replace('_', ' ')}", *(cell(arm.axioms.get(axiom), ".0%") for arm in each)))
    errors = ("-" if arm.calibration_error is None else f"{arm.calibration_error:.3f}" for arm in each)
    rows += [("calibration error", *errors), ("tokens", *(f"{arm.tokens:,}" for arm in each))]
    return [("", *arms), *(row for row in rows if set(row[1:]) != {"-"})]


def _lift(lift: Lift) -> str:
    ends = ""
    if lift.interval:
        ends = f"{100 * lift.interval[0]:+.0f} to {100 * lift.interval[1]:+.0f} on {lift.n} items; "
    return f"{100 * lift.accuracy:+.0f} points ({ends}McNemar's exact p = {lift.p_value:.2g})"
