"""`ask`, in Python and on the command line."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.scripted_server import Fails, translation

import agentcf
from agentcf.cli import main
from agentcf.events import read_events

QUESTION = "The job fails if the disk is full. The job failed. Would it have failed with room on the disk?"
DRAFT = translation([([], "full in {0, 1}"), ([1], "fails = full")], "P(fails[full=0] | fails)", yes_no=True)


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["agentcf", "ask", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return command


def test_sync_and_async_agree_and_write_nothing(hosted):
    hosted.script = [DRAFT, DRAFT]
    answer = agentcf.ask(QUESTION)
    assert answer.verdict == "no"
    assert asyncio.run(agentcf.ask_async(QUESTION)).model_dump() == answer.model_dump()
    assert not Path(os.environ["AGENTCF_HOME"]).exists()


def test_a_trace_is_written_on_request(hosted, tmp_path):
    hosted.script = [DRAFT]
    agentcf.ask(QUESTION, trace=tmp_path / "trace.jsonl")
    event, _review = read_events(tmp_path / "trace.jsonl")
    assert (event.kind, event.output["text"]) == ("llm", DRAFT.text)


def test_a_question_over_budget_abstains_before_any_call(hosted, monkeypatch):
    monkeypatch.setenv("AGENTCF_TOKEN_BUDGET", "100")
    for answer in (agentcf.ask(QUESTION), asyncio.run(agentcf.ask_async(QUESTION))):
        assert answer.status == "abstained"
        assert "budget" in answer.reason
    assert hosted.requests == []


@pytest.mark.parametrize(
    ("question", "options", "words"),
    [
        (" ?\n", {}, "empty"),
        (None, {}, "not text"),
        ("Why? " * 5000, {}, "20,000"),
        ("Why? " * 1000, {"llm": "embedded"}, "3,000"),
        (QUESTION, {"model": "gpt-5"}, "use `llm`"),
    ],
)
def test_bad_input_is_refused_before_any_call(hosted, question, options, words):
    with pytest.raises(agentcf.AgentCFError, match=words):
        agentcf.ask(question, **options)
    assert hosted.requests == []


def test_the_command_prints_one_json_value_names_the_llm_and_keeps_a_trace(hosted, run):
    hosted.script = [DRAFT]
    code, out, err = run(QUESTION, "--json", "--llm", "openai:m")
    assert (code, json.loads(out)["verdict"], json.loads(out)["query"]) == (0, "no", "P(fails[full=0] | fails)")
    assert "openai:m" in err
    assert len(list(Path(os.environ["AGENTCF_HOME"]).glob("traces/*.jsonl"))) == 1


def test_a_saved_model_keeps_its_sentences_and_can_be_asked_about(hosted, run):
    hosted.script = [DRAFT, translation([], "P(fails[full=1])", yes_no=True)]
    assert "The job fails if the disk is full." in run(QUESTION, "--save", "job.causal")[1]
    assert "fails = full  # The job fails if the disk is full." in Path("job.causal").read_text()
    assert json.loads(run("Would a full disk fail it?", "--model", "job.causal", "--json")[1])["verdict"] == "yes"


@pytest.mark.parametrize(
    ("path", "words"), [("mine.causal", "does not overwrite"), ("no/such.causal", "no folder"), ("a.txt", ".causal")]
)
def test_save_fails_before_any_call_and_destroys_nothing(hosted, run, path, words):
    Path("mine.causal").write_text("x = 1")
    code, _, err = run(QUESTION, "--save", path)
    assert (code, hosted.requests, Path("mine.causal").read_text()) == (2, [], "x = 1")
    assert words in err


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_answer(hosted, run, tmp_path):
    def reply(body):
        (tmp_path / "job.causal").write_text("x = 1")
        return DRAFT

    hosted.script = reply
    code, out, _ = run(QUESTION, "--save", "job.causal", "--json")
    assert (code, json.loads(out)["verdict"], Path("job.causal").read_text()) == (2, "no", "x = 1")


def test_a_provider_failure_exits_2_with_its_message(hosted, run):
    hosted.script = [Fails(401)]
    code, out, err = run(QUESTION)
    assert (code, out) == (2, "")
    assert "rejected the API key" in err


def test_importing_ask_loads_no_sdk():
    code = "import sys, agentcf.cli, agentcf.agent.ask; print({'openai', 'anthropic', 'xllamacpp'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


def test_a_deterministic_router_asks_as_the_argument_does_even_through_a_tool(hosted):
    hosted.script = [DRAFT] * 4
    router = agentcf.Router(deterministic=True)
    asks = (
        lambda: agentcf.ask(QUESTION),
        lambda: agentcf.ask(QUESTION, deterministic=True),
        lambda: agentcf.Toolset(router=router).call("what_if", {"question": QUESTION}),
        lambda: asyncio.run(router.ask_async(QUESTION)),
    )
    sent = []
    for ask in asks:
        before = len(hosted.requests)
        ask()
        sent.append(hosted.requests[before])
    assert sent[0] != sent[1] == sent[2] == sent[3]
