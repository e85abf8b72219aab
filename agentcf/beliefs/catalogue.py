"""The beliefs themselves: adding, importing and finding them."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from agentcf.beliefs.errors import BeliefError, IgnoredEdits
from agentcf.beliefs.log import exclusively
from agentcf.beliefs.rules import RULES, Rule, Standing
from agentcf.beliefs.values import Belief
from agentcf.errors import DataError
from agentcf.events import digest
from agentcf.quoting import quote
from agentcf.retrieval import Index
from agentcf.store.belief_tables import BeliefEntry, beliefs
from agentcf.store.database import Database
from agentcf.store.records import checked
from agentcf.tables import read_table
from agentcf.tables.names import tidy

STRENGTH = 0.5
MOST_CONSULTED = 100
MOST_NAMED = 10
_CHUNK = 5000


class Catalogue:
    """A store's beliefs, with their strengths under one rule, and an index to search them by."""

    def __init__(self, database: Database, rule: Rule) -> None:
        if rule not in RULES:
            raise BeliefError(f"There is no rule {quote(str(rule))}. The rules are: {', '.join(RULES)}.")
        self._database, self._rule = database, rule
        self._searchable: tuple[object, dict[str | None, tuple[list[str], Index]]] = (None, {})

    def add(self, entries: Sequence[BeliefEntry]) -> list[Belief]:
        with exclusively(self._database) as connection:
            held, edition = _held(connection, [entry.id for entry in entries]), _next_edition(connection)
            new: list[dict[str, Any]] = []
            for entry in entries:
                if entry.id not in held:
                    held[entry.id] = dict(entry) | {"edition": edition + len(new)}
                    new.append(held[entry.id])
                elif held[entry.id]["statement"] != entry.statement:
                    raise BeliefError(
                        f"The id {quote(entry.id)} is that of {quote(held[entry.id]['statement'])}, and not "
                        f"of {quote(entry.statement)}. Give another id, or revise the belief; nothing was stored."
                    )
            if new:
                connection.execute(insert(beliefs), new)
        return [self._belief(held[id]) for id in dict.fromkeys(entry.id for entry in entries)]

    def import_table(self, source: object) -> list[Belief]:
        table = read_table(source, ["statement", "strength", "tags", "id", "negation"])
        table.column("statement")
        cells = {name: column.texts() for name, column in table.columns.items()}
        strengths = table.numbers("strength").tolist() if "strength" in cells else []
        entries = []
        for at in range(table.rows):
            row, place = {name: column[at] for name, column in cells.items()}, f"{table.name}, data row {at + 1}"
            if not row["statement"]:
                raise DataError(f"{place} has no statement. Write one or delete the row; nothing was stored.")
            strength = strengths[at] if strengths and strengths[at] == strengths[at] else STRENGTH
            entries.append(
                new_entry(
                    place,
                    row["statement"],
                    strength,
                    row.get("tags") or (),
                    row.get("id") or None,
                    row.get("negation") or None,
                )
            )
        found = self.add(entries)
        with self._database.reading() as connection:
            held = _rows(connection, [entry.id for entry in entries])
        ignored = [
            f"the {field} of {quote(entry.id)} (data row {at + 1})"
            for at, entry in enumerate(entries)
            for field in self._differences(entry, held[at])
            if field in cells and (cells[field][at] or field != "strength")
        ]
        if ignored:
            more = f" and {len(ignored) - MOST_NAMED:,} more" * (len(ignored) > MOST_NAMED)
            warnings.warn(
                f"{table.name}: known beliefs stay as they are, so these edits were ignored: "
                f"{', '.join(ignored[:MOST_NAMED])}{more}. Change tags or a negation with `revise`. Only outcomes move "
                "a strength: to start afresh, retire the belief and add it under a new id.",
                IgnoredEdits,
                stacklevel=4,
            )
        return found

    def revise(self, belief: Belief | str, tags: Iterable[str] | None, **fields: str | bool | None) -> Belief:
        changes = {name: value for name, value in fields.items() if value is not None}
        with exclusively(self._database) as connection:
            row = {**_rows(connection, [id_of(belief)])[0], **changes, "edition": _next_edition(connection)}
            row = dict(checked(BeliefEntry, row if tags is None else row | {"tags": _tags(tags)}, "The belief"))
            connection.execute(update(beliefs).where(beliefs.c.id == row["id"]).values(row))
        return self._belief(row)

    def get(self, ids: Sequence[str]) -> list[Belief]:
        with self._database.reading() as connection:
            return self.read(connection, ids)

    def read(self, connection: Connection, ids: Sequence[str]) -> list[Belief]:
        """`get`, within the caller's transaction."""
        return [self._belief(row) for row in _rows(connection, ids)]

    def all(self, tag: str | None, retired: bool) -> list[Belief]:
        with self._database.reading() as connection:
            query = select(beliefs).where(beliefs.c.retired == retired).order_by(beliefs.c.edition)
            rows = connection.execute(query).mappings()
            return [self._belief(dict(row)) for row in rows if tag is None or tag in row["tags"]]

    def search(self, situation: str, k: int, tag: str | None) -> list[Belief]:
        if not isinstance(situation, str):
            raise BeliefError(f"The situation is a {type(situation).__name__}. Describe it in text.")
        if not (isinstance(k, int) and 1 <= k <= MOST_CONSULTED):
            raise BeliefError(f"k is how many beliefs to consult, from 1 to {MOST_CONSULTED}. It is {k!r}.")
        with self._database.reading() as connection:
            ids, index = self._index(connection, tag)
            return self.read(connection, [ids[at] for at, _ in index.search(situation, k)])

    def _differences(self, entry: BeliefEntry, row: Mapping[str, Any]) -> list[str]:
        """A table may give the strength with which a belief began, or the one that it has now."""
        strengths = row["prior"], self._belief(row).strength
        same = {
            "strength": any(math.isclose(entry.prior, each) for each in strengths),
            "tags": {*entry.tags} == {*row["tags"]},
            "negation": entry.negation == row["negation"],
        }
        return [field for field, alike in same.items() if not alike]

    def _belief(self, row: Mapping[str, Any]) -> Belief:
        strength = Standing(*(row[name] for name in Standing._fields)).strength(self._rule)
        return Belief(strength=strength, **{name: row[name] for name in Belief.model_fields if name in row})

    def _index(self, connection: Connection, tag: str | None) -> tuple[list[str], Index]:
        # The count too, since importing an export can add beliefs of earlier editions.
        state = _next_edition(connection), connection.scalar(select(func.count()).select_from(beliefs))
        searchable = self._searchable
        if searchable[0] != state:
            searchable = self._searchable = state, {}
        if tag not in searchable[1]:
            query = select(beliefs.c.id, beliefs.c.statement, beliefs.c.tags).where(~beliefs.c.retired)
            rows = [row for row in connection.execute(query.order_by(beliefs.c.edition)) if tag in (None, *row.tags)]
            searchable[1][tag] = [row.id for row in rows], Index([" ".join([row.statement, *row.tags]) for row in rows])
        return searchable[1][tag]


def id_of(thing: object) -> str:
    id = getattr(thing, "id", thing)
    if not isinstance(id, str) or not id.isprintable():
        raise BeliefError(f"{quote(repr(thing))} is not an id. Pass the belief or decision, or its id as text.")
    return id


def new_entry(place: str, statement: Any, strength: Any, tags: Any, id: Any, negation: Any) -> BeliefEntry:
    if not (isinstance(statement, str) and statement.strip()):
        raise BeliefError(f"{place} has no statement. Say what is believed, in text.")
    if isinstance(strength, bool) or not (isinstance(strength, Real) and 0 <= float(strength) <= 1):
        raise BeliefError(f"{place} has the strength {strength!r}. Give a number from 0 to 1; nothing was stored.")
    statement = tidy(statement)
    id = f"b{digest(statement)[:12]}" if id is None else id_of(id)
    fields = {"id": id, "statement": statement, "negation": negation, "tags": _tags(tags)}
    return checked(BeliefEntry, fields | {"prior": strength, "focused": strength}, place)


def _tags(tags: Iterable[str]) -> list[str]:
    if isinstance(tags, str) and tags.startswith("[") and tags.endswith("]"):
        tags = [each.strip(" '\"") for each in tags[1:-1].split(",")]  # A list, as JSON or pandas writes it in a cell.
    named = re.split(r"[,;|]", tags) if isinstance(tags, str) else map(str, tags)
    return list(dict.fromkeys(filter(None, map(tidy, named))))


def _next_edition(connection: Connection) -> int:
    return (connection.scalar(select(func.max(beliefs.c.edition))) or 0) + 1


def _held(connection: Connection, ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    chunks = (select(beliefs).where(beliefs.c.id.in_(ids[at : at + _CHUNK])) for at in range(0, len(ids), _CHUNK))
    return {row["id"]: dict(row) for chunk in chunks for row in connection.execute(chunk).mappings()}


def _rows(connection: Connection, ids: Sequence[str]) -> list[dict[str, Any]]:
    held = _held(connection, ids)
    if unknown := [id for id in ids if id not in held]:
        raise BeliefError(f"There is no belief with the id {quote(unknown[0])}. See `agentcf beliefs list`, or add it.")
    return [held[id] for id in ids]
