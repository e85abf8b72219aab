"""A target policy, however it was given, as probabilities over each logged row's actions."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError, QueryError
from agentcf.experiments.cells import Label, label
from agentcf.quoting import quote
from agentcf.tables.numerals import read_numeral

Policy = Mapping[Any, float] | Callable[[dict[str, Any]], Any]
MAX_OPTIONS = 50_000_000


@dataclass(frozen=True, eq=False)
class Options:
    """Every pair of a row and an action that the target might take there."""

    names: list[Label]
    rows: NDArray[np.int64]
    actions: NDArray[np.int64]
    """Indexes into `names`, which begins with the logged actions."""
    chances: NDArray[np.float64]


def spread(target: Policy, rows: Iterable[dict[str, Any]], count: int, logged: list[Label]) -> Options:
    places = {str(name): at for at, name in enumerate(logged)}
    names = list(logged)

    # The action 9.9 in code is `9.90` in a file, and "3.0" is 3. Two texts are one action only if spelt alike.
    numbers = {read_numeral(str(name), "."): at for at, name in enumerate(logged)}

    def place(action: Label) -> int:
        if str(action) not in places and (number := read_numeral(str(action), ".")) is not None:
            alike = numbers.get(number)
            if alike is not None and not (isinstance(action, str) and isinstance(logged[alike], str)):
                return alike
        if (at := places.setdefault(str(action), len(names))) == len(names):
            names.append(action)
        return at

    if isinstance(target, Mapping):
        fixed = _distribution(target, "The target policy")
        _check_size(count * len(fixed))
        codes = np.array([place(action) for action in fixed], np.int64)
        chances = np.array(list(fixed.values()))
        return Options(names, np.repeat(np.arange(count), len(fixed)), np.tile(codes, count), np.tile(chances, count))
    found: list[tuple[int, int, float]] = []
    for at, row in enumerate(rows):
        try:
            chosen = target(row)
        except Exception as error:
            raise QueryError(
                f"On data row {at + 1}, the target policy raised {error!r}. It is given the row as a dict, "
                "less the action, reward and propensity."
            ) from error
        chances_here = _distribution(chosen, f"On data row {at + 1}, the target policy")
        found += [(at, place(action), chance) for action, chance in chances_here.items()]
        _check_size(len(found))
    at_rows, actions, weights = zip(*found, strict=True)
    return Options(names, np.array(at_rows), np.array(actions), np.array(weights))


def impossible(options: Options, offered: list[Any], table: str) -> NDArray[np.bool_]:
    """Which options the logging policy gave no chance, from its recorded probabilities for each row."""
    possible = {text: _possible(text, table) for text in set(offered)}
    names = list(map(str, options.names))
    pairs = zip(options.rows.tolist(), options.actions.tolist(), strict=True)
    return np.array([names[action] not in possible[offered[row]] for row, action in pairs], bool)


def _possible(text: Any, table: str) -> set[str]:
    try:
        return {str(label(action)) for action, chance in json.loads(text).items() if chance and chance > 0}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise DataError(
            f"{table}: column `probabilities` has {quote(str(text))}, but must map each action to its chance under "
            "the logging policy. Correct it, or rename the column."
        ) from None


def _distribution(chosen: Any, whose: str) -> dict[Label, float]:
    if isinstance(chosen, str | Real | np.bool_):
        return {label(chosen): 1.0}
    valid = isinstance(chosen, Mapping) and all(isinstance(each, Real) and not each < 0 for each in chosen.values())
    if not (valid and abs(math.fsum(chosen.values()) - 1) < 1e-6):
        raise QueryError(
            f"{whose} gives {quote(repr(chosen))}. Give one action, or a dict of actions' probabilities that sum to 1."
        )
    return {label(action): float(chance) for action, chance in chosen.items() if chance > 0}


def _check_size(options: int) -> None:
    if options > MAX_OPTIONS:
        raise QueryError(
            f"Rows times actions is past the limit of {MAX_OPTIONS:,}. Sample the log, or give the target as a column."
        )
