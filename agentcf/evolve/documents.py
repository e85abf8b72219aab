"""The user's documents, as passages that the Verifier can retrieve."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentcf.errors import DataError
from agentcf.evolve.cases import Record
from agentcf.quoting import quote
from agentcf.retrieval import Index

PASSAGE_LENGTH = 600
SUFFIXES = (".txt", ".md", ".markdown", ".rst")
MOST_BYTES = 200_000_000

Place = str | os.PathLike[str]


class Passage(Record):
    source: str
    """The name of its file."""
    text: str


class Documents:
    def __init__(self, places: Place | Sequence[Place]) -> None:
        given = [places] if isinstance(places, str | os.PathLike) else places
        self.places = tuple(sorted({os.path.realpath(place) for place in given}))
        files = list(dict.fromkeys(file for place in given for file in _files(place)))
        if sum(file.stat().st_size for file in files) > MOST_BYTES:
            raise DataError(f"The documents are past the limit of {MOST_BYTES // 10**6} MB. Give fewer.")
        self._passages = [passage for file in files for passage in _passages(file)]
        if not self._passages:
            raise DataError(f"The documents hold no text. Give files, or a folder of {', '.join(SUFFIXES)} files.")
        self._index = Index([each.text for each in self._passages])

    def nearest(self, query: str, most: int) -> list[Passage]:
        return [self._passages[at] for at, _ in self._index.search(query, most)]


def _files(place: Place) -> list[Path]:
    if os.path.isdir(place):
        return sorted(file for file in Path(place).rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file())
    if not os.path.isfile(place):
        raise DataError(f"{quote(os.fspath(place), 200)} does not exist. Give the path of a text file, or of a folder.")
    return [Path(place)]


def _passages(file: Path) -> Iterator[Passage]:
    """Paragraphs, long ones cut at a space."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{file} is not UTF-8 text. Save it as plain text in UTF-8.") from None
    except OSError as error:
        raise DataError(f"{file} cannot be read: {error.strerror}. Check its permissions.") from None
    for paragraph in re.split(r"\n\s*\n", text):
        for piece in textwrap.wrap(" ".join(paragraph.split()), PASSAGE_LENGTH):
            yield Passage(source=file.name, text=piece)
