"""Rows under a header that are not data: totals, averages and footnotes."""

import re

import numpy as np

from agentcf.errors import DataError
from agentcf.quoting import quote
from agentcf.tables.database import Database, fetch_texts, one_row
from agentcf.tables.header import Layout
from agentcf.tables.numerals import is_numeral, read_numeral

_LABEL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totale|average|mean|合計|合计|итого)(?: ?\(.*\))? ?:?")
_SUBTOTAL = re.compile(r"sub-? ?total\b.*|.* total")


def drop_totals(name: str, database: Database, layout: Layout) -> None:
    """Remove a first or last row that is labelled as a total and holds the sums. Refuse a row that only may be one."""
    if layout.width == 1:
        return
    for end in ("max", "min"):
        found = one_row(database, f"select rowid, * from cells where rowid = (select {end}(rowid) from cells)")
        if not found:
            return
        row, cells = found[0], [cell.strip() for cell in found[1 : layout.width + 1]]
        label = next((at for at, cell in enumerate(cells) if cell and not is_numeral(cell)), None)
        word = "" if label is None else cells[label].casefold()
        # "Average" may be a rating and "total" a kind of surgery, but then other rows have them too.
        labelled = bool(_LABEL.fullmatch(word)) and _is_alone(database, label or 0, cells)
        unlabelled = label is None and not all(cells) and _is_alone(database, cells.index(""), cells)
        sums = (labelled or unlabelled) and _holds_sums(database, row, cells, layout.mark or ".", 2 if labelled else 3)
        if labelled and sums:
            database.execute("delete from cells where rowid = ?", [row])
        elif end == "max" and (
            labelled or sums or (_SUBTOTAL.fullmatch(word) and not all(cells)) or _is_footnote(database, cells)
        ):
            raise DataError(
                f"{name}: the last row, {quote(layout.separator.join(cells))}, looks like a summary or a note. "
                "Delete every such row, or move it up if it is data."
            )


def _is_alone(database: Database, at: int, cells: list[str]) -> bool:
    return one_row(database, f"select count(*) from cells where trim(c{at}) = ?", cells[at])[0] in (0, 1)


def _holds_sums(database: Database, row: int, cells: list[str], mark: str, terms: int) -> bool:
    """Whether each number is the sum of the rest of its column, with enough terms in one to rule out chance."""
    place = one_row(database, "select count(*) from cells where rowid < ?", row)[0]
    most = 0
    for at, cell in enumerate(cells):
        if is_numeral(cell):
            texts, codes = fetch_texts(database, f"c{at}")
            numbers = np.array([read_numeral(text.strip(), mark) or 0.0 for text in texts])[codes]
            parts = np.delete(numbers, place)
            if not np.isclose(parts.sum(), numbers[place], rtol=1e-6):
                return False
            most = max(most, int(np.count_nonzero(parts)))
    return most >= terms


def _is_footnote(database: Database, cells: list[str]) -> bool:
    """Whether the last row is words in the first cell alone, in a table whose other rows are not like that."""
    if len(cells) < 3 or any(cells[1:]) or is_numeral(cells[0]):
        return False
    lone = f"trim(concat({', '.join(f'c{at}' for at in range(1, len(cells)))})) = ''"
    query = f"select min(rowid) filter ({lone}) > max(rowid) filter (not {lone}) from cells"
    return bool(one_row(database, query)[0])
