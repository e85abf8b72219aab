"""An arm of an experiment: one configuration's results, item by item."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, FiniteFloat, JsonValue

from agentcf.errors import DataError
from agentcf.experiments.cells import Label, binary_outcomes, labels, measures, read_log, required_labels, values
from agentcf.language.record import Part
from agentcf.quoting import quote


class Trial(Part):
    item: str
    outcome: FiniteFloat | None
    """None if the trial gave no result."""
    seed: int | str | None = None
    """None unless a seed fixed all of the trial's randomness."""
    content: str | None = None
    """A digest of the item, so that one that was edited is not paired with its old self."""


class Arm(Part):
    version: Literal[1] = 1
    name: str
    config: dict[str, JsonValue] = Field(default_factory=dict)
    trials: tuple[Trial, ...]
    """Each may be given as a dict with `item`, `outcome` and `seed`."""
    repeatable: bool | None = None
    """Whether the trials that were run again with their seeds came out the same. None if none was."""


def read_arms(
    table: object,
    arm: str | None,
    item: str,
    outcome: str,
    *,
    seed: str | None = None,
    config: Sequence[str] = (),
    positive: Label | None = None,
) -> dict[str, Arm]:
    """The arms in a table with one trial a row, by name. With no `arm` column, the table is one arm.

    `config` names columns that hold each arm's settings. An item may have several rows in an arm.
    `positive` names the outcome that is a success, if the outcomes are neither numbers nor known grades.
    """
    config = [config] if isinstance(config, str) else config
    rows = read_log(table, [arm, item, outcome, seed, *config])
    if arm:
        required_labels(rows, arm)
    names = rows.column(arm).texts() if arm else [rows.name] * rows.rows
    items = required_labels(rows, item)
    outcomes = measures(rows, outcome) if positive is None else binary_outcomes(rows, outcome, positive)
    seeds = labels(rows, seed) if seed else [None] * rows.rows
    columns = {name: rows.column(name) for name in config}
    settings = {name: values(column.labels if column.has_versions else column) for name, column in columns.items()}
    trials: dict[str, list[Trial]] = {}
    configs: dict[str, dict[str, JsonValue]] = {}
    seen: dict[tuple[str, str, object], int] = {}
    for at, name in enumerate(names):
        drawn = seeds[at]
        trial = Trial(
            item=str(items[at]),
            outcome=None if np.isnan(outcomes[at]) else outcomes[at],
            seed=str(drawn) if isinstance(drawn, float) else drawn,
        )
        if drawn is not None and (first := seen.setdefault((name, trial.item, drawn), at)) != at:
            raise DataError(
                f"{rows.name}: data rows {first + 1} and {at + 1} have the same arm, item and seed. "
                "Delete one, or leave the seed out if it does not fix the result."
            )
        trials.setdefault(name, []).append(trial)
        for key, cells in settings.items():
            if configs.setdefault(name, {}).setdefault(key, cells[at]) != cells[at]:
                raise DataError(
                    f"{rows.name}, data row {at + 1}: {quote(key)} changes within the arm {quote(name)}. "
                    "A setting has one value an arm: split the arm, or leave that column out."
                )
    return {name: Arm(name=name, config=configs.get(name, {}), trials=tuple(each)) for name, each in trials.items()}
