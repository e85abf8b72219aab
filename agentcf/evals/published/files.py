"""Find and download a benchmark's files."""

import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from agentcf.errors import DataError
from agentcf.evals.suites import NoData
from agentcf.llm.settings import read_settings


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
        from huggingface_hub import hf_hub_download

        print(f"Downloading {release.name} ({release.repository} on Hugging Face) to {folder}.", file=sys.stderr)
        try:
            for name in absent:
                hf_hub_download(
                    release.repository, name, repo_type="dataset", revision=release.revision, local_dir=folder
                )
        except Exception as error:  # The hub's errors come from httpx or httpx2, by its version.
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
