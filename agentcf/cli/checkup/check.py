"""The result of one check."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentcf.errors import AgentCFError


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "broken"]
    detail: str
    fix: str = ""


def broken_by(name: str, error: AgentCFError, fix: str) -> Check:
    """An error's last sentence is the way out. `fix` serves if it has only one."""
    cause, _, way_out = str(error).rpartition(". ")
    return Check(name, "broken", f"{cause}.", way_out) if cause else Check(name, "broken", way_out, fix)


def nearest_existing(folder: Path) -> Path:
    return next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))


def why_unwritable(folder: Path) -> str | None:
    """Why files cannot be made in this folder, which need not exist yet."""
    found = nearest_existing(folder)
    if not os.path.isdir(found):
        return f"{found} is not a folder."
    return None if os.access(found, os.W_OK | os.X_OK) else f"The folder {found} cannot be written."
