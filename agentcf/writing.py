"""Write a file so that it is never seen half done."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from agentcf.errors import DataError
from agentcf.quoting import quote

DRAFT = ".agentcf-"
"""How the name of an unfinished file starts. Only a killed process leaves one behind."""


@contextmanager
def replacing(file: Path, private: bool = True) -> Iterator[TextIO]:
    """The file holds all that the block wrote, or what it held before. Only its owner can read a private one."""
    target = Path(os.path.realpath(file))  # Replace what a link points to, not the link.
    draft = target.with_name(DRAFT + secrets.token_hex(8))
    try:
        draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
        with draft.open("w", encoding="utf-8", newline="\n") as out:
            yield out
            out.flush()
            os.fsync(out.fileno())
        if target.is_file() and not private:
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise DataError(f"{quote(str(file), 200)} cannot be written: {error.strerror}. Choose another path.") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def write_atomically(file: Path, text: str, private: bool = True) -> None:
    with replacing(file, private) as out:
        out.write(text)


def check_absent(file: Path) -> None:
    if os.path.lexists(file):
        raise DataError(f"{file} exists, and an export does not overwrite. Remove it, or name a new file.")
