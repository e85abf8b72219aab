"""Turn a column's cells into its distinct values and codes."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentcf.errors import DataError
from agentcf.tables.names import shown, tidy
from agentcf.tables.numerals import MISSING, SHORTEST, read_numeral
from agentcf.tables.table import Column


def factorise(cells: Sequence[Any]) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct cells in the order met, and each cell's place among them."""
    places: dict[Any, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    return list(places), codes


def from_numbers(numbers: NDArray[Any], place: str) -> Column:
    """NaN is missing. `place` names the table and the column."""
    if np.isinf(numbers).any():
        row = np.argmax(np.isinf(numbers)) + 1
        raise DataError(f"{place}: data row {row} is infinite. Write a finite number, or leave it empty.")
    values = np.unique(numbers)
    # Searching a few values is quicker than sorting the rows again; searching many is slower.
    inverse = np.searchsorted(values, numbers) if len(values) < 1000 else np.unique(numbers, return_inverse=True)[1]
    codes = inverse.astype(np.int32)
    if len(values) and np.isnan(values[-1]):
        values = values[:-1]
        codes[codes == len(values)] = -1
    if values.dtype.kind in "iu" and len(values) and max(-int(values[0]), int(values[-1])) > 2**53:
        return from_texts(values.astype(str).tolist(), codes)  # As doubles, neighbouring ids would merge.
    if values.dtype.kind == "f" and values.itemsize < 8:
        values = values.astype(str)  # Or a single-precision 0.7 would fall below a threshold of 0.7.
    return Column(values.astype(np.float64) + 0.0, codes)


def from_texts(distinct: Sequence[str | None], codes: NDArray[np.int32]) -> Column:
    """A column of text, whatever it looks like. Empty text is missing."""
    texts = [tidy(text or "") for text in distinct]
    values = sorted(set(texts) - {""})
    places = {text: at for at, text in enumerate(values)}
    moved = np.array([places.get(text, -1) for text in texts], np.int32)
    return Column(np.array(values, object if values else np.float64), moved[codes])


def from_written(
    distinct: Sequence[str | None], codes: NDArray[np.int32], place: str, mark: str | None, grouping: bool = False
) -> Column:
    """A column of numbers if every cell is one, else of text.

    `mark` is the decimal sign of the rest of the file. With `grouping`, it is sure enough that the other sign
    may be taken to group thousands.
    """
    texts = [(text or "").strip() for text in distinct]
    readings = {sign: numbers for sign in ".," if (numbers := _all_numbers(texts, sign)) is not None}
    if not readings:
        return from_texts(distinct, codes)
    if len(readings) == 2 and not grouping:
        for text, point, comma in zip(texts, readings["."], readings[","], strict=True):
            if abs(point - comma) > 0 and not (mark and mark in text):
                raise DataError(
                    f"{place}: {shown(text)} could be {point:g} or {comma:g}. "
                    "Save the table as CSV with commas between cells, decimal points and no thousands separators."
                )
    numbers = readings[mark] if mark in readings else next(iter(readings.values()))
    column = from_numbers(np.array(numbers)[codes], place)
    shortest = all(number != number or re.fullmatch(SHORTEST, t) for t, number in zip(texts, numbers, strict=True))
    return column if shortest else replace(column, written=np.array(texts, object)[codes])


def _all_numbers(texts: list[str], mark: str) -> list[float] | None:
    numbers = []
    for text in texts:
        number = read_numeral(text, mark)
        if number is None and text and text.lower() not in MISSING:
            return None
        numbers.append(np.nan if number is None else number)
    return None if np.isnan(numbers).all() else numbers
