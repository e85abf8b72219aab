"""Whatever goes wrong, the command says so in words."""

import errno
import os
import subprocess
import sys
import tempfile

import pytest
from support import ROOT

RAIN = ROOT / "examples" / "rain.causal"
READERS = {
    "query FILE P(wet)": ".causal",
    "export FILE --to dot": ".bif",
    "threshold FILE --score a --outcome b --from 1": ".csv",
    "compare FILE --arm a --item b --outcome c": ".parquet",
    "episodes show FILE": ".jsonl",
    "episodes import FILE": ".json",
    "store import FILE": ".jsonl",
    "claims list --store FILE": ".db",
}


@pytest.mark.parametrize("line", READERS)
def test_a_missing_or_binary_file_or_a_folder_is_named(command, tmp_path, line):
    missing, binary, folder = (tmp_path / f"{name}{READERS[line]}" for name in ("missing", "binary", "folder"))
    binary.write_bytes(bytes(range(255, 0, -1)) * 9)
    folder.mkdir()
    for path in (missing, binary, folder):
        code, out, err = command(*(path if word == "FILE" else word for word in line.split()))
        assert (code, out, path.name in err) == (2, "", True), err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["self-model", "caf\udce9"], "`caf\\udce9` is not UTF-8"),
        (["claims", "list", "--store", "postgresql://127.0.0.1/db?port=x"], "`port` option"),
    ],
)
def test_a_garbled_argument_is_named(command, words, said):
    code, _, err = command(*words)
    assert code == 2 and said in err


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (KeyboardInterrupt(), 130, ""),
        (OSError(errno.ENOSPC, "No space left on device", "out.json"), 2, "out.json: No space left on device."),
        (MemoryError(), 2, "There is not enough memory"),
        (KeyError("x"), 1, "agentcf met an unexpected KeyError."),
    ],
)
def test_no_failure_prints_a_traceback_and_a_bug_leaves_one_in_a_file(
    command, monkeypatch, tmp_path, error, status, said
):
    def fail(path):
        raise error

    monkeypatch.setattr("agentcf.load", fail)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    code, _, err = command("query", RAIN, "P(wet)")
    assert code == status and err.startswith(said) and "Traceback" not in err
    assert [str(log) in err and "in fail" in log.read_text() for log in tmp_path.iterdir()] == [True] * (status == 1)


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    program = [sys.executable, "-c", "from agentcf.cli import main; main()", "query", RAIN, "P(wet)"]
    done = subprocess.run(program, stdout=writer, stderr=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": ""})
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
