"""Model files on disk."""

import os
from collections.abc import Callable
from pathlib import Path

from agentcf.errors import DataError
from agentcf.language.formats.bif import read_bif
from agentcf.language.formats.dagitty import read_dagitty
from agentcf.language.formats.dot import read_dot
from agentcf.language.formats.exporting import to_dot, to_mermaid
from agentcf.language.formats.json import read_json
from agentcf.language.functions import parse_function, read_python
from agentcf.language.limits import MAX_CHARACTERS
from agentcf.language.model import VERSION, Model, parse, structure_of
from agentcf.language.structure import place
from agentcf.quoting import quote
from agentcf.writing import write_atomically

__all__ = ["load", "parse_function", "save", "to_causal", "to_dot", "to_json", "to_mermaid"]

MAX_JSON_CHARACTERS = 10 * MAX_CHARACTERS
"""JSON spells out each statement's fields, and every model that can be saved must load again."""

_READERS: dict[str, Callable[[str, str], Model]] = {
    ".causal": lambda text, source: parse(text, source=source),
    ".json": read_json,
    ".bif": read_bif,
    ".dot": read_dot,
    ".gv": read_dot,
    ".dagitty": read_dagitty,
    ".py": read_python,
}


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model from a `.causal`, `.json`, `.bif`, `.dot`, `.gv`, `.dagitty` or `.py` file.

    The ending may be in any letter case. The file is UTF-8, of at most 5 million characters, or 50 million for JSON. Of
    a `.py` file, it reads the function that is named like the file, or else the one that no other calls.
    """
    file = _as_path(path)
    if not os.path.isfile(file):
        cause = "is a folder or a stream, not a file" if os.path.exists(file) else "does not exist"
        raise DataError(f"{quote(str(file), 200)} {cause}. Give the path of a model file.")
    suffix = file.suffix.lower()
    if suffix not in _READERS:
        raise DataError(f"{file.name}: the ending does not name a model's format. Use one of {', '.join(_READERS)}.")
    text = read_text(file, MAX_JSON_CHARACTERS if suffix == ".json" else MAX_CHARACTERS)
    return _READERS[suffix](text, file.name)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model to a `.causal` or `.json` file. If that fails, an existing file is left as it was."""
    file = _as_path(path)
    write = {".causal": to_causal, ".json": to_json}.get(file.suffix.lower())
    if write is None:
        raise DataError(f"{quote(str(file), 200)}: a model is saved as .causal or .json. End the name with one.")
    write_atomically(file, write(model), private=False)


def to_causal(model: Model) -> str:
    """The text of a `.causal` file, with its format version."""
    structure_of(model)
    return f"version {VERSION}\n{model}\n"


def to_json(model: Model) -> str:
    """The text of a `.json` file."""
    structure_of(model)
    return model.model_dump_json(indent=2) + "\n"


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Expected the path of a model file, not a {type(path).__name__}.")
    written = os.fsdecode(path)
    if "\n" in written or "\0" in written:
        raise DataError(f"{quote(written)} is not a path. To read a model from its text, use `agentcf.parse`.")
    return Path(written)


def read_text(file: Path, limit: int) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(limit + 1)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{place(file.name, line)}: this is not UTF-8 text. Save the file as text in UTF-8.") from None
    except OSError as error:
        raise DataError(f"{file.name} cannot be read: {error.strerror}. Check its permissions.") from None
    if len(text) > limit:
        raise DataError(f"{file.name} is past the limit of {limit:,} characters. Split it.")
    if not text.strip():
        raise DataError(f"{file.name} is empty. Save the model again.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise DataError(f"{place(file.name, line)}: a NUL byte is not text. Save the file as text in UTF-8.")
    return text
