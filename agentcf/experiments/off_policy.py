"""What mean reward another policy would have had, from a log that holds each action's propensity."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError, QueryError
from agentcf.estimates import check_level, estimated, ranged
from agentcf.experiments import estimators
from agentcf.experiments.cells import Label, insist, label, labels, measures, read_log, required_labels, rows_of
from agentcf.experiments.estimators import Numbers
from agentcf.experiments.policies import Options, Policy, impossible, spread
from agentcf.language.answer import Answer
from agentcf.language.record import Part
from agentcf.quoting import listed
from agentcf.stats import Ends, normal_quantile, wilson_interval
from agentcf.tables import Table, read_table
from agentcf.tables.names import loose

ASSUMPTIONS = (
    "Each propensity is the true chance with which the logged action was drawn.",
    "One row's action does not affect another row's context or reward.",
)
RECORDED = ("probabilities", "episode")
"""Columns of recorded choices that are used if the log has them."""
FEW_ROWS, LOW_SHARE = 30, 0.1
"""Overlap is poor below this effective sample size, or this share of the rows."""


class PolicyValue(Part):
    version: Literal[1] = 1
    n: int
    logged: float
    """The mean reward of the policy that made the log."""
    ips: Answer
    """Inverse propensity weighting."""
    self_normalised: Answer
    """That, divided by the mean weight: steadier, and slightly biased."""
    doubly_robust: Answer | None
    """None if the target is a column, which says nothing of the actions not taken."""
    effective_sample_size: float
    largest_weight: float
    unsupported: float
    """The share of the target's choices on which the log is silent. Above 0, the answers are bounds. An action is not
    covered if the row's `probabilities` give it no chance or, without that column, if it was never logged.
    """
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Weighted:
    weights: Numbers
    unsupported: float = 0.0
    silent: tuple[Label, ...] = ()
    predictions: tuple[Numbers, Numbers] | None = None


def evaluate_policy(
    log: object,
    target: Policy | str,
    *,
    action: str = "action",
    reward: str = "reward",
    propensity: str = "propensity",
    context: Sequence[str] = (),
    predict: Callable[[dict[str, Any], Any], float] | None = None,
    reward_range: Ends | None = None,
    level: float = 0.95,
) -> PolicyValue:
    """Estimate the mean reward of `target` by inverse propensity weighting, self-normalised and doubly robust.

    `target` is a dict of actions' probabilities; a function from a row to such a dict or to one action; or the name
    of a column with the target's probability of the logged action. The doubly robust estimate predicts rewards with
    `predict(row, action)`, or else from mean rewards by action and by the `context` columns.

    Those means are cross-fitted in five folds, and weights are never clipped. Intervals are normal ones. If rewards are
    0 or 1, or have a `reward_range`, they are widened to hold Wilson's, since rare rewards make them too narrow. It
    warns if the effective sample size is under 30 or a tenth of the rows, if the weights do not average 1, or if rows
    share an `episode`. Rows times the target's actions may not exceed 50 million.
    """
    check_level(level)
    if not (isinstance(target, str | Mapping) or callable(target)):
        raise QueryError("The target must be a dict of actions' probabilities, a function or a column's name.")
    context = [context] if isinstance(context, str) else context
    wanted = [action, reward, propensity, *RECORDED, *context, *([target] if isinstance(target, str) else [])]
    whole = read_log(log, None if callable(target) or predict else wanted)
    table = read_table(whole, wanted)
    rewards, chances = measures(table, reward), table.numbers(propensity)
    insist(table, reward, np.abs(rewards) < 1e100, "every row needs a finite reward: dropping rows biases the estimate")
    insist(table, propensity, (chances >= 1e-12) & (chances <= 1), "a propensity lies between 1e-12 and 1")
    if table.rows < 2:
        raise DataError(f"{table.name} has one row, which is too few for an estimate. Log more decisions.")
    hidden = {loose(name) for name in (action, reward, propensity)}

    def rows() -> Iterator[dict[str, Any]]:
        # Records keep their own nested values, which a table would turn into text.
        given = log if isinstance(log, list | tuple) else rows_of(whole)
        return ({key: cell for key, cell in row.items() if loose(str(key)) not in hidden} for row in given)

    if isinstance(target, str):
        wished = table.numbers(target)
        insist(table, target, (wished >= 0) & (wished <= 1), "a probability lies between 0 and 1")
        weighted = _Weighted(wished / chances)
    else:
        taken = required_labels(table, action)
        places = {name: at for at, name in enumerate(dict.fromkeys(taken))}
        options = spread(target, rows(), table.rows, list(places))
        codes = np.array([places[name] for name in taken])
        if predict:
            predictions = _predicted(predict, list(rows()), options)
        else:
            predictions = estimators.cross_fitted(codes, _cells(table, context), rewards, options.actions, options.rows)
        weighted = _weigh(table, options, codes, chances, predictions)
    span = _reward_range(table, reward, rewards, reward_range)
    return _estimate(weighted, rewards, span, level, _shared_episodes(table))


def _shared_episodes(table: Table) -> tuple[str, ...]:
    episodes = table.columns.get("episode")
    if episodes is None or len(episodes.labels.values) == (episodes.codes >= 0).sum():
        return ()
    return (
        "Some episodes hold several choices. The estimate is for changing one of them and leaving the others as "
        "logged, and its interval may be too narrow.",
    )


def _cells(table: Table, context: Sequence[str]) -> NDArray[np.int64]:
    cells = np.zeros(table.rows, np.int64)
    for column in (table.column(name).labels for name in context):
        cells = np.unique(cells * (len(column.values) + 1) + column.codes + 1, return_inverse=True)[1]
    return cells


def _predicted(predict: Callable[[dict[str, Any], Any], float], rows: list[Any], options: Options) -> Numbers:
    pairs = zip(options.rows.tolist(), options.actions.tolist(), strict=True)
    predictions = np.array([predict(rows[row], options.names[action]) for row, action in pairs], np.float64)
    if not np.isfinite(predictions).all():
        row = options.rows[np.argmin(np.isfinite(predictions))] + 1
        raise QueryError(f"On data row {row}, `predict` gave no finite number. Return the expected reward.")
    return predictions


def _weigh(table: Table, options: Options, codes: Any, propensities: Numbers, predictions: Numbers) -> _Weighted:
    if "probabilities" in table.columns:
        silent = impossible(options, labels(table, "probabilities"), table.name)
    else:
        silent = options.actions > codes.max()
    taken = options.actions == codes[options.rows]
    silent &= ~taken

    def by_row(values: Any) -> Numbers:
        return np.asarray(np.bincount(options.rows, values, table.rows), np.float64)

    return _Weighted(
        weights=by_row(options.chances * taken) / propensities,
        unsupported=1.0 if silent.all() else float(options.chances @ silent / table.rows),
        silent=tuple(options.names[at] for at in np.unique(options.actions[silent])),
        predictions=(by_row(predictions * taken), by_row(predictions * options.chances * ~silent)),
    )


def _reward_range(table: Table, name: str, rewards: Numbers, given: Ends | None) -> Ends:
    if given is None:
        return (0.0, 1.0) if np.isin(rewards, (0, 1)).all() else (-math.inf, math.inf)
    if not given[0] < given[1]:
        raise QueryError(f"The rewards' range is {given[0]} to {given[1]}. Give the lowest, then a higher highest.")
    insist(table, name, (rewards >= given[0]) & (rewards <= given[1]), f"rewards lie from {given[0]} to {given[1]}")
    return given


def _estimate(found: _Weighted, rewards: Numbers, span: Ends, level: float, notes: tuple[str, ...]) -> PolicyValue:
    weights, gap = found.weights, found.unsupported
    size = estimators.effective_size(weights)
    warnings = _overlap(found, size) + notes
    shared: dict[str, Any] = {"rung": 2, "assumptions": ASSUMPTIONS, "effective_sample_size": size}
    # Where the log is silent, the reward may be anything in its range.
    below, above = (gap * end if gap else 0.0 for end in span)
    least, most = ((1 - gap) * end if gap < 1 else 0.0 for end in span)

    def answer(method: str, estimate: Callable[[], tuple[float, float]], scale: float = 1.0) -> Answer:
        if not size:
            return ranged(*span, span, reason="the log never took an action that the target takes", **shared)
        value, error = (scale * each for each in estimate())
        value = min(max(value, least), most)
        low, high = value - normal_quantile(level) * error, value + normal_quantile(level) * error
        if math.isfinite(most - least):
            # Rare rewards miss the heavy rows, and the standard error then shrinks just when it should not.
            shares = wilson_interval((value - least) / (most - least) * size, size, level)
            floor, ceiling = (least + share * (most - least) for share in shares)
            low, high = max(min(low, floor), least), min(max(high, ceiling), most)
        ends = (low + below, high + above) if low < high and math.isfinite(below + above) else None
        return estimated(
            value + below,
            value + above,
            span,
            method=method,
            reason="the target takes actions that the log does not cover",
            warnings=warnings,
            ends=ends,
            level=level,
            **shared,
        )

    predictions = found.predictions
    return PolicyValue(
        n=len(rewards),
        logged=float(rewards.mean()),
        ips=answer("inverse propensity weighting", lambda: estimators.inverse_propensity(weights, rewards)),
        self_normalised=answer(
            "self-normalised inverse propensity weighting",
            lambda: estimators.self_normalised(weights, rewards),
            1 - gap,
        ),
        doubly_robust=predictions
        and answer("doubly robust estimation", lambda: estimators.doubly_robust(weights, rewards, *predictions)),
        effective_sample_size=size,
        largest_weight=float(weights.max()),
        unsupported=gap,
        warnings=warnings,
    )


def _overlap(found: _Weighted, size: float) -> tuple[str, ...]:
    n, warnings = len(found.weights), []
    if found.unsupported:
        warnings.append(
            f"No overlap for {found.unsupported:.1%} of the target's choices: the log does not cover "
            f"{listed([str(label(name)) for name in found.silent])} there. Let the logging policy try them."
        )
    if size < max(FEW_ROWS, LOW_SHARE * n):
        warnings.append(
            f"Poor overlap: the {n:,} rows are worth about {size:,.0f}. The estimate rests on few of them, "
            "and its interval may be too narrow."
        )
    mean, error = estimators.inverse_propensity(found.weights, np.ones(n))
    if size and abs(mean - (1 - found.unsupported)) > max(4 * error, 0.02):
        warnings.append(
            f"The weights average {mean:.3g}, not {1 - found.unsupported:.3g}. The propensities are wrong, "
            "or in some rows the logging policy never takes the target's actions."
        )
    return tuple(warnings)
