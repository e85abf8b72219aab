"""Results on disk, where `agentcf report` and the pass table find them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agentcf.errors import DataError
from agentcf.evals.suites import Report
from agentcf.llm.settings import read_settings

Saved = dict[str, Any]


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
    try:
        partial = out.with_suffix(".partial")
        partial.touch(mode=0o600)
        partial.write_text(text + "\n", encoding="utf-8")
        return partial.replace(out)
    except OSError as error:
        raise DataError(f"Cannot write {out}: {error.strerror}.") from None


def saved_results(paths: Sequence[Path] = ()) -> list[tuple[Path, Saved]]:
    """The results in these files and folders, oldest first. A folder's other JSON files are passed over."""
    found = []
    for path in paths or [results_folder()]:
        if path.is_dir():
            found += [(file, saved) for file in sorted(path.glob("*.json")) if (saved := _read(file))]
        elif saved := _read(path):
            found.append((path, saved))
        elif paths:
            cause = "does not hold version 1 results" if path.exists() else "does not exist"
            raise DataError(f"{path} {cause}. Name a file that `agentcf eval` saved, or its folder.")
    return sorted(found, key=lambda each: each[0].stat().st_mtime_ns)


def _read(path: Path) -> Saved | None:
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    match saved:
        case {"version": 1, "suite": str(), "arms": dict()}:
            return dict(saved)
    return None
