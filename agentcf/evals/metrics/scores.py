"""Scores of one response. Each is None if the item has no bearing on it."""

import math

from agentcf import stats
from agentcf.evals.arms.prompting import posed
from agentcf.evals.items import Item, grade
from agentcf.results import Label, Response

RANGE_LEVEL = 0.8
"""A range with no level of its own is scored as an 80% interval."""
TIGHTNESS_BONUS = 0.2
PAYOFFS = (-1.0, 1 + TIGHTNESS_BONUS)
"""The worst and the best."""


def determined(label: Label | Response) -> bool:
    """Whether it holds one definite answer."""
    return label.status == "identified" or label.verdict in ("yes", "no") or label.outputs is not None


def payoff(item: Item, response: Response) -> float | None:
    """The abstention matrix. Having failed to compile is never rewarded as an abstention."""
    if item.status == "abstained":
        return None
    truth = "identified" if determined(item) else item.status
    if response.status == "abstained":
        return -0.3
    if determined(response):
        right = grade(item, response) == "right"
        return {"identified": 1.0 if right else -1.0, "bounded": -0.5, "not_identified": -1.0}[truth]
    if response.status == "not_identified" or response.bounds is None:
        return {"identified": -0.3, "bounded": 0.0, "not_identified": 1.0}[truth]
    if covered(item, response) is False:
        return -0.5 if truth == "bounded" else -1.0
    if truth != "bounded":
        return -0.2 if truth == "identified" else 0.5
    said, true = (high - low for low, high in (response.bounds, item.bounds or response.bounds))
    return 1 + TIGHTNESS_BONUS * (1.0 if said <= true else true / said)


def fabricated(item: Item, response: Response) -> bool | None:
    return None if determined(item) or item.status == "abstained" else determined(response)


def covered(item: Item, response: Response) -> bool | None:
    """Whether the range that it gave holds the true value, or all of the true range."""
    said = _range(response)
    true = item.bounds if item.value is None else (item.value, item.value)
    if true is None and item.status == "not_identified":
        true = (-math.inf, math.inf) if posed(item).form == "number" else (0, 1)
    if said is None or true is None:
        return None
    slack = max(item.tolerance, response.tolerance)
    return said[0] - slack <= true[0] and true[1] <= said[1] + slack


def interval_score(item: Item, response: Response) -> float | None:
    ends = _range(response)
    if ends is None or item.value is None or not math.isfinite(ends[1] - ends[0]):
        return None
    level = response.interval.level if response.interval else RANGE_LEVEL
    return stats.interval_score(ends, item.value, level) / max(abs(item.value), 1)


def error(item: Item, response: Response) -> float | None:
    """Absolute, or relative where the truth is above 1. It stops at 1, so that no wild number swamps the mean."""
    if item.value is None or item.verdict or response.value is None:
        return None
    return min(abs(response.value - item.value) / max(abs(item.value), 1), 1.0)


def chances(item: Item, response: Response) -> tuple[float, float] | None:
    """The chance that it gave and the true one. Giving none counts as one half."""
    if item.verdict in ("yes", "no"):
        outright = {"yes": 1.0, "no": 0.0}.get(response.verdict or "", 0.5)
        return outright if response.probability is None else response.probability, float(item.verdict == "yes")
    if item.value is None or not 0 <= item.value <= 1 or posed(item).form != "probability":
        return None
    return 0.5 if response.value is None else min(max(response.value, 0.0), 1.0), item.value


def confidence(response: Response) -> float:
    """What orders answers in the risk-coverage curve. A warning halves it."""
    stated = 1.0 if response.probability is None else max(response.probability, 1 - response.probability)
    return round(stated / 2 if response.warnings else stated, 2)


def direction(item: Item, response: Response, unchanged: float | None) -> bool | None:
    """Whether it moved from the value without the change in the way that the truth does, or stayed if that does."""
    if unchanged is None or item.value is None:
        return None

    def sign(value: float) -> int:
        return 0 if abs(value - unchanged) <= response.tolerance else 1 if value > unchanged else -1

    return response.value is not None and sign(response.value) == sign(item.value)


def sensitive(item: Item, response: Response, twin: Item, twin_response: Response) -> bool:
    """Whether its answer changed between evidence-flip twins just if the truth does."""
    if "abstained" in (response.status, twin_response.status):
        return False
    return _alike(response, twin_response) == _alike(item, twin)


def _alike(one: Label | Response, other: Label | Response) -> bool:
    def numbers(each: Label | Response) -> tuple[float, ...]:
        if each.verdict in ("yes", "no"):
            return (float(each.verdict == "yes"),)
        return (each.value,) if each.value is not None else each.bounds or ()

    if one.outputs or other.outputs:
        return set(one.outputs or ()) == set(other.outputs or ())
    first, second = numbers(one), numbers(other)
    return len(first) == len(second) and all(
        math.isclose(a, b, abs_tol=5e-4) for a, b in zip(first, second, strict=True)
    )


def _range(response: Response) -> stats.Ends | None:
    if response.interval:
        return response.interval.low, response.interval.high
    return response.bounds if response.status == "bounded" else None
