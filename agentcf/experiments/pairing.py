"""Match two arms' trials, and grade how much of the world they shared."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import JsonValue

from agentcf.errors import DataError
from agentcf.experiments.arms import Arm, Trial
from agentcf.language.record import Part
from agentcf.quoting import quote

Tier = Literal["gold", "silver", "bronze"]


class Difference(Part):
    """One setting that the arms do not share. A nested one has a dotted name."""

    setting: str
    a: JsonValue
    b: JsonValue
    only_in: Literal["a", "b"] | None = None


@dataclass(frozen=True)
class Pairing:
    tier: Tier
    a: dict[str, list[float]]
    """Each item's outcomes. Unless bronze, both arms list the same items; if gold, the same seeds in one order."""
    b: dict[str, list[float]]
    unpaired: tuple[str, ...]


def pair(a: Arm, b: Arm) -> Pairing:
    first, second = _by_item(a), _by_item(b)
    shared = [item for item in first if item in second and _same_content(first[item] + second[item])]
    # A few items in common would throw most of the evidence away.
    if 2 * len(shared) < min(len(first), len(second)):
        return Pairing("bronze", _outcomes(first), _outcomes(second), ())
    kept = set(shared)
    unpaired = tuple(dict.fromkeys(trial.item for trial in a.trials + b.trials if trial.item not in kept))
    twins = {item: _twins(first[item], second[item]) for item in shared}
    if all(twins.values()):
        left, right = ({item: [twin[side] for twin in each] for item, each in twins.items()} for side in (0, 1))
        return Pairing("gold", _outcomes(left), _outcomes(right), unpaired)
    left, right = ({item: arm[item] for item in shared} for arm in (first, second))
    return Pairing("silver", _outcomes(left), _outcomes(right), unpaired)


def config_diff(a: Mapping[str, Any], b: Mapping[str, Any], prefix: str = "") -> Iterator[Difference]:
    for key in dict.fromkeys([*a, *b]):
        old, new = a.get(key), b.get(key)
        if key not in a or key not in b:
            yield Difference(setting=prefix + key, a=old, b=new, only_in="a" if key in a else "b")
        elif isinstance(old, dict) and isinstance(new, dict):
            yield from config_diff(old, new, f"{prefix}{key}.")
        elif old != new or isinstance(old, bool) != isinstance(new, bool):
            yield Difference(setting=prefix + key, a=old, b=new)


def flattened(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under the dotted names that `config_diff` gives them."""
    found: dict[str, Any] = {}
    for key, value in config.items():
        found |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {f"{prefix}{key}": value}
    return found


def _by_item(arm: Arm) -> dict[str, list[Trial]]:
    found: dict[str, list[Trial]] = {}
    for trial in arm.trials:
        if trial.outcome is not None:
            found.setdefault(trial.item, []).append(trial)
    if not found:
        raise DataError(f"The arm {quote(arm.name)} has no trial with an outcome. Check the outcome's column or task.")
    return found


def _same_content(trials: list[Trial]) -> bool:
    return len({trial.content for trial in trials} - {None}) <= 1


def _twins(first: list[Trial], second: list[Trial]) -> list[tuple[Trial, Trial]]:
    """One item's trials matched by seed, or none unless all of them match."""
    left, right = ({trial.seed: trial for trial in trials} for trials in (first, second))
    if None in left or left.keys() != right.keys() or not len(first) == len(second) == len(left):
        return []
    return [(left[seed], right[seed]) for seed in left]


def _outcomes(trials: dict[str, list[Trial]]) -> dict[str, list[float]]:
    return {item: [each.outcome for each in some if each.outcome is not None] for item, some in trials.items()}
