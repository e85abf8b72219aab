"""The options that several commands share, and what their values lead to."""

import os
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import agentcf
from agentcf.errors import DataError, QueryError


class Rule(StrEnum):
    focused = "focused"
    calibrated = "calibrated"


JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value instead of text.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="List this many of the newest.")]
StoreOption = Annotated[
    str | None,
    typer.Option(metavar="PATH|URL", help="A SQLite file or a PostgreSQL URL. By default AGENTCF_STORE, if set."),
]
LLMOption = Annotated[
    str | None,
    typer.Option(
        metavar="PROVIDER:MODEL",
        help="openai, anthropic, ollama, compatible or embedded. By default one whose key is set, else embedded.",
    ),
]
TraceOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Append the trace here, instead of under AGENTCF_HOME.")
]
ReusedTraceOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Keep and reuse replies here, instead of under AGENTCF_HOME.")
]
DeterministicFlag = Annotated[
    bool, typer.Option("--deterministic", help='Read "A causes B" as the assumption B = A, and not as A -> B.')
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A model: .causal, .json, .bif, .dot, .gv, .dagitty or .py.")
]
WeightsColumn = Annotated[
    str | None, typer.Option("--weights", metavar="COL", help="How many cases each row of --data stands for.")
]
Unweighted = Annotated[bool, typer.Option("--unweighted", help="Each row is one case, though it looks aggregated.")]
RuleOption = Annotated[Rule, typer.Option(help="Which strengths to show: steps of the rate, or counted evidence.")]


def open_existing(location: str | None) -> "agentcf.Store":
    """A store to read. A mistyped path must not pass for an empty one."""
    from agentcf.store import StoreError
    from agentcf.store.location import is_absent, locate

    if location is not None and is_absent(url := locate(location)):
        raise StoreError(f"There is no store at {url.database}. Check the path.")
    return agentcf.Store(location)


def todays_trace(prefix: str = "") -> Path:
    from agentcf.llm.settings import read_settings

    return read_settings().home / "traces" / f"{prefix}{date.today()}.jsonl"


def weighting(column: str | None, unweighted: bool) -> str | bool | None:
    if column and unweighted:
        raise QueryError("--weights and --unweighted contradict each other. Give one.")
    return False if unweighted else column


def check_new(path: Path) -> None:
    """Refuse a `--save` that would fail or overwrite, before the work is done."""
    if path.suffix.lower() not in (".causal", ".json"):
        raise DataError(f"Cannot save to {path}: end the name with .causal or .json.")
    if os.path.lexists(path):
        raise DataError(f"{path} exists, and --save does not overwrite. Remove it, or name another file.")
    if not os.path.isdir(path.parent):
        raise DataError(f"Cannot save to {path}: there is no folder {path.parent}.")
