import json

import pytest
import typer
from typer.testing import CliRunner

from agentcf.cli.export import export
from agentcf.language import load


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(export)
    (tmp_path / "g.dagitty").write_text("dag { café -> y; y <-> z }", encoding="utf-8")
    return lambda *options: CliRunner().invoke(app, [str(tmp_path / "g.dagitty"), *options]).stdout_bytes


@pytest.mark.parametrize("ending", ["causal", "json", "dot"])
def test_what_is_printed_loads_as_the_same_model(run, tmp_path, ending):
    (tmp_path / f"out.{ending}").write_bytes(run("--to", ending))
    assert str(load(tmp_path / f"out.{ending}")) == "café -> y\ny <-> z"


def test_json_wraps_the_text(run):
    printed = json.loads(run("--to", "Mermaid", "--json"))
    assert printed["format"] == "mermaid"
    assert printed["text"].startswith('flowchart LR\n  n0["café"]\n')
