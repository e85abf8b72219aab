"""Tables that are already in memory: pandas, polars and Arrow frames, and dicts of lists."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.names import locate
from agentcf.tables.table import Column, Table, factorise, from_numbers, from_texts, from_written

_NAME = "The table"


def read_frame(frame: Any, wanted: Sequence[str] | None) -> Table:
    if not (isinstance(frame, Mapping) or (hasattr(type(frame), "__len__") and hasattr(frame, "columns"))):
        raise DataError(
            f"A table cannot be read from a {type(frame).__name__}. "
            "Give the path of a file, a data frame that is in memory, or a dict of lists."
        )
    keys = list(
        frame
        if isinstance(frame, Mapping)
        else frame.column_names
        if hasattr(type(frame), "column_names")
        else frame.columns
    )
    if hasattr(type(frame), "reset_index") and (levels := [n for n in frame.index.names if n and n not in keys]):
        frame, keys = frame.reset_index(levels), [*levels, *keys]
    header = tuple(map(str, keys))
    rows = _length(frame) if isinstance(frame, Mapping) else len(frame)
    columns = {
        key: _column(frame[keys[at]], f"{_NAME}, column {quote(key)}")
        for key, at in locate(_NAME, header, wanted).items()
    }
    return Table(_NAME, rows, header, columns)


def _length(lists: Mapping[Any, Any]) -> int:
    first, rows = "", 0
    for key, cells in lists.items():
        name = quote(str(key))
        if not (isinstance(cells, list | tuple | range) or len(getattr(cells, "shape", ())) == 1):
            raise DataError(f"{_NAME}, column {name}: this is not a list. Give one value for each row.")
        if first and len(cells) != rows:
            raise DataError(
                f"{_NAME} has {rows} values in {first} but {len(cells)} in {name}. Fill the gaps with None."
            )
        first, rows = first or name, len(cells)
    return rows


def _column(series: Any, place: str) -> Column:
    if np.ma.isMaskedArray(series):
        series = series.tolist()
    if hasattr(type(series), "to_pylist") and series.null_count:
        series = series.to_pylist()  # As an array, Arrow fills the gaps of a dictionary column with some value.
    if not isinstance(series, list | tuple | range):
        array = np.asarray(series)
        # Whole numbers with gaps come as doubles, which round long ids.
        rounded = array.dtype.kind == "f" and (np.abs(array) >= 2**53).any()
        if array.dtype.kind in "iuf" and array.ndim == 1 and not rounded:
            return from_numbers(array, place)
        if isinstance(series, np.ndarray):
            series = np.where(np.isnat(array), "", array.astype(str)) if array.dtype.kind in "mM" else array
        way = next(way for way in ("to_list", "to_pylist", "tolist") if hasattr(type(series), way))
        series = getattr(series, way)()
    try:
        distinct, codes = factorise(series)
    except TypeError:
        distinct, codes = factorise([_flat(cell) for cell in series])
    # NaN and NaT differ from themselves; pandas' NA has no truth value.
    cells = [None if type(cell).__name__ == "NAType" or cell != cell else cell for cell in distinct]
    numeric = [_is_number(cell) for cell in cells if cell is not None]
    if all(numeric):
        return from_numbers(np.array(cells, np.float64)[codes], place)
    texts = [None if cell is None else str(cell).lower() if _is_truth(cell) else str(cell) for cell in cells]
    return from_written(texts, codes, place, None) if any(numeric) else from_texts(texts, codes)


def _is_truth(cell: object) -> bool:
    return isinstance(cell, bool | np.bool_)


def _is_number(cell: object) -> bool:
    if isinstance(cell, Integral):
        return not _is_truth(cell) and abs(int(cell)) <= 2**53
    return isinstance(cell, Real | Decimal)


def _flat(cell: Any) -> Any:
    """A list or a record as JSON text, as the file readers give it."""
    if type(cell).__hash__ is not None and not isinstance(cell, tuple):
        return cell
    plain = cell.tolist() if isinstance(cell, np.ndarray) else cell
    return json.dumps(plain, ensure_ascii=False, separators=(",", ":"), default=str)
