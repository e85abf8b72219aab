import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT
from support.fake_providers import Provider
from typer.testing import CliRunner

import agentcf
from agentcf import Change, DataError
from agentcf.cli import app

ASK = {"role": "user", "content": "Umbrella?"}
FUNCTION = {"name": "weather", "arguments": '{"city":"Oslo"}'}
LOGS = {
    "openai": [
        ASK,
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "type": "function", "function": FUNCTION}]},
        {"role": "tool", "tool_call_id": "1", "content": "sun"},
        {"role": "assistant", "content": "No."},
    ],
    "responses": [
        ASK,
        {"type": "function_call", "call_id": "1", **FUNCTION},
        {"type": "function_call_output", "call_id": "1", "output": "sun"},
        {"role": "assistant", "content": "No."},
    ],
    "anthropic": [
        ASK,
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "1", "name": "weather", "input": {"city": "Oslo"}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "sun"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "No."}]},
    ],
}


def command(*words):
    return CliRunner().invoke(app, ["episodes", *map(str, words)], catch_exceptions=False).stdout


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_is_imported_whole(kind, tmp_path):
    record = {"model": "m", "reward": 0, "extra": {"$type": [None]}, "messages": LOGS[kind]}
    episode = agentcf.load_episode(agentcf.import_episodes([record], folder=tmp_path)[0].path)
    assert episode.inputs | episode.config | {"messages": episode.messages} == record
    assert [call.kind for call in episode.calls] == ["message", "llm", "tool", "llm"]
    assert (episode.calls[2].name, episode.calls[2].input, episode.calls[2].output) == (
        "weather",
        {"city": "Oslo"},
        "sun",
    )
    assert (episode.outcome, episode.score) == ("No.", 0)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(LOGS["openai"], indent=2),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, LOGS["openai"])),
        json.dumps({"traj": LOGS["openai"]}),
        json.dumps(
            {"request": {"messages": LOGS["openai"][:3]}, "response": {"choices": [{"message": LOGS["openai"][3]}]}}
        ),
    ],
)
def test_the_usual_layouts_are_read(text, tmp_path):
    (tmp_path / "log").write_text(text)
    assert [each.messages for each in agentcf.import_episodes(tmp_path / "log")] == [LOGS["openai"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no conversation"),
        ('{"messages": [{"role": "user"}]}\n{"messages": [', "line 2"),
        ('{"messages": [{"role": "user"}]}\n{"messages": [{"role": "user"}, 3]}', "conversation 2, message 2"),
        ('[{"role": "assistant", "tool_calls": [1]}]', "neither provider's form"),
        ('[{"role": "ASSISTANT"}]', "is none of"),
        ("[" * 100_000, "nested"),
    ],
    ids=range(6),
)
def test_a_bad_log_is_refused_and_nothing_is_written(text, message, tmp_path):
    (tmp_path / "log").write_text(text)
    with pytest.raises(DataError, match=message):
        agentcf.import_episodes(tmp_path / "log", folder=tmp_path / "episodes")
    assert not (tmp_path / "episodes").exists()


@pytest.mark.parametrize("kind", LOGS)
def test_a_fork_samples_both_arms_from_the_changed_point(kind):
    provider = Provider(lambda body: "Yes." if "rain" in json.dumps(body) else "No.")
    client = provider.anthropic() if kind == "anthropic" else provider.openai()
    (episode,) = agentcf.import_episodes({"model": "m", "messages": LOGS[kind]})
    options = {"k": 3, "score": lambda run: run.outcome == "Yes."}
    result = agentcf.fork(episode, client, Change.result("weather", "rain"), **options)
    assert (result.answer.value, result.effect.value, len(provider.requests)) == (1, 1, 6)
    assert (result.divergence.first, result.divergence.second) == ("sun", "rain")

    bergen = Change.action(0, tool="weather", arguments={"city": "Bergen"})
    with pytest.raises(agentcf.UnrecordedCall):
        agentcf.fork(episode, client, bergen, **options)
    result = agentcf.fork(episode, client, bergen, simulate={"weather": lambda city: "rain"}, **options)
    assert [run.outcome for run in (*result.runs, *result.control)] == ["Yes."] * 3 + ["No."] * 3
    assert {run.calls[1].input["city"] for run in result.control} == {"Oslo"}


def test_the_commands_import_list_show_and_diff(tmp_path):
    other = json.loads(json.dumps(LOGS["openai"]).replace('"1"', '"2"').replace("sun", "\\u001b[2Jrain"))
    (tmp_path / "log.jsonl").write_text("\n".join(json.dumps({"messages": each}) for each in (LOGS["openai"], other)))
    command("import", tmp_path / "log.jsonl")
    first, second = (each["id"][:8] for each in json.loads(command("import", tmp_path / "log.jsonl", "--json")))
    assert len(json.loads(command("list", "--json"))) == 2
    assert 'weather(city="Oslo") -> "sun"' in command("show", first)
    assert json.loads(command("show", first, "--json"))["outcome"] == "No."
    assert json.loads(command("diff", first, second, "--json"))["divergence"]["step"] == 2
    assert "\x1b" not in command("show", second) + command("diff", first, second) + command("list")


def test_an_episode_with_a_line_missing_is_refused(tmp_path):
    path = agentcf.import_episodes(LOGS["openai"], folder=tmp_path)[0].path
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:2] + lines[3:]))
    with pytest.raises(DataError, match="event 2 is missing"):
        agentcf.load_episode(path)
    path.write_text("".join(lines[:3]) + "spoilt\n")
    with pytest.raises(DataError, match="event 3 is missing"):
        agentcf.load_episode(path)


def test_the_example_replays_its_recorded_episodes_with_no_model(hosted, tmp_path):
    for folder in ("examples", "traces/refund_agent"):  # It keeps its finding beside the episodes.
        shutil.copytree(ROOT / folder, tmp_path / folder)
    printed = subprocess.check_output([sys.executable, tmp_path / "examples/refund_agent.py"], text=True)
    assert printed.count("reproduced: True, live calls: 0") == 3
    assert "with limit = 1000 and paused = false" in printed
    assert "replays: []" in printed
    assert hosted.requests == []


@pytest.mark.parametrize("read", [agentcf.load_episode, agentcf.import_episodes])
def test_a_path_in_the_home_of_no_user_is_a_missing_file(read):
    with pytest.raises(DataError, match="no-such-user"):
        read("~no-such-user/log.jsonl")
