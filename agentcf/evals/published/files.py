"""Find, download and read a benchmark's files."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from agentcf.errors import DataError
from agentcf.evals.published.questions import Question
from agentcf.evals.suites import NoData
from agentcf.experiments.cells import rows_of
from agentcf.llm.settings import read_settings
from agentcf.tables import read_table
from agentcf.tables.names import shown

Row = TypeVar("Row", bound=BaseModel)


@dataclass(frozen=True)
class Release:
    """A data set on Hugging Face, pinned so that results stay comparable."""

    name: str
    repository: str
    revision: str
    files: tuple[str, ...]


def download(release: Release) -> list[Path]:
    """The files in the cache folder, where they are fetched on first use."""
    folder = read_settings().cache / release.name.lower()
    if absent := [name for name in release.files if not (folder / name).is_file()]:
        import httpx2
        from huggingface_hub import hf_hub_download

        print(f"Downloading {release.name} ({release.repository} on Hugging Face) to {folder}.", file=sys.stderr)
        try:
            for name in absent:
                hf_hub_download(
                    release.repository, name, repo_type="dataset", revision=release.revision, local_dir=folder
                )
        except (OSError, httpx2.HTTPError) as error:
            raise NoData(
                f"Could not download {release.name}: {str(error).strip().partition(chr(10))[0]}\nCheck the network "
                f"and run again, or get {' and '.join(absent)} from the data set {release.repository} on Hugging Face "
                "and give their folder with --data."
            ) from None
    return [folder / name for name in release.files]


def is_folder(data: Path) -> bool:
    if not data.exists():
        raise DataError(f"{data} does not exist. Check the path, or leave --data out to download the release.")
    return data.is_dir()


def named(folder: Path, *patterns: str) -> list[Path]:
    """The files of a folder that match a pattern, in any letter case, in the patterns' order."""
    try:
        files = sorted(each for each in folder.iterdir() if each.is_file())
    except OSError as error:
        raise DataError(f"Cannot list {folder}: {error.strerror}.") from None
    return [each for pattern in patterns for each in files if fnmatchcase(each.name.lower(), pattern)]


def read_json(path: Path, row: type[Row], layout: str) -> list[Row]:
    """A JSON list of records. `layout` names what the file should be."""
    try:
        rows: list[Row] = TypeAdapter(list[row]).validate_json(path.read_text(encoding="utf-8-sig"))  # type: ignore[valid-type]
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DataError(f"{path.name} is not UTF-8 text. Give {layout}, unpacked and in UTF-8.") from None
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        raise _misfit(path.name + "".join(f", record {int(at) + 1}" for at in place[:1]), error, 1, layout) from None
    if not rows:
        raise DataError(f"{path.name} is an empty list. Give {layout}.")
    return rows


def read_rows(path: Path, row: type[Row], layout: str) -> list[Row]:
    table = read_table(path, list(row.model_fields))
    for name in (name for name, field in row.model_fields.items() if field.is_required()):
        table.column(name)
    rows = []
    for number, cells in enumerate(rows_of(table), 1):
        try:
            rows.append(row.model_validate({name: cell for name, cell in cells.items() if cell is not None}))
        except ValidationError as error:
            raise _misfit(f"{path.name}, data row {number}", error, 0, layout) from None
    return rows


def distinct(questions: Sequence[Question]) -> list[Question]:
    """One file's questions, which resuming and the label audit tell apart by their ids."""
    number, times = Counter(each.number for each in questions).most_common(1)[0]
    if times > 1:
        raise DataError(f"{questions[0].file}: the id {number} is used {times} times. Keep one of those questions.")
    return list(questions)


def _misfit(place: str, error: ValidationError, skipped: int, layout: str) -> DataError:
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"][skipped:]))
    return DataError(f"{place}: {f'{shown(field)}: ' * bool(field)}{problem['msg']}. Give {layout}.")
