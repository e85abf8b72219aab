"""Replay logged cases under another scorer or aggregation rule, given as a function."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from agentcf.errors import QueryError
from agentcf.experiments.cells import TIE, Label, binary_outcomes, label, read_log, rows_of, values
from agentcf.experiments.redecision import Log, Mask, Redecision, redecide
from agentcf.quoting import listed, quote
from agentcf.tables import Table, read_table
from agentcf.tables.grades import read_grades
from agentcf.tables.names import locate

Rule = Callable[[dict[str, Any]], object]


def replay_rule(
    table: object,
    old: Rule,
    new: Rule,
    outcome: str,
    *,
    id: str | None = None,
    positive: Label | None = None,
    feedback: bool = False,
) -> Redecision:
    """Which cases would have turned right, and which wrong, under the rule `new`.

    A rule takes a row, less its outcome, and predicts the outcome: as True or False, or as one of its values.
    None leaves the row out.
    """
    whole = _with_versions(read_log(table, None), outcome)
    cases = read_table(whole, [outcome, id] if id else [outcome])
    cases.column(outcome)
    names = list(whole.columns)
    hidden = names[locate(whole.name, names, [outcome])[outcome]]
    before, after = (_predictions(rule, which, whole, hidden) for rule, which in ((old, "old"), (new, "new")))
    truths: list[Any]
    made = [each for each in before + after if each is not None]
    binary = (
        positive is not None
        or all(isinstance(each, bool) for each in made)
        or (all(each in (0, 1) for each in made) and _is_binary(cases, outcome))
    )
    if binary:
        outcomes = binary_outcomes(cases, outcome, positive)
        truths, tied, missing = outcomes.tolist(), outcomes == TIE, np.isnan(outcomes)
        before, after = ([_as_bit(each, positive) for each in side] for side in (before, after))
    else:
        truths, tied, missing = (
            values(cases.column(outcome)),
            np.zeros(cases.rows, bool),
            cases.column(outcome).codes < 0,
        )
        before, after = ([None if each is None else label(each) for each in side] for side in (before, after))
        _check_comparable(before, truths, "old", outcome)
        _check_comparable(after, truths, "new", outcome)
    scored = np.array([one is not None and other is not None for one, other in zip(before, after, strict=True)])
    log = Log(cases, outcome, None, id, scored, tied, missing)
    log.check()
    changed = ~_equal(before, after)
    return redecide(log, _equal(before, truths), _equal(after, truths), changed, changed & feedback, feedback, binary)


def _with_versions(table: Table, outcome: str) -> Table:
    """If the outcomes tell `3.1` from `3.10`, they are text, and so is any column that holds only such labels."""
    truths = read_table(table, [outcome]).column(outcome)
    if not truths.has_versions:
        return table
    alike = {name: each for name, each in table.columns.items() if {*each.values} <= {*truths.values}}
    return replace(table, columns=table.columns | {name: each.labels for name, each in alike.items()})


def _predictions(rule: Rule, which: str, table: Table, outcome: str) -> list[Any]:
    predictions = []
    for number, row in enumerate(rows_of(table, [outcome]), 1):
        try:
            found = rule(row)
        except Exception as error:
            raise QueryError(
                f"{table.name}, data row {number}: the {which} rule raised {error!r}. It is given the columns "
                f"{listed(list(row))}, with None for an empty cell, and never the outcome."
            ) from error
        predictions.append(found.item() if isinstance(found, np.generic) else found)
    return predictions


def _is_binary(table: Table, outcome: str) -> bool:
    grades = read_grades(str(value) for value in table.column(outcome).values.tolist())
    return set(grades) <= {0, TIE, 1}


def _as_bit(prediction: Any, positive: Label | None) -> int | None:
    if prediction is None:
        return None
    if positive is None or isinstance(prediction, bool):
        return int(prediction)
    return int(str(label(prediction)).lower() == str(label(positive)).lower())


def _check_comparable(predictions: list[Any], truths: list[Any], which: str, outcome: str) -> None:
    """A rule that returns a score would be wrong on every row, and look like a result."""
    made, possible = set(predictions) - {None}, set(truths) - {None}
    scores = possible <= {0, TIE, 1} and any(isinstance(each, float) for each in made - possible)
    other_kind = {isinstance(each, str) for each in made}.isdisjoint(isinstance(each, str) for each in possible)
    if made and possible and (other_kind or scores):
        example = next(each for each in predictions if each is not None and each not in possible)
        raise QueryError(
            f"The {which} rule gives {quote(str(example))}, which is nothing like the values of {quote(outcome)}. "
            "Return a prediction of the outcome, such as `score(row) >= 0.5`."
        )


def _equal(first: list[Any], second: list[Any]) -> Mask:
    return np.array([one == other for one, other in zip(first, second, strict=True)], bool)
