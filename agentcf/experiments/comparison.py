"""Compare two arms, as far as their tier allows."""

from statistics import fmean
from typing import TYPE_CHECKING, Literal

from agentcf.estimates import check_level, difference_of, mean_change
from agentcf.experiments.arms import Arm
from agentcf.experiments.credit import necessity
from agentcf.experiments.pairing import Difference, Pairing, Tier, config_diff, pair
from agentcf.language.answer import Answer
from agentcf.language.record import Part
from agentcf.stats import contrast_of_means, sign_test

if TYPE_CHECKING:
    from agentcf.store import Store


class Summary(Part):
    name: str
    items: int
    trials: int
    mean: float
    """Of the items' own means, so that an item counts once however often it was run."""


class Comparison(Part):
    version: Literal[1] = 1
    tier: Tier
    """gold: the same items and seeds. silver: the same items. bronze: different items."""
    intervention: tuple[Difference, ...]
    """What really differs between the configs, whatever the arms are called."""
    a: Summary
    b: Summary
    effect: Answer
    """b's mean less a's."""
    test: str
    p_value: float | None
    higher: tuple[str, ...]
    """The items on which b's outcome is higher than a's."""
    lower: tuple[str, ...]
    unpaired: tuple[str, ...]
    """The items left out, because only one arm has an outcome for them or their content differs."""
    necessity: Answer | None
    """If outcomes are 0 or 1: among b's successes, the share in which a would have failed."""
    warnings: tuple[str, ...]
    pipeline: str | None = None
    metric: str | None = None
    """What the outcomes measure. By default the pipeline's success, or score."""


def compare(
    a: Arm,
    b: Arm,
    *,
    level: float = 0.95,
    store: "Store | None" = None,
    name: str | None = None,
    pipeline: str | None = None,
    metric: str | None = None,
) -> Comparison:
    """The effect of going from a to b. With a `store`, both arms and the result are kept there under `name`.

    `pipeline` and `metric` say what was run and what was measured, for the router and the self-model.

    For outcomes of 0 or 1, the paired interval is Bonett and Price's, with McNemar's exact test, or the sign test if
    items were run more than once. Unpaired, it is Newcombe's. Other numbers get Student's or Welch's interval and
    t-test.
    """
    check_level(level)
    pairing = pair(a, b)
    first, second = ({item: fmean(each) for item, each in arm.items()} for arm in (pairing.a, pairing.b))
    binary = {each for arm in (pairing.a, pairing.b) for some in arm.values() for each in some} <= {0, 1}
    paired = pairing.tier != "bronze"
    changes = {item: second[item] - first[item] for item in first} if paired else {}
    summaries = [
        Summary(name=arm.name, items=len(means), trials=sum(map(len, trials.values())), mean=fmean(means.values()))
        for arm, means, trials in ((a, first, pairing.a), (b, second, pairing.b))
    ]
    if paired:
        once = all(each.items == each.trials for each in summaries)
        effect, p_value, test, method = _paired(list(changes.values()), binary, once, level)
    else:
        effect, p_value, test, method = _unpaired(list(first.values()), list(second.values()), binary, level)
    intervention = tuple(config_diff(a.config, b.config))
    warnings = _warnings(a, b, pairing, intervention) + effect.warnings
    comparison = Comparison(
        tier=pairing.tier,
        intervention=intervention,
        a=summaries[0],
        b=summaries[1],
        effect=effect.model_copy(update={"rung": 2 if paired else 1, "method": method, "warnings": warnings}),
        test=test,
        p_value=p_value,
        higher=tuple(item for item, change in changes.items() if change > 0),
        lower=tuple(item for item, change in changes.items() if change < 0),
        unpaired=pairing.unpaired,
        necessity=necessity(pairing, level) if binary else None,
        warnings=warnings,
        pipeline=pipeline,
        metric=metric,
    )
    if store is not None:
        parts = {"a": a, "b": b, "comparison": comparison}
        store.add_experiment(
            {"name": name or f"{a.name} to {b.name}"[:250], "tier": pairing.tier}
            | {key: part.model_dump(mode="json") for key, part in parts.items()}
        )
    return comparison


def _paired(changes: list[float], binary: bool, once: bool, level: float) -> tuple[Answer, float | None, str, str]:
    effect = mean_change(changes, binary, level)
    if not binary:
        p_value = contrast_of_means([changes], [1])[2]
        return effect, p_value, "paired t-test", "mean change over the items, with Student's interval"
    p_value = sign_test(sum(each > 0 for each in changes), sum(each < 0 for each in changes))
    test = "McNemar's exact test" if once else "sign test over the items"
    return effect, p_value, test, "mean change over the items, with Bonett and Price's interval"


def _unpaired(a: list[float], b: list[float], binary: bool, level: float) -> tuple[Answer, float | None, str, str]:
    method = f"difference of means, with {'Newcombe' if binary else 'Welch'}'s interval"
    return difference_of(b, a, binary, level), contrast_of_means([a, b], [-1, 1])[2], "Welch's t-test", method


def _warnings(a: Arm, b: Arm, pairing: Pairing, intervention: tuple[Difference, ...]) -> tuple[str, ...]:
    found = []
    if pairing.tier == "bronze":
        found.append("The arms ran on different items. The gap is an effect only if chance assigned the items.")
    if False in (a.repeatable, b.repeatable):
        found.append("A trial came out otherwise when it was run again with its seed, so the seeds pair nothing.")
    if pairing.unpaired:
        found.append(f"Items left out for want of a partner: {len(pairing.unpaired):,}. The result is for the rest.")
    lost = [sum(trial.outcome is None for trial in arm.trials) for arm in (a, b)]
    if any(lost):
        found.append(
            f"Trials with no outcome are left out: {lost[0]:,} in a and {lost[1]:,} in b. "
            "If they are failures, score them as such, or the comparison is biased."
        )
    if len(intervention) > 1:
        found.append(f"{len(intervention)} settings changed together, so the effect belongs to no single one.")
    return tuple(found)
