"""One frozen record for each table's rows. They admit only what both databases can hold."""

import json
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, ValidationError

from agentcf.store.errors import StoreError


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold the NUL character")
    return text


def _strict_json(value: Any) -> Any:
    json.dumps(value, allow_nan=False)
    return value


Text = Annotated[str, Field(max_length=10_000), AfterValidator(_without_nul)]
Name = Annotated[str, Field(min_length=1, max_length=250), AfterValidator(_without_nul)]
"""Short enough that two of them fit an entry of a PostgreSQL index."""
Count = Annotated[int, Field(ge=0, le=2**60)]
Json = Annotated[JsonValue, AfterValidator(_strict_json)]
JsonObject = Annotated[dict[str, JsonValue], AfterValidator(_strict_json)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class EpisodeEntry(Record):
    """Where an episode's file is, and enough about it to find it."""

    id: Name
    pipeline: Name
    path: Text | None = None
    started: AwareDatetime
    status: Name
    score: float | None = None
    seed: int | None = None
    code: Text | None = None
    config: JsonObject = Field(default_factory=dict)
    calls: Count = 0
    seconds: float | None = None
    parent: Name | None = None
    """The episode that this one replays."""


class ExperimentEntry(Record):
    """Two arms, trial by trial, and how they compared. It never changes once stored."""

    id: Name = Field(default_factory=lambda: uuid.uuid4().hex)
    name: Name
    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    tier: Literal["gold", "silver", "bronze"]
    a: JsonObject
    b: JsonObject
    comparison: JsonObject


class BudgetEntry(Record):
    name: Name
    allowed: Count
    reserved: Count = 0
    spent: Count = 0


class CheckpointEntry(Record):
    batch: Name
    job: Name
    result: Json = None


R = TypeVar("R", bound=Record)


def checked(kind: type[R], given: R | Mapping[str, Any], place: str) -> R:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        field = f"`{problem['loc'][0]}`: " if problem["loc"] else ""
        raise StoreError(f"{place}: {field}{problem['msg']}. Correct it; nothing was stored.") from None
