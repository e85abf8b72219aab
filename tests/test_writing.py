"""Files are written whole or not at all."""

import errno

import pytest

from agentcf.errors import DataError
from agentcf.writing import replacing, write_atomically


def test_a_write_that_fails_midway_leaves_the_folder_as_it_was(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    write_atomically(folder / "old", "before")
    for name in ("old", "new"):
        with pytest.raises(DataError, match="No space"), replacing(folder / name) as file:
            file.write("half")
            raise OSError(errno.ENOSPC, "No space left")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"old": "before"}
    assert (folder / "old").stat().st_mode & 0o777 == 0o600
