"""Model files on disk."""

import os
from pathlib import Path

from agentcf.language.model import VERSION, Model, parse


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file."""
    return parse(Path(path).read_text(encoding="utf-8-sig"), source=Path(path).name)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model file, with its format version."""
    Path(path).write_text(f"version {VERSION}\n{model}\n", encoding="utf-8")
