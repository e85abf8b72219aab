"""The README's three stories, run as they are printed, from an empty folder. Only the trace holds a model's replies."""

import json
import re
import runpy
import shlex
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import ROOT
from support.tool_calling import calling

from agentcf.cli import main
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.weights import MODEL


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(title):
    section = (ROOT / "README.md").read_text("utf-8").partition(f"## {title}\n")[2].partition("\n## ")[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.S | re.M)


def run(script):
    Path("story.py").write_text(script, "utf-8")
    return runpy.run_path("story.py", run_name="__main__")


def test_a_what_if_in_english_gives_what_is_shown_on_the_embedded_models_recorded_replies(monkeypatch, capsys):
    command, shown = re.fullmatch(r'\$ (.*?")\n(.*)', blocks("Ask a what-if")[0], re.S).groups()
    absent = SimpleNamespace(name=f"embedded:{MODEL}", completes=True, send=lambda _: pytest.fail("Not recorded."))
    client = LLM(absent, replies=recorded_replies(ROOT / "traces/questions.jsonl"))
    import_module("agentcf.agent.ask")  # Or the router, if first imported now, would keep the stand-in.
    monkeypatch.setattr("agentcf.llm.providers.connect", lambda llm, trace: client)
    monkeypatch.setattr(sys, "argv", shlex.split(command))
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 0 and capsys.readouterr().out.startswith(shown)


@pytest.mark.parametrize(
    ("title", "first"), [("Ask a what-if", 1), ("Find why a run failed", 0), ("Give an agent the tools", 0)]
)
def test_a_script_prints_what_is_shown_with_no_key(title, first, capsys):
    script, shown = blocks(title)[first : first + 2]
    run(script)
    assert capsys.readouterr().out == shown


def test_the_agents_loop_returns_a_tools_result_through_the_real_sdk(hosted):
    script, _, loop = blocks("Give an agent the tools")
    asked = {"model": "a -> b \n P(b | a) = 0.8 \n P(b | not a) = 0.6", "query": "necessity(a, b)"}
    hosted.script = calling([("evaluate", asked)])
    (result,) = json.loads(run(script + loop)["reply"].output_text)
    assert json.loads(result)["bounds"] == pytest.approx([(0.8 - 0.6) / 0.8, (1 - 0.6) / 0.8])  # Tian and Pearl's.
