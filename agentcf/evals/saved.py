"""Results on disk, where `agentcf report` and the pass table find them."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentcf.errors import DataError
from agentcf.evals.suites import Report
from agentcf.llm.settings import read_settings
from agentcf.quoting import first_fault
from agentcf.results import Saved
from agentcf.writing import write_atomically


def results_folder() -> Path:
    return read_settings().home / "evals"


def prepare(out: Path) -> None:
    """Find out before a long run, and not after it, that its results cannot be saved."""
    try:
        (out.parent if out.suffix.lower() == ".json" else out).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot save results in {out}: {error.strerror}. Name a folder, or a .json file.") from None
    if out.is_file() and out.stat().st_size and _read(out) is None:
        raise DataError(f"{out} exists and does not hold an eval's results. Name another file.")


def save(report: Report, suite: str, out: Path) -> Path:
    """`out` is a .json file, or a folder in which the file is named for the suite and the language model."""
    text = report.model_dump_json(indent=1)
    if out.suffix.lower() != ".json":
        name = "-".join(filter(None, (suite, json.loads(text).get("llm"))))
        out /= re.sub(r"[^\w.]+", "-", name)[:150] + ".json"
    write_atomically(out, text + "\n")
    return out


def saved_results(paths: Sequence[Path] = (), skip: Callable[[str], None] | None = None) -> list[tuple[Path, Saved]]:
    """The results in these files and folders, oldest first. A folder's other JSON files are passed over.

    Damaged results are an error. With `skip`, those in a folder are left out instead, and it is told why.
    """
    found = []
    for path in paths or [results_folder()]:
        for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
            if saved := _read(file):
                try:
                    found.append((file, Saved.model_validate(saved)))
                except ValidationError as error:
                    fault = f"{file} is not the result of an eval ({first_fault(error)}). Run `agentcf eval` again."
                    if skip is None or file in paths:
                        raise DataError(fault) from None
                    skip(f"Skipped: {fault}")
            elif file in paths:
                cause = "does not hold version 1 results" if path.exists() else "does not exist"
                raise DataError(f"{path} {cause}. Name a file that `agentcf eval` saved, or its folder.")
    return sorted(found, key=lambda each: each[0].stat().st_mtime_ns)


def _read(path: Path) -> dict[str, Any] | None:
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    match saved:
        case {"version": 1, "suite": str(), "arms": dict()}:
            return dict(saved)
    return None
