"""The answers that are kept for the report. A claim in the store holds an answer's number, but not its model."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import to_json

from agentcf.errors import DataError
from agentcf.language.answer import Answer
from agentcf.llm.settings import read_settings
from agentcf.quoting import first_fault
from agentcf.redaction import Redactor
from agentcf.writing import write_atomically

KEPT = 100


def kept_answers() -> list[Path]:
    """Newest first."""
    return sorted((read_settings().home / "answers").glob("answer-*.json"), reverse=True)


def keep_answer(answer: Answer) -> None:
    """The answer matters more than its copy, so a folder that cannot be written costs nothing else."""
    path = read_settings().home / "answers" / f"answer-{time.time_ns()}-{os.getpid()}.json"
    with suppress(OSError, DataError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, to_json(Redactor().throughout(json.loads(answer.model_dump_json())), indent=2).decode())
        for old in kept_answers()[KEPT:]:
            old.unlink()


def read_answer(path: Path) -> Answer:
    try:
        return Answer.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except OSError as error:
        raise DataError(f"Cannot read the answer {path}: {error.strerror}. Check the path.") from None
    except ValidationError as error:
        raise DataError(
            f"{path} is not a saved answer ({first_fault(error)}). "
            "Save one in UTF-8 with `agentcf ask QUESTION --json > FILE`."
        ) from None
