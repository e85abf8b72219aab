"""JSON Lines files, and JSON lists of records. Their values carry their own types."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import duckdb

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.database import Database, fetch_numbers, fetch_texts, one_row
from agentcf.tables.header import MAX_COLUMNS
from agentcf.tables.names import locate
from agentcf.tables.table import Column, Table, from_texts, from_written

_FIX = 'Write one JSON object a line, such as {"treated": 1, "cured": 0}.'


def read_json_lines(path: Path, wanted: Sequence[str] | None, database: Database, copy: Path) -> Table:
    name = path.name
    with path.open(encoding="utf-8-sig") as file, copy.open("w", encoding="utf-8", newline="\n") as body:
        is_list = file.read(4096).lstrip().startswith("[")
        file.seek(0)
        shutil.copyfileobj(file, body)
    try:
        database.execute(
            "create table records as from read_json_objects(?, format = ?, hive_partitioning = false)",
            [str(copy), "array" if is_list else "unstructured"],
        )
    except duckdb.InvalidInputException:
        raise _first_fault(name, copy, is_list) from None
    header = _keys(name, database)
    rows = one_row(database, "select count(*) from records")[0]
    if rows == 1 and not is_list and _holds_only_collections(database):
        raise DataError(f"{name} holds one object of lists or objects, not one for each row. {_FIX}")
    places = locate(name, header, wanted)
    if places:
        pointers = ["/" + header[at].replace("~", "~0").replace("/", "~1") for at in places.values()]
        picks = ", ".join(f"found[{at + 1}] as c{at}" for at in range(len(places)))
        database.execute(
            f"create table cells as select {picks} from (select json_extract(json, ?) as found from records)",
            [pointers],
        )
    columns = {key: _column(database, f"c{at}", f"{name}, column {quote(key)}") for at, key in enumerate(places)}
    return Table(name, rows, header, columns)


def _keys(name: str, database: Database) -> tuple[str, ...]:
    """The keys of all the records, in the order met."""
    shapes = database.execute(
        "select starts_with(json, '{'), json_keys(json), min(rowid) + 1 from records group by all order by 3"
    )
    header: dict[str, None] = {}
    for is_object, keys, record in shapes.fetchall():
        if not is_object:
            raise DataError(f"{name}, record {record}: this is not an object. {_FIX}")
        if len(set(keys)) < len(keys):
            twice = next(key for key in keys if keys.count(key) > 1)
            raise DataError(f"{name}, record {record}: the key {quote(twice)} is there twice. Remove one.")
        header.update(dict.fromkeys(keys))
    if len(header) > MAX_COLUMNS:
        raise DataError(f"{name} is past the limit of {MAX_COLUMNS:,} different keys. {_FIX}")
    return tuple(header)


def _holds_only_collections(database: Database) -> bool:
    kinds = one_row(database, "select json_type(json, '$.*') from records")[0]
    return bool(kinds) and set(kinds) <= {"ARRAY", "OBJECT"}


def _column(database: Database, cell: str, place: str) -> Column:
    # JSON's first character gives its type. Sixteen digits without a point may be an id that a double would round.
    kinds = f"""bool_and(regexp_full_match({cell}, '-?([0-9]{{1,15}}|[0-9]+[.eE].*)|null')),
        bool_or(regexp_matches({cell}, '^[-0-9]'))"""
    only_numbers, some_numbers = one_row(database, f"select {kinds} from cells")
    if only_numbers:
        return fetch_numbers(database, f"try_cast({cell}::varchar as double)", place)
    texts, codes = fetch_texts(database, f"{cell} ->> '$'")
    return from_written(texts, codes, place, None) if some_numbers else from_texts(texts, codes)


def _first_fault(name: str, copy: Path, is_list: bool) -> DataError:
    """Parse the file again, slowly, to name the line that DuckDB could not read."""
    text = copy.read_text(encoding="utf-8")
    for line, record in enumerate([text] if is_list else text.split("\n")):
        try:
            json.loads(record if record.strip() else "{}")
        except json.JSONDecodeError as error:
            return DataError(f"{name}, line {line + error.lineno}: this is not JSON ({error.msg}). {_FIX}")
        except (RecursionError, ValueError):
            break
    return DataError(f"{name} has a record that is too large, or text that is not Unicode. {_FIX}")
