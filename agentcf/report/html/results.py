"""Saved eval results, as far as the report reads them. Suites differ, so whatever a suite lacks is left out."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from agentcf.errors import DataError
from agentcf.language.answer import Bounds
from agentcf.language.expression import Value

Ends = tuple[FiniteFloat, FiniteFloat]


class Lift(BaseModel):
    accuracy: FiniteFloat
    p_value: float | None = None
    interval: Ends | None = None


class Gain(BaseModel):
    value: float | None
    interval: Ends | None = None


class Arm(BaseModel):
    model_config = ConfigDict(extra="allow")

    n: int | None = None
    accuracy: FiniteFloat | None = None
    interval: Ends | None = None
    change: FiniteFloat | None = None
    """In the `evolve` suite: the lift over the drafts."""
    change_interval: Ends | None = None
    p_value: float | None = None
    risk_coverage: list[Ends] = []
    groups: dict[str, "Arm"] = {}


class Said(BaseModel):
    """A response, or the truth."""

    status: str
    value: float | None = None
    bounds: Bounds | None = None
    verdict: str | None = None
    outputs: list[Value] | None = None
    reason: str | None = None
    warnings: list[str] = []
    model: str | None = None
    query: str | None = None


class Outcome(BaseModel):
    id: str
    arm: str
    grade: str
    response: Said
    question: str | None = None
    truth: Said | None = None
    exchanges: list[str] = []
    """The keys of its events in the trace."""


class Finding(BaseModel):
    name: str
    value: float | None = None
    text: str
    passed: bool | None = None
    arm: str | None = None


class Results(BaseModel):
    suite: str
    n: int
    arms: dict[str, Arm]
    llm: str | None = None
    simulation: bool = False
    lift: Lift | dict[str, dict[str, Gain]] | None = None
    """Of `tools`, or in the `beliefs` suite of each arm in each metric."""
    lifts: dict[str, Lift] = {}
    findings: list[Finding] = []
    verdict: str | None = None
    stopped: str | None = None
    outcomes: list[Outcome] = []
    trace: str | None = None


def results_from(path: Path, saved: dict[str, Any]) -> Results:
    try:
        return Results.model_validate(saved)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise DataError(
            f"{path} is not the result of an eval ({place}: {problem['msg']}). Name a file that `agentcf eval` wrote."
        ) from None
