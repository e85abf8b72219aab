"""Comparisons of arms, policy values, threshold replays and sweeps as text."""

import json
from typing import Any

import numpy as np

from agentcf.experiments.comparison import Comparison
from agentcf.experiments.off_policy import PolicyValue
from agentcf.experiments.pairing import Difference
from agentcf.experiments.redecision import LoggedCase, Redecision
from agentcf.experiments.threshold import Sweep
from agentcf.language.answer import Answer
from agentcf.quoting import listed
from agentcf.report.figures import Line, columns, figure, items, sections, span, value

SHOWN_CASES = 10
_TIERS = {"gold": "the same items and seeds", "silver": "the same items", "bronze": "different items"}


def amount(answer: Answer, percent: bool = False) -> str:
    """A point or bounds, and any interval."""
    if answer.value is not None:
        text = figure(answer.value, percent)
    else:
        text = f"{span(answer.bounds or (0, 0), percent)}, {answer.status.replace('_', ' ')}"
    if interval := answer.interval:
        text += f"  ({100 * interval.level:g}% interval {span((interval.low, interval.high), percent)})"
    return text


def describe_comparison(result: Comparison) -> str:
    lead = [f"b - a = {amount(result.effect)}", f"Tier {result.tier}: {_TIERS[result.tier]}."]
    if result.p_value is not None:
        lead[-1] += f" By {'the ' * result.test[0].islower()}{result.test}, p = {result.p_value:.3g}."
    arms = [
        [side, arm.name, f"mean {figure(arm.mean)}", f"{arm.items:,} items, {arm.trials:,} trials"]
        for side, arm in (("a", result.a), ("b", result.b))
    ]
    moved = [
        [f"{word}: {len(ids):,}", listed(ids, 5)]
        for word, ids in (("higher", result.higher), ("lower", result.lower), ("unpaired", result.unpaired))
        if ids
    ]
    return sections(
        lead + columns(arms, 64),
        {
            "Warnings": items(result.warnings),
            "What changed": [_difference(each) for each in result.intervention],
            "Items under b": moved,
            "Was the change responsible?": _credit(result.necessity) if result.necessity else [],
        },
    )


def _difference(change: Difference) -> list[str]:
    old = "unset" if change.only_in == "b" else json.dumps(change.a, ensure_ascii=False)
    new = "unset" if change.only_in == "a" else json.dumps(change.b, ensure_ascii=False)
    return [change.setting, f"{old} -> {new}"]


def _credit(answer: Answer) -> list[Line]:
    lines = [f"Of b's successes, a would have failed {amount(answer, True)}."]
    lines += [f"Why no single number: {answer.reason}."] * bool(answer.reason)
    lines += [f"Assumed: {each}" for each in answer.assumptions]
    lines += [f"With {each.replacement}: {span(each.bounds, True)}." for each in answer.sensitivity if each.bounds]
    return items(lines)


def describe_policy(result: PolicyValue) -> str:
    answers = {"IPS": result.ips, "self-normalised": result.self_normalised, "doubly robust": result.doubly_robust}
    lead: list[Line] = [
        "The target policy's mean reward",
        *([name, amount(answer)] for name, answer in answers.items() if answer),
        f"The logging policy's was {figure(result.logged)}. Its {result.n:,} rows have an effective sample size of "
        f"{result.effective_sample_size:,.0f}, and the largest weight is {figure(result.largest_weight)}.",
    ]
    return sections(
        lead,
        {"Warnings": items(result.warnings), "Assumptions": items(result.ips.assumptions)},
    )


def describe_redecision(result: Redecision, change: str) -> str:
    lead: list[Line] = [
        f"{change} fixes {len(result.fixed):,} and breaks {len(result.broken):,} of {result.n:,} cases.",
        ["right before", amount(result.before, True)],
        ["right after", amount(result.after, True)],
        ["change", amount(result.change, True)],
    ]
    if result.change.reason:
        lead.append(f"Why no single number: {result.change.reason}.")
    return sections(
        lead,
        {
            "Warnings": items(result.warnings),
            "Fixed": _cases(result.fixed),
            "Broken": _cases(result.broken),
            f"Undecided: {len(result.undecided):,}, decided differently with an unknown outcome": _cases(
                result.undecided
            ),
            f"Ties: {len(result.ties):,}, neither right nor wrong, and not counted": _cases(result.ties),
            "Assumptions": items(result.change.assumptions),
        },
    )


def _cases(cases: list[LoggedCase]) -> list[str]:
    rows = [
        [
            f"row {case.row}",
            *([] if cases[0].id is None else [str(case.id)]),
            *(
                f"{name} {'missing' if cell is None else value(cell)}"
                for name, cell in (("score", case.score), ("outcome", case.outcome))
            ),
        ]
        for case in cases[:SHOWN_CASES]
    ]
    rest = len(cases) - SHOWN_CASES
    return columns(rows) + [f"  and {rest:,} more, which --json lists"] * (rest > 0)


def sweep_summary(sweep: Sweep, old: float, steps: int) -> dict[str, Any]:
    """Evenly spaced points of a sweep, with the old threshold and the best."""
    even = np.linspace(0, len(sweep.thresholds) - 1, steps).round().astype(int)
    places = np.union1d(even, np.searchsorted(sweep.thresholds, [old, sweep.best]))
    series = {"threshold": sweep.thresholds, "fixed": sweep.fixed, "broken": sweep.broken, "undecided": sweep.undecided}
    return {
        "n": sweep.n,
        "tried": len(sweep.thresholds),
        "best": sweep.best,
        "points": [{name: each[at].item() for name, each in series.items()} for at in places],
        "warnings": list(sweep.warnings),
    }


def describe_sweep(summary: dict[str, Any], old: float) -> str:
    rows = [["threshold", "fixed", "broken", "undecided", "net", ""]]
    previous = -np.inf
    for point in summary["points"]:
        at, net, unknown = point["threshold"], point["fixed"] - point["broken"], point["undecided"]
        rows.append(
            [
                # The last threshold is a hair above the top score, and would round to it.
                f"over {at:.6g}" if f"{at:.15g}" == f"{previous:.15g}" else f"{at:.6g}",
                *(f"{point[name]:,}" for name in ("fixed", "broken", "undecided")),
                f"{net - unknown:+,} to {net + unknown:+,}" if unknown else f"{net:+,}",
                ", ".join(["used"] * (at == old) + ["best"] * (at == summary["best"])),
            ]
        )
        previous = at
    lead = [
        f"Of {summary['tried']:,} thresholds, {summary['best']!r} has the greatest sure gain on these cases.",
        "It was picked in hindsight, so expect less on new ones.",
        *columns(rows),
    ]
    return sections(lead, {"Warnings": items(summary["warnings"])})
