"""The chat file: versioned JSON that holds the state after each turn, so that undo works after resuming."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError
from pydantic_core import to_json

from agentcf.compiler.context import Story
from agentcf.errors import DataError, ModelError, QueryError
from agentcf.language.files import read_text
from agentcf.language.record import Part
from agentcf.quoting import first_fault
from agentcf.redaction import Redactor
from agentcf.writing import write_atomically

VERSION = 1
MAX_CHARACTERS = 50_000_000


class Checkpoint(Part):
    said: str
    context: Story


class _Header(Part):
    format: Literal["agentcf-chat"]
    version: int


class Saved(_Header):
    deterministic: bool = False
    steps: tuple[Checkpoint, ...] = Field(min_length=1)


def write_chat(path: Path, steps: Sequence[Checkpoint], deterministic: bool) -> None:
    """The oldest steps are left out if the file would be too large to open."""
    saved = Saved(format="agentcf-chat", version=VERSION, deterministic=deterministic, steps=tuple(steps))
    text = to_json(Redactor().throughout(saved.model_dump(mode="json")), indent=1).decode() + "\n"
    if len(text) > MAX_CHARACTERS and len(steps) > 1:
        write_chat(path, steps[len(steps) // 2 :], deterministic)
    else:
        write_atomically(path, text)


def read_chat(path: Path) -> Saved:
    if not path.is_file():
        raise DataError(f"There is no chat file at {path}. Check the path.")
    text = read_text(path, MAX_CHARACTERS)
    try:
        version = _Header.model_validate_json(text).version
    except ValidationError:
        raise DataError(
            f"{path} is damaged, or is not a chat file. Name one that /save wrote. For a causal model, use --model."
        ) from None
    if version != VERSION:
        raise DataError(f"{path} is a version {version} chat, and this release reads {VERSION}. Upgrade agentcf.")
    try:
        saved = Saved.model_validate_json(text)
        for step in saved.steps:
            step.context.check()
    except ValidationError as error:
        raise DataError(f"{path} is damaged at {first_fault(error)}. Mend it, or use another copy.") from None
    except (ModelError, QueryError) as error:
        raise DataError(f"{path} is damaged: its model or question cannot be read. {error}") from None
    return saved
