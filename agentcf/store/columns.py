"""What every table is built from."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import DateTime, Dialect, MetaData, Text, TypeDecorator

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
