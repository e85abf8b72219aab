"""Matches a user's table to a model's variables, and turns its rows into a sample and into facts."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from agentcf.engine.errors import Inapplicable
from agentcf.engine.graph import valued_graph
from agentcf.engine.identification.coarsening import grid
from agentcf.engine.identification.domains import Domains
from agentcf.engine.identification.facts import NumericFact, estimate, factorisation, probability
from agentcf.engine.identification.sample import Regime, Sample
from agentcf.errors import DataError
from agentcf.language.arithmetic import Array
from agentcf.language.expression import Value, plain
from agentcf.language.model import checked
from agentcf.language.statements import Domain
from agentcf.language.structure import Structure
from agentcf.quoting import did_you_mean, quote
from agentcf.tables import Table
from agentcf.tables.grades import has_grades, read_grades
from agentcf.tables.numerals import MISSING, is_numeral

DO_COLUMN = "do"
MAX_NUMERIC_VALUES = 20
MAX_TEXT_VALUES = 200
MAX_FACTS = 1500
_TRUTH = {"true", "yes", "y", "t", "false", "no", "n", "f"}


def columns_wanted(structure: Structure) -> list[str]:
    return list(dict.fromkeys([*(name for name, v in structure.variables.items() if not v.latent), DO_COLUMN]))


def _numbers(table: Table, name: str) -> Array:
    column = table.columns[name]
    if column.is_text and has_grades(column.values) and None not in (grades := read_grades(column.values)):
        numbers: Array = np.array([*grades, np.nan])[column.codes]
        return numbers
    return table.numbers(name)


def _holds_text(table: Table, name: str) -> bool:
    """A column of numbers with a stray word in it is not text: reading it as numbers names the stray."""
    column = table.columns[name]
    if not column.is_text:
        return len(column.values) <= MAX_NUMERIC_VALUES and column.has_versions
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.values))
    words = [text.lower() for text in column.values.tolist()]
    numeric = [word in _TRUTH or word in MISSING or is_numeral(word) for word in words]
    return bool(counts[numeric].sum() < 0.9 * counts.sum())


def with_values_from(structure: Structure, table: Table) -> Structure:
    """A variable that has only structure takes its values from its column, where those are not 0 and 1."""
    declared = {}
    for name, variable in structure.variables.items():
        if name not in table.columns or variable.definition or (variable.declared and variable.values):
            continue
        values: tuple[Value, ...] | None
        if _holds_text(table, name) and not variable.declared:
            values = tuple(text for text in table.columns[name].labels.values.tolist() if text.lower() not in MISSING)
            _check_texts(table, name, values)
        else:
            numbers = _numbers(table, name)
            distinct = np.unique(numbers[~np.isnan(numbers)])
            values = tuple(map(plain, distinct)) if len(distinct) <= MAX_NUMERIC_VALUES else None
            if variable.declared and not valued_graph(structure).children[name]:
                continue
        if values is None or not set(values) <= {0, 1} or variable.declared:
            declared[name] = Domain(name, values or None)
    if not declared:
        return structure
    kept = [(line, s) for line, s in structure.lines if not (isinstance(s, Domain) and s.variable in declared)]
    return checked(
        [*kept, *((structure.variables[name].line, line) for name, line in declared.items())], structure.source
    )


def _spelling(text: str) -> str:
    """What is left of a value without the differences that people do not mean."""
    return "".join(filter(str.isprintable, unicodedata.normalize("NFKC", text))).casefold().removesuffix(".")


def _check_texts(table: Table, name: str, values: tuple[Value, ...]) -> None:
    if len(values) > MAX_TEXT_VALUES:
        raise DataError(
            f"{table.name}: column `{name}` has {len(values):,} values; the limit is {MAX_TEXT_VALUES}. Group them."
        )
    spelt: dict[str, Value] = {}
    for value in values:
        if (other := spelt.setdefault(_spelling(str(value)), value)) != value:
            raise DataError(
                f"{table.name}: column `{name}` has both {quote(str(other))} and {quote(str(value))}. "
                f"Spell it one way, or declare the values: `{name} in {{...}}`."
            )


def _places(table: Table, name: str, values: Sequence[Value]) -> Array:
    """The place of each row's value in the list, or -1 if it is missing."""
    column = table.columns[name]
    if isinstance(values[0], str):
        seen, codes = column.labels.values.tolist(), column.labels.codes
        lookup = dict.fromkeys(MISSING, -1) | {_spelling(str(v)): at for at, v in enumerate(values)}
        lookup = {f"{text}.0": at for text, at in lookup.items()} | lookup  # As pandas writes whole numbers.
        places = [values.index(text) if text in values else lookup.get(_spelling(text)) for text in seen]
    else:
        distinct, inverse = np.unique(_numbers(table, name), return_inverse=True)
        codes = inverse.astype(np.int32)
        seen = [str(plain(number)) if number == number else "" for number in distinct[: len(values) + 2].tolist()]
        places = [
            -1 if n != n else values.index(n) if n in values else None for n in distinct[: len(values) + 2].tolist()
        ]
    if None in places:
        stray = places.index(None)
        options = did_you_mean(seen[stray], map(str, values), "Correct the cell, or declare that value too.")
        raise DataError(
            f"{table.name}, data row {int(np.argmax(codes == stray)) + 1}: `{name}` is {quote(seen[stray])}, "
            f"but the model gives it the values {quote(', '.join(map(str, values)), 200)}. {options}"
        )
    found: Array = np.array([*places, -1])[codes]
    return found


def _regimes(structure: Structure, table: Table, randomized: Sequence[str]) -> tuple[list[Regime], Array]:
    marks: list[str] = []
    codes = np.full(table.rows, -1)
    if DO_COLUMN in table.columns and DO_COLUMN not in structure.variables:
        marks, codes = list(map(str, table.columns[DO_COLUMN].values.tolist())), table.columns[DO_COLUMN].codes
    by_case = {name.casefold(): name for name in structure.variables}
    each = []
    for mark in [*marks, ""]:
        words = [*randomized, *(() if mark.lower() in (*MISSING, "none") else re.findall(r"[^\s,;+]+", mark))]
        names = [word if word in structure.variables else by_case.get(word.casefold(), word) for word in words]
        for name in names:
            if name not in table.columns or name not in structure.variables:
                fix = did_you_mean(name, table.columns, "Name a variable of the model that has a column.")
                raise DataError(
                    f"{table.name}: {quote(name)} is marked as set by intervention, but was not read. {fix}"
                )
        each.append(frozenset(names))
    regimes = list(dict.fromkeys(each[code] for code in np.unique(codes).tolist()))
    return regimes, np.array([regimes.index(regime) if regime in regimes else 0 for regime in each])[codes]


def sample_of(
    structure: Structure, table: Table, names: Sequence[str], real: dict[str, set[float]], randomized: Sequence[str]
) -> tuple[Sample, int]:
    """The complete rows of some variables, and the number left out. One variable in `real` is put on a grid."""
    regimes, regime = _regimes(structure, table, randomized)
    domains = Domains(structure)
    values = {
        name: options for name in dict.fromkeys([*names, *sorted(set().union(*regimes))]) if (options := domains[name])
    }
    cells = {name: _places(table, name, options) for name, options in values.items()}
    binned = next((name for name in names if name in real), None)
    upper = np.zeros(table.rows)
    if binned and not np.isnan(numbers := _numbers(table, binned)).all():
        low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        values[binned] = points = grid(real[binned], (low, high if high > low else low + 1))
        below = np.clip(np.searchsorted(points, numbers, side="right") - 1, 0, len(points) - 2)
        upper = (numbers - np.array(points)[below]) / np.diff(points)[below]
        cells[binned] = np.where(np.isnan(numbers), -1, below)
    weights = np.ones(table.rows) if table.weights is None else table.weights
    complete = weights > 0
    for places in cells.values():
        complete &= places >= 0
    if not complete.any():
        raise DataError(
            f"{table.name} has no row with a value for all of {', '.join(cells)}. Fill or remove the empty column."
        )
    cells = {name: places[complete] for name, places in cells.items()}
    upper = upper[complete]
    rows = Sample(
        values,
        cells,
        regimes,
        regime[complete],
        weights[complete],
        binned if binned in values else None,
        upper,
        upper**2,
    )
    return rows.on(values), int(np.count_nonzero(weights)) - len(upper)


def as_facts(structure: Structure, sample: Sample) -> list[NumericFact]:
    """The data as estimates of each variable given its Markov blanket, for every stratum that has rows."""
    facts: list[NumericFact] = []
    for fact in _facts(structure, sample):
        facts.append(fact)
        if len(facts) > MAX_FACTS:
            raise Inapplicable(f"the data fill more than {MAX_FACTS:,} strata")
    return facts


def _facts(structure: Structure, sample: Sample) -> Iterator[NumericFact]:
    graph = valued_graph(structure)
    for regime in sample.regimes:
        for variable, given in factorisation(graph, set(sample.values), dict.fromkeys(regime, 0)):
            stated = structure.variables[variable]
            if stated.definition and set(graph.parents[variable]) <= {*given, *regime}:
                continue
            do = graph.ordered(regime)
            counts = sample.counts((*do, *given, variable), regime)
            for row in np.argwhere(counts.sum(axis=-1) > 0).tolist():
                at = {name: sample.values[name][place] for name, place in zip((*do, *given), row, strict=True)}
                total = sum(map(Fraction, counts[tuple(row)].tolist()), Fraction(0))
                for value, count in zip(sample.values[variable][1:], counts[tuple(row)][1:].tolist(), strict=True):
                    term = probability({variable: value}, {v: at[v] for v in given}, {v: at[v] for v in do})
                    fact = estimate(term, count, total, f"the data on {variable}")
                    yield replace(fact, from_data=True, slack=fact.slack * 1e3)
