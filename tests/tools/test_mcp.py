"""The real `mcp` client, and `agentcf mcp` as its child process."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support.tool_calling import RAIN, SLIP
from typer.testing import CliRunner

import agentcf
from agentcf.cli import app
from agentcf.tools.server import MOST_AT_ONCE, listing

COMMAND = str(Path(sys.executable).parent / "agentcf")
NOISY = """
import os, time
import agentcf

print("loading")
os.system("echo a child process")

@agentcf.record
def job(slow=0):
    print("a line that is never ended", end="")
    os.write(1, b"straight to the descriptor")
    if slow:
        agentcf.tool(name="nap", read_only=True)(lambda: time.sleep(600))()
    return 1

job()
tools = agentcf.Toolset(pipelines=[job], episodes=[agentcf.last_episode()])
"""


def test_the_client_lists_the_tools_and_gets_the_answer():
    async def session():
        async with Client(StdioServerParameters(command=COMMAND, args=["mcp"], env=dict(os.environ))) as client:
            calls = [("evaluate", SLIP), ("evaluate", SLIP | {"query": "P(wat)"}), ("nothing", {})]
            return await client.list_tools(), [await client.call_tool(*call) for call in calls]

    listed, (answer, misspelt, unknown) = asyncio.run(session())
    assert tuple(tool.name for tool in listed.tools) == agentcf.Toolset().names
    assert json.loads(answer.content[0].text) == answer.structured_content and not answer.is_error
    assert round(answer.structured_content["value"], 3) == 0.526
    assert misspelt.is_error and "Did you mean `wet`?" in misspelt.content[0].text
    assert unknown.is_error and "The tools are" in unknown.content[0].text
    assert agentcf.Ledger().claim(answer.structured_content["claim"]).query == SLIP["query"]


def test_a_noisy_and_slow_pipeline_neither_corrupts_nor_blocks_the_server(tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = subprocess.Popen([COMMAND, "mcp", "--toolset", f"{tmp_path}/noisy.py:tools"], text=True, **pipes)

    def send(method, params, **id):
        print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=server.stdin, flush=True)

    def replay(id, *changes):
        send("tools/call", {"name": "replay", "arguments": {"episode": "last", "changes": changes}}, id=id)

    try:
        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        assert json.loads(server.stdout.readline())["id"] == 1
        send("notifications/initialized", {})
        for slow in range(10, 10 + MOST_AT_ONCE):
            replay(slow, {"kind": "setting", "target": "slow", "value": 1})
        send("ping", {}, id=2)
        assert json.loads(server.stdout.readline())["id"] == 2
        send("notifications/cancelled", {"requestId": 10})  # Its slot is the only one to be had.
        replay(3)
        quick = json.loads(server.stdout.readline())
        assert (quick["id"], quick["result"]["structuredContent"]["value"]) == (3, 1)
        rest, printed = server.communicate(timeout=30)
    finally:
        server.kill()
    assert all("jsonrpc" in json.loads(line) for line in rest.splitlines())
    assert all(each in printed for each in ("loading", "a child process", "never ended", "the descriptor"))


def test_flags_register_models_by_name(tmp_path, monkeypatch):
    served = []
    monkeypatch.setattr(agentcf.Toolset, "serve", lambda toolset: served.append(toolset))
    (file := tmp_path / "rain.causal").write_text(RAIN)
    CliRunner().invoke(app, ["mcp", "--no-store", "--model", str(file), "--model", f"weather={file}"])
    assert list(served[0].call("browse")["models"]) == ["rain", "weather"]
    assert not Path(os.environ["AGENTCF_HOME"]).exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--toolset", "my_agent"], "Write it as"),
        (["--toolset", "absent.py:tools"], "no file"),
        (["--toolset", "an_absent_module:tools"], "No module named"),
        (["--toolset", "json:loads"], "no Toolset named"),
        (["--toolset", "json:loads", "--beliefs"], "no other option"),
        (["--no-store", "--beliefs"], "rules out"),
        (["--no-store", "--only", "evalute"], "Did you mean `evaluate`?"),
        (["--bank", "absent"], "absent"),
        (["--model", "absent.causal"], "absent.causal"),
    ],
)
def test_a_wrong_option_is_named(options, words, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    error = CliRunner().invoke(app, ["mcp", *options]).exception
    assert isinstance(error, agentcf.AgentCFError) and words in str(error)


def test_each_tool_says_whether_it_reads_writes_or_may_act(everything, store):
    def hinted(toolset, hint):
        return {tool.name for tool in listing(toolset._tools.values()).tools if getattr(tool.annotations, hint)}

    reading = {"claims", "browse", "consult_beliefs", "explain_belief", "solve_case"}
    assert hinted(everything, "read_only_hint") == reading
    assert hinted(agentcf.Toolset(), "read_only_hint") == {*agentcf.Toolset().names} - {"resolve_claim"}
    assert hinted(everything, "destructive_hint") == set()
    live = agentcf.Toolset(store, pipelines=[agentcf.Replayable(agentcf.record(lambda: 1), live=["send"])])
    assert hinted(live, "destructive_hint") == hinted(live, "open_world_hint") == {"what_if", "replay", "postmortem"}
