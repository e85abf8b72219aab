import copy
import gzip
import json
import random

import pytest
from support import trace_samples as samples
from support.fake_providers import Provider
from support.trace_samples import ANSWER, CHAT, QUESTION, RESULTS, SYSTEM, TOOLS, TRACES, write
from typer.testing import CliRunner

import agentcf
from agentcf import Change, DataError
from agentcf.cli import app
from agentcf.episodes.importing import records
from agentcf.episodes.transcripts import actions_of, left_out_of, model_calls, spans_of, transcript_of

ACTIONS = [("weather", {"city": "Oslo"}, False), ("weather", {"city": "Bergen"}, True)]


def actions(episode):
    return [(each.name, each.arguments, bool(each.error)) for each in actions_of(episode)]


def kinds(episode):
    return [call.kind for call in episode.calls]


def said(messages):
    return [
        (x["role"], x["content"], [y["id"] for y in x.get("tool_calls", ())], x.get("tool_call_id")) for x in messages
    ]


@pytest.mark.parametrize("form", TRACES)
def test_every_format_gives_the_same_run(form, tmp_path):
    (saved,) = agentcf.import_episodes(write(tmp_path / "traces.jsonl", TRACES[form]), folder=tmp_path / "episodes")
    episode, has_system = agentcf.load_episode(saved.path), form != "claude code"
    first, second = model_calls(episode)
    assert kinds(episode) == ["llm", "tool", "tool", "llm"]
    assert (actions(episode), episode.calls[1].output, episode.outcome) == (ACTIONS, "sun", ANSWER)
    assert said([*second.prompt, second.reply]) == said(episode.messages) == said(CHAT[not has_system :])
    assert (first.model, first.tools) == ("m", TOOLS * has_system)
    assert [first.tokens, second.tokens] == [{"input": 20, "output": 7}, {"input": 50, "output": 7}]
    assert [call.seconds for call in episode.calls] == [2, 1, 1 if has_system else 2, 3]
    assert (episode.started - samples.START).total_seconds() == (0 if has_system else 1)
    assert episode.score == (1 if form.startswith("lang") and form != "langfuse page" else None)
    assert bool(left_out_of(episode)) != has_system
    if has_system:
        root, *inside = (about for _, about in spans_of(episode))
        assert [each["parent"] for each in inside] == [root["id"]] * 4


@pytest.mark.parametrize("form", ["otlp", "langfuse", "langsmith", "claude code"])
def test_an_export_imports_back_to_the_same_calls(form):
    (episode,) = agentcf.import_episodes(TRACES[form])
    (again,) = agentcf.import_episodes(json.loads(json.dumps(agentcf.export_otlp(episode))))
    assert [(x.kind, x.name, x.seconds, x.error) for x in again.calls] == [
        (x.kind, x.name, x.seconds, x.error) for x in episode.calls
    ]
    one, other = ([(said([*x.prompt, x.reply]), x.tools, x.tokens) for x in model_calls(y)] for y in (episode, again))
    assert (one, actions(again), again.score, again.outcome) == (other, ACTIONS, episode.score, ANSWER)


def test_the_spans_of_a_trace_are_gathered_from_any_order_and_any_file(tmp_path):
    listed = [each for number in (1, 2, 3) for each in samples.spans(samples.current, number)]
    listed += listed[:2]  # An exporter retried.
    random.Random(0).shuffle(listed)
    (tmp_path / "in").mkdir()
    write(tmp_path / "in/a.jsonl", listed[:7])
    (tmp_path / "in/b.json.gz").write_bytes(gzip.compress(json.dumps(samples.otlp(listed[7:])).encode()))
    assert [actions(each) for each in agentcf.import_episodes(tmp_path / "in")] == [ACTIONS] * 3


def test_a_call_that_two_tracers_report_counts_once():
    listed = samples.spans(samples.current)
    bare = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    inner = listed[0] | {"span_id": "f" * 16, "parent_span_id": listed[0]["span_id"], "attributes": bare}
    (episode,) = agentcf.import_episodes([*listed, inner])
    assert kinds(episode) == ["llm", "tool", "tool", "llm"]
    assert said(model_calls(episode)[0].prompt) == said(CHAT[:2])


def test_with_no_tool_spans_the_calls_are_read_from_the_prompts():
    (episode,) = agentcf.import_episodes([x for x in samples.spans(samples.openinference) if x["name"] != "weather"])
    assert [(x.input, x.output) for x in episode.calls if x.kind == "tool"] == [
        ({"city": k}, v) for k, v in RESULTS.items()
    ]


def test_a_sub_agent_is_nested_in_the_call_that_started_it(tmp_path, caplog):
    main = json.loads(json.dumps(samples.claude_code()).replace("weather", "Task"))
    main[3]["toolUseResult"] = {"agentId": "helper"}
    del main[4], main[2]
    inner = json.loads(json.dumps(samples.claude_code(agentId="helper", isSidechain=True)).replace("Oslo", "Moss"))
    for at, entry in enumerate(inner):
        entry["timestamp"] = samples.iso(3.1 + at / 10)
    (tmp_path / "s1/subagents").mkdir(parents=True)
    agentcf.import_episodes(write(tmp_path / "s1.jsonl", main))
    assert "sub-agent's own calls are in another file" in caplog.text
    write(tmp_path / "s1/subagents/agent-helper.jsonl", inner)
    (episode,) = agentcf.import_episodes(tmp_path)
    shown = [(each.depth, each.name) for each in transcript_of(episode) if each.role in ("call", "result")]
    assert shown == [(0, "Task"), (1, "weather"), (1, "weather"), (1, "weather"), (0, "Task")]


def test_a_compaction_starts_the_prompt_afresh():
    entry = {"sessionId": "s1", "timestamp": samples.iso(20)}
    later = [
        entry | {"uuid": "c", "parentUuid": None, "type": "system", "subtype": "compact_boundary"},
        entry | {"uuid": "d", "parentUuid": "c", "type": "user", "message": {"role": "user", "content": "So far: sun"}},
        entry | {"uuid": "e", "parentUuid": "d", "type": "assistant", "message": {"id": "z", **CHAT[-1]}},
    ]
    (episode,) = agentcf.import_episodes(samples.claude_code() + later)
    assert model_calls(episode)[-1].prompt == [{"role": "user", "content": "So far: sun"}]


def test_of_several_scores_none_is_guessed(tmp_path):
    trace = samples.langfuse()
    trace["scores"].append({"id": "other", "name": "toxic", "value": 0.25})
    (unscored,) = agentcf.import_episodes([trace], folder=tmp_path)
    assert unscored.score is None and "--score" in left_out_of(unscored)[0]
    assert agentcf.import_episodes([trace], score="metadata.ticket")[0].score == 7
    assert agentcf.import_episodes([trace], score="toxic", folder=tmp_path)[0].score == 0.25
    assert agentcf.find_patterns(tmp_path).passed.runs + agentcf.find_patterns(tmp_path).unscored == 1
    with pytest.raises(DataError, match="tocix"):
        agentcf.import_episodes([trace], score="tocix")


def test_secrets_reach_no_file_even_where_another_trace_had_the_same_text(tmp_path):
    echoing, naming = samples.langfuse(1), samples.langfuse(2)
    echoing["input"] = naming["input"] = "Try hunter2hunter2 and sk-abcdefghijklmnopqrstuvwx"
    naming["observations"][0]["metadata"] = {"password": "hunter2hunter2"}
    texts = [each.path.read_text() for each in agentcf.import_episodes([echoing, naming], folder=tmp_path)]
    assert "hunter2" not in texts[1] and "sk-abc" not in "".join(texts)
    assert "Oslo" not in repr(
        agentcf.import_episodes([echoing], redact=lambda text: text.replace("Oslo", "X"))[0].events
    )


def test_a_trace_of_one_conversation_can_be_forked():
    provider = Provider(lambda body: "Yes." if "rain" in json.dumps(body) else "No.")
    (episode,) = agentcf.import_episodes(TRACES["langsmith"])
    change = Change.result("weather", "rain", call=0)
    result = agentcf.fork(episode, provider.openai(), change, k=2, score=lambda run: run.outcome == "Yes.")
    assert (result.effect.value, provider.requests[0]["tools"]) == (1, TOOLS)


GEMINI = [
    {"role": "user", "parts": [{"text": QUESTION}]},
    {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": {"city": x}}} for x in RESULTS]},
    {"role": "user", "parts": [{"functionResponse": {"name": "weather", "response": x}} for x in RESULTS.values()]},
    {"role": "model", "parts": [{"text": ANSWER}]},
]
BEDROCK = [
    {"role": "user", "content": [{"text": QUESTION}]},
    {
        "role": "assistant",
        "content": [{"toolUse": {"toolUseId": x, "name": "weather", "input": {"city": x}}} for x in RESULTS],
    },
    {
        "role": "user",
        "content": [{"toolResult": {"toolUseId": k, "content": [{"text": v}]}} for k, v in RESULTS.items()],
    },
    {"role": "assistant", "content": [{"text": ANSWER}]},
]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": list(map(samples.with_parts, CHAT))},
        {"messages": list(map(samples.for_langchain, CHAT))},
        {"messages": [*CHAT[:2], samples.for_langchain(CHAT[2])["kwargs"] | {"role": "assistant"}, *CHAT[3:]]},
        {"contents": GEMINI[:3], "candidates": [{"content": GEMINI[3]}]},
        {"messages": BEDROCK[:3], "output": {"message": BEDROCK[3]}},
        {"input": CHAT[:-1], "output": CHAT[-1]},
        {"input": CHAT[:2], "output": CHAT[2:]},
        {"messages": CHAT[:-1], "response": ANSWER},
        {"messages": CHAT[:-1], "choices": [{"message": CHAT[-1]}]},
        {"messages": CHAT, "output": ANSWER},
    ],
    ids=range(10),
)
def test_a_log_in_another_shape_keeps_its_replies_and_calls(record):
    (episode,) = agentcf.import_episodes([record])
    assert (actions(episode), episode.outcome, len(model_calls(episode))) == (ACTIONS, ANSWER, 2)
    assert [call.output for call in episode.calls if call.kind == "tool"] == list(RESULTS.values())


def spoilt(listed, **fields):
    return [listed[0] | fields, *listed[1:]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (spoilt(samples.spans(samples.current), start_time="01/03/2026"), "`01/03/2026` is not a time"),
        (spoilt(samples.spans(samples.current), attributes=[{"value": 1}]), "lacks `key`"),
        ([samples.langfuse() | {"observations": ["o1"]}], "by id alone"),
        (samples.spans(lambda *_: {"http.method": "GET"}), "No span is marked as a model or tool call"),
    ],
    ids=range(4),
)
def test_a_trace_that_cannot_be_read_is_refused_and_nothing_is_written(given, message, tmp_path):
    with pytest.raises(DataError, match=message):
        agentcf.import_episodes(write(tmp_path / "traces.jsonl", given), folder=tmp_path / "episodes")
    assert not (tmp_path / "episodes").exists()


def test_the_command_counts_the_calls_and_says_what_it_left_out(tmp_path):
    silent = copy.deepcopy(samples.spans(samples.current, 2))
    del silent[0]["attributes"]["gen_ai.output.messages"]
    path = write(tmp_path / "traces.jsonl", [*samples.spans(samples.current), {"hello": 1}, *silent])
    for _ in range(2):
        result = CliRunner().invoke(app, ["episodes", "import", str(path), "--folder", str(tmp_path / "episodes")])
    assert "Imported 2" in result.stdout and "model calls: 4, tool calls: 4" in result.stdout
    assert "left out 1 record" in result.stderr and "no prompt or no reply" in result.stderr
    (first, _) = sorted((tmp_path / "episodes").iterdir())
    shown = CliRunner().invoke(app, ["episodes", "show", str(first)]).stdout
    assert all(line in shown for line in (*SYSTEM.split("\n"), QUESTION, "Today's sky."))


def test_the_browse_tool_shows_the_prompts():
    client = agentcf.wrap(Provider(lambda body: ANSWER).anthropic())

    @agentcf.record
    def ask():
        client.messages.create(model="m", max_tokens=9, system=SYSTEM, messages=CHAT[1:2])

    ask()
    shown = agentcf.Toolset(pipelines=[ask], episodes=[agentcf.last_episode()]).call("browse", {"name": "last"})
    assert shown["prompts"] == [{"role": "system", "text": SYSTEM}, {"role": "user", "text": QUESTION}]


def test_a_bulk_export_in_parquet_is_read(tmp_path):
    import duckdb

    rows = [{k: json.dumps(v) if isinstance(v, dict) else v for k, v in run.items()} for run in samples.langsmith()]
    duckdb.read_json(str(write(tmp_path / "runs.jsonl", rows))).write_parquet(str(tmp_path / "runs.parquet"))
    assert [actions(each) for each in agentcf.import_episodes(tmp_path / "runs.parquet")] == [ACTIONS]


@pytest.mark.parametrize("chunk", [1, 7, 300])
def test_a_file_read_in_small_chunks_gives_what_json_gives(chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "CHUNK", chunk)
    values = [{"a": [1.5e3, "é\U0001f600", None, True], "data": [1]}, 1234567, "x" * 40, -1.25e-7, {}]
    (path := tmp_path / "log").write_text(json.dumps(values, indent=1) + "\n" + "\n".join(map(json.dumps, values)))
    assert [each.value for each in records.read_records(path)] == values * 2
    path.write_text(json.dumps(TRACES["otlp"][0]), "utf-16")
    assert [actions(each) for each in agentcf.import_episodes(path)] == [ACTIONS]
    path.write_text('{"a": 1}\n\n  {"a": tru}')
    with pytest.raises(DataError, match="line 3, column 9"):
        list(records.read_records(path))
