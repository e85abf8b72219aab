"""A table is declared once, as the record of its rows. Its columns follow from that record's fields."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AwareDatetime, BaseModel, JsonValue
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from agentcf.store.errors import StoreError


class Moment(TypeDecorator[datetime]):
    """An instant, kept in UTC because SQLite has no time zones."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        try:
            return value and value.astimezone(UTC).replace(tzinfo=None)
        except (OverflowError, ValueError):
            raise StoreError(f"The time {value} is at the edge of the calendar. Give one from 0002 to 9998.") from None

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class JsonText(TypeDecorator[Any]):
    """JSON that may be a bare number, which SQLite would round in a JSON column. A seed can exceed 63 bits."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return json.loads(value or "null")


metadata = MetaData()
_COLUMN_TYPES: dict[Any, Any] = {
    str: Text,
    int: BigInteger,
    float: Double,
    bool: Boolean,
    AwareDatetime: Moment,
    list: JSON,
    dict: JSON,
    JsonValue: JsonText,
}


def table_of(
    record: type[BaseModel],
    name: str,
    key: Sequence[str] = ("id",),
    *,
    extends: Table | None = None,
    as_text: Sequence[str] = (),
    **indexes: Sequence[str],
) -> Table:
    """If it `extends` a table, its key is that table's `id`. The fields in `as_text` are kept as `JsonText`."""
    columns = [
        Column(
            field,
            JsonText if field in as_text else _column_type(info.annotation),
            *([ForeignKey(extends.c.id)] if extends is not None and field in key else []),
            primary_key=field in key,
            nullable=field not in as_text and NoneType in get_args(info.annotation),
            autoincrement=False,
        )
        for field, info in record.model_fields.items()
    ]
    named = (Index(f"agentcf_{name}_{suffix}", *fields) for suffix, fields in indexes.items())
    return Table(f"agentcf_{name}", metadata, *columns, *named, info={"record": record})


def _column_type(annotation: Any) -> Any:
    origin = get_origin(annotation)
    if origin in (Annotated, Union, UnionType):
        return _column_type(get_args(annotation)[0])
    return _COLUMN_TYPES[type(get_args(annotation)[0]) if origin is Literal else origin or annotation]
