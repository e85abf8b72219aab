"""The report's page, and its file."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from markupsafe import Markup

from agentcf.errors import DataError
from agentcf.report.html.rendering import render
from agentcf.report.html.runs import SCRIPT_HASH
from agentcf.store import Store
from agentcf.store.store import database_of
from agentcf.writing import write_atomically

_SIGNATURE = b"<!doctype html>\n<!-- agentcf report"


def check_target(path: Path, force: bool) -> None:
    """Only an earlier report, or an empty file, is replaced unasked."""
    if not os.path.isdir(path.parent):
        raise DataError(f"Cannot write {path}: there is no folder {path.parent}. Make it, or name another file.")
    if not os.path.exists(path):
        return
    if not path.is_file():
        raise DataError(f"{path} is a folder or a stream. Give --out the name of a file, such as report.html.")
    try:
        with path.open("rb") as file:
            start = file.read(len(_SIGNATURE))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Name another file.") from None
    if start not in (b"", _SIGNATURE) and not force:
        raise DataError(f"{path} exists and is not a report. Name another file, or replace it with --force.")


def write_page(path: Path, sections: Mapping[str, Markup], store: Store | None) -> None:
    source = store and database_of(store).name
    policy = f"script-src 'sha256-{SCRIPT_HASH}'; " * ("Runs" in sections)
    page = render("page.html", sections=sections, source=source, now=datetime.now(UTC), scripts=Markup(policy))
    write_atomically(path, page)
