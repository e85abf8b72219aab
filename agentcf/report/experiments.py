"""A comparison of arms and a policy's value, as a person reads them."""

import json

from agentcf.experiments.comparison import Comparison
from agentcf.experiments.off_policy import PolicyValue
from agentcf.experiments.pairing import Difference
from agentcf.language.answer import Answer
from agentcf.report.figures import columns, figure, printable, span
from agentcf.tables.names import listed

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


def sections(lead: list[str], rest: dict[str, list[str]]) -> str:
    blocks = [lead, *([title, *lines] for title, lines in rest.items() if lines)]
    return printable("\n\n".join("\n".join(block) for block in blocks))


def describe_comparison(result: Comparison) -> str:
    lead = [f"b - a = {amount(result.effect)}", f"Tier {result.tier}: {_TIERS[result.tier]}."]
    if result.p_value is not None:
        lead[-1] += f" By {'the ' * result.test[0].islower()}{result.test}, p = {result.p_value:.3g}."
    arms = [
        [side, arm.name.replace("\n", " "), f"mean {figure(arm.mean)}", f"{arm.items:,} items, {arm.trials:,} trials"]
        for side, arm in (("a", result.a), ("b", result.b))
    ]
    moved = [
        [f"{word}: {len(items):,}", listed(items, 5)]
        for word, items in (("higher", result.higher), ("lower", result.lower), ("unpaired", result.unpaired))
        if items
    ]
    return sections(
        lead + columns(arms, 64),
        {
            "Warnings": [f"  {each}" for each in result.warnings],
            "What changed": columns([_difference(each) for each in result.intervention]),
            "Items under b": columns(moved),
            "Was the change responsible?": _credit(result.necessity) if result.necessity else [],
        },
    )


def _difference(change: Difference) -> list[str]:
    old = "unset" if change.only_in == "b" else json.dumps(change.a, ensure_ascii=False)
    new = "unset" if change.only_in == "a" else json.dumps(change.b, ensure_ascii=False)
    return [change.setting, f"{old} -> {new}"]


def _credit(answer: Answer) -> list[str]:
    lines = [f"Of b's successes, a would have failed {amount(answer, True)}."]
    lines += [f"Why no single number: {answer.reason}."] * bool(answer.reason)
    lines += [f"Assumed: {each}" for each in answer.assumptions]
    lines += [f"With {each.replacement}: {span(each.bounds, True)}." for each in answer.sensitivity if each.bounds]
    return [f"  {line}" for line in lines]


def describe_policy(result: PolicyValue) -> str:
    answers = {"IPS": result.ips, "self-normalised": result.self_normalised, "doubly robust": result.doubly_robust}
    lead = [
        "The target policy's mean reward",
        *columns([[name, amount(answer)] for name, answer in answers.items() if answer]),
        f"The logging policy's was {figure(result.logged)}. Its {result.n:,} rows have an effective sample size of "
        f"{result.effective_sample_size:,.0f}, and the largest weight is {figure(result.largest_weight)}.",
    ]
    return sections(
        lead,
        {
            "Warnings": [f"  {each}" for each in result.warnings],
            "Assumptions": [f"  {each}" for each in result.ips.assumptions],
        },
    )
