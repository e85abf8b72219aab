"""Results, as text."""

from collections.abc import Iterator

from agentcf.evals.results import ArmMetrics, Lift, Metrics, Results, Share
from agentcf.report.figures import aligned, printable
from agentcf.stats import Ends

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


def results_table(results: Results) -> str:
    lines = [f"{results.suite}: {results.n} questions on {results.llm}"]
    if results.arms:
        lines += ["", *aligned(list(_accuracy_rows(results))), "", *aligned(_metric_rows(results.arms))]
    lifts = results.lifts or ({"tools": results.lift} if results.lift else {})
    if lifts:
        lines += ["", *(f"{arm} against llm_only: {_lift(lift)}" for arm, lift in lifts.items())]
    if results.findings:
        lines += ["", *(f"{each.arm}: {each.text}" if each.arm else each.text for each in results.findings)]
    if results.stopped:
        lines += ["", results.stopped]
    return printable("\n".join(lines))


def with_interval(value: float, interval: Ends | None, spec: str = ".0%") -> str:
    return f"{value:{spec}}" + (f" ({interval[0]:{spec}} to {interval[1]:{spec}})" if interval else "")


def _accuracy_rows(results: Results) -> Iterator[tuple[str, ...]]:
    yield ("arm", "questions", "n", "right", "wrong", "unwarned", "abstained", "accuracy (95% interval)", "median")
    for arm, metrics in results.arms.items():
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
