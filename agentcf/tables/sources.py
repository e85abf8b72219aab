"""Choose the reader for a source, and word the failures that all files share."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.frames import read_frame
from agentcf.tables.names import locate
from agentcf.tables.table import Table

_UNREAD = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods", ".numbers"), "is a workbook. Save the sheet as CSV in UTF-8."),
    **dict.fromkeys((".gz", ".zip", ".zst", ".bz2", ".xz"), "is compressed. Unpack it first."),
}


def read_table(source: object, wanted: Sequence[str] | None = None) -> Table:
    """Read a CSV, TSV, Parquet or JSON Lines file, a data frame or a dict of lists, or narrow a `Table`.

    With `wanted`, only those columns are read, under those names. The header may spell them with other letter
    case, spaces, hyphens or underscores. One that it lacks is left out; `Table.column` insists on it.

    A path names one local file, never a pattern or an address. In JSON, Parquet and frames, strings stay text, truth
    values become `true` and `false`, and lists and records become JSON text.
    """
    if isinstance(source, Table):
        names, columns = list(source.columns), list(source.columns.values())
        return replace(source, columns={key: columns[at] for key, at in locate(source.name, names, wanted).items()})
    table = (
        _read_file(os.fsdecode(source), wanted) if isinstance(source, str | os.PathLike) else read_frame(source, wanted)
    )
    if not table.rows:
        raise DataError(f"{table.name} has no rows of data. Add some, or export it again.")
    return table


def _read_file(written: str, wanted: Sequence[str] | None) -> Table:
    from agentcf.tables.database import session
    from agentcf.tables.delimited import read_delimited
    from agentcf.tables.json_lines import read_json_lines
    from agentcf.tables.parquet import read_parquet

    readers = dict.fromkeys((".parquet", ".pq"), read_parquet)
    readers |= dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines)
    path = Path(written)
    if not os.path.isfile(path):
        cause = "is a folder or a stream, not a file" if os.path.exists(path) else "does not exist"
        raise DataError(f"{quote(written, 200)} {cause}. Give the path of one table on this computer.")
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise DataError(f"{path.name} {_UNREAD[suffix]}")
    try:
        with session() as (database, copy):
            return readers.get(suffix, read_delimited)(path, wanted, database, copy)
    except UnicodeDecodeError:
        raise DataError(
            f"{path.name} is not UTF-8 text. Save it in UTF-8; a spreadsheet calls that CSV UTF-8."
        ) from None
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror}. Check its permissions and the disk.") from None
