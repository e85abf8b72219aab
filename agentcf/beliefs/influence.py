"""Measured influence: rerun a decision without some beliefs, and see how often it comes out the same."""

import inspect
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue
from pydantic_core import PydanticSerializationError, to_json

from agentcf.beliefs.errors import BeliefError
from agentcf.beliefs.rules import SIGNALS
from agentcf.beliefs.shapley import Shapley, design
from agentcf.beliefs.values import Belief
from agentcf.quoting import quote
from agentcf.store.belief_tables import Status

Removal = Literal["withholding", "negating"]
Rerun = Callable[[NDArray[np.bool_]], ArrayLike]
"""Runs once for each row, which says what beliefs are left alone. It scores each run from 0 to 1 on every question."""

MOST_RERUNS = 100_000
CHECKS = 32
"""Repeats that must all agree before a decider counts as free of chance."""
MOST_SAMPLES = 50
_JITTER = 1e-3


@dataclass(frozen=True)
class Influence:
    games: list[Shapley]
    """One for each question that the runs were scored on."""
    repeats: float
    """The first question's score with every belief."""
    exact: bool
    samples: int
    reruns: int

    def details(self, game: int, ids: Sequence[str], by: Removal) -> dict[str, JsonValue]:
        return {
            "by": by,
            "exact": self.exact,
            "reruns": self.reruns,
            "samples": self.samples,
            "shapley": dict(zip(ids, self.games[game].values.tolist(), strict=True)),
            "noise": dict(zip(ids, self.games[game].noise.tolist(), strict=True)),
        }


def influence(count: int, rerun: Rerun, budget: int, samples: int | None, rng: np.random.Generator) -> Influence:
    """Each coalition is run `samples` times: by default once if repeats agree, and else as the budget allows."""
    if samples is not None and not (isinstance(samples, int) and samples >= 1):
        raise BeliefError(f"`samples` is the reruns of each set of beliefs, from 1 up. It is {samples!r}.")
    least = (count + 1) * (samples or 2)
    if not (isinstance(budget, int) and least <= budget <= MOST_RERUNS):
        raise BeliefError(f"For {count} beliefs, give a budget of {least:,} to {MOST_RERUNS:,} reruns, not {budget!r}.")
    plan = design(count, budget // (samples or 2), rng)
    size = len(plan.coalitions)

    def runs(start: int, end: int) -> NDArray[np.float64]:
        return np.asarray(rerun(plan.coalitions[np.arange(start, end) % size]), np.float64).reshape(end - start, -1)

    if samples:
        scores = runs(0, size * samples)
    else:
        samples = min(budget // size, MOST_SAMPLES)
        scores = runs(0, min(size + CHECKS, size * samples))
        if np.allclose(scores, scores[np.arange(len(scores)) % size], rtol=0, atol=_JITTER, equal_nan=True):
            samples = 1
        elif len(scores) < size * samples:
            scores = np.vstack([scores, runs(len(scores), size * samples)])
    worths = scores[: size * samples].reshape(samples, size, -1).T
    repeats = float(worths[0, plan.coalitions.sum(axis=1).argmax()].mean())
    return Influence([plan.estimate(each) for each in worths], repeats, plan.exact, samples, len(scores))


def check_removal(by: Removal) -> None:
    if by not in ("withholding", "negating"):
        raise BeliefError(f'`by` is "withholding" or "negating", not {by!r}.')


def offered(beliefs: Sequence[Belief], kept: Sequence[bool], by: Removal) -> list[Belief]:
    pairs = zip(beliefs, kept, strict=True)
    return [belief if keep else belief.opposite() for belief, keep in pairs if keep or by == "negating"]


def parts_of(action: JsonValue) -> list[str]:
    return list(action) if isinstance(action, dict) else []


def same_action(action: JsonValue, result: Any) -> list[float]:
    """The chance that a rerun's action is this one, and then the same for each of its parts, or NaN if unknown."""
    result = _settled(getattr(result, "probabilities", result))
    if isinstance(result, Mapping) and not isinstance(action, dict):
        return [sum(_chance(chance) for option, chance in result.items() if as_data(option) == action)]
    fractional, certain = isinstance(result, float | np.floating), type(result) is int and result in (0, 1)
    if (fractional and type(action) not in (int, float)) or (certain and not isinstance(action, int | float)):
        return [_chance(result), *(math.nan for _ in parts_of(action))]
    return matches(action, as_data(result))


def matches(action: JsonValue, taken: JsonValue) -> list[float]:
    own, other = (each if isinstance(each, dict) else {} for each in (action, taken))
    return [float(taken == action), *(float(part in other and other[part] == own[part]) for part in own)]


def same_outcome(status: Status, result: Any) -> list[float]:
    if isinstance(_settled(result), Real) and status != "neutral":
        return [_chance(result) if status == "success" else 1 - _chance(result)]
    return [float(as_status(result) == status)]


def as_status(outcome: Any) -> Status:
    if isinstance(outcome, bool | np.bool_):
        return "success" if outcome else "failure"
    status: Any = outcome.strip().lower() if isinstance(outcome, str) else None
    if status not in SIGNALS:
        raise BeliefError(f"{quote(str(outcome))} is not an outcome. Give success, failure or neutral, or a boolean.")
    return status  # type: ignore[no-any-return]


def as_data(value: Any) -> JsonValue:
    try:
        data: JsonValue = json.loads(to_json(value, fallback=lambda each: each.tolist()))
    except (PydanticSerializationError, AttributeError, ValueError):
        raise BeliefError(
            f"This {type(value).__name__} has no JSON form. Give text, numbers, lists or dicts."
        ) from None
    return data


def _settled(result: Any) -> Any:
    if inspect.iscoroutine(result):
        result.close()
        raise BeliefError("The function to rerun is async. Wrap it: lambda beliefs: asyncio.run(function(beliefs)).")
    return result


def _chance(value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise BeliefError(
            f"A rerun gave {quote(repr(value))} as a probability. Return the action, or numbers from 0 to 1."
        )
    return float(value)
