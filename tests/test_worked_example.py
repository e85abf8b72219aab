"""The worked example and the documented set-up. Only the trace holds a model's replies; the rest are scripted."""

import json
import re
import runpy
import shutil
import sys
from pathlib import Path

import anthropic
import openai
import pytest
from support import ROOT
from support.scripted_server import Says

import agentcf
from agentcf.evolve import Bank

RECALL = "A ticket about a kettle or a toaster always goes to shipping."


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["example", "--folder", str(tmp_path / "shop"), *arguments])
        runpy.run_path(str(ROOT / "examples/learning_agent.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def routing(misrouted=f'(?<!"){RECALL}'):
    """By default it follows the outdated belief where that stands as a rule, and not inside a lesson's quotes."""

    def reply(body):
        prompt = json.dumps(body)
        return Says("shipping" if re.search(misrouted, prompt) else "billing" if "my card" in prompt else "repairs")

    return reply


def assert_learnt(store):
    strengths = {each.id: each.strength for each in agentcf.Beliefs(store).all()}
    assert strengths == pytest.approx({"charge": 0.5, "fault": 0.5, "recall": 0.35, "warranty": 0.5})
    (claim,), (lesson,) = agentcf.Ledger(store).claims(), Bank(store, "lessons").memories()
    assert (claim.trigger, claim.estimate, claim.resolution.observed, claim.score.supports) == ("failure", 1, 1, True)
    assert (lesson.verification.by, lesson.case.episode) == ("replay", claim.episode)


def test_the_embedded_models_recorded_run_replays_as_the_manual_shows_it(run_example, tmp_path, monkeypatch):
    monkeypatch.setattr("agentcf.llm.embedded.Embedded.send", lambda _, asked: pytest.fail(f"Not recorded: {asked}"))
    trace = shutil.copy(ROOT / "traces/learning_agent.jsonl", tmp_path)
    printed = run_example("--llm", "embedded", "--trace", trace)

    def without_ids(text):
        return re.sub(r"\b[0-9a-f]{8}\b", "ID", text)

    shown = re.search(r"```text\n(.*?)```", (ROOT / "docs/learning.md").read_text("utf-8"), re.S)[1]
    assert without_ids(shown) in without_ids(printed)
    assert_learnt(agentcf.Store(tmp_path / "shop/store.db"))
    scores = [agentcf.load_episode(path).score for path in (tmp_path / "shop/episodes").rglob("*.jsonl")]
    assert sorted(scores) == [0, 1, 1, 1]


@pytest.mark.parametrize("llm", ["openai", "anthropic"])
def test_the_example_learns_through_a_hosted_sdk(run_example, hosted, tmp_path, llm):
    hosted.script = routing()
    assert "goes wrong without what was learnt" in run_example("--llm", llm)
    assert_learnt(agentcf.Store(tmp_path / "shop/store.db"))


@pytest.mark.parametrize(
    ("misrouted", "verdict"),
    [
        ("my card", "routine case wrong"),
        ("nothing matches this", "did not follow the outdated belief"),
        ("My kettle", "nothing was learnt"),
        ("The toaster|Note: A ticket about", "did not mend the later case"),
        ("My kettle.*Note: A ticket about", "did so without the learning too"),
    ],
)
def test_the_example_says_so_when_the_model_does_not_act_the_story(
    run_example, hosted, tmp_path, misrouted, verdict, in_process
):
    hosted.script = routing(misrouted)
    assert verdict in run_example("--llm", "openai", "--trace", str(tmp_path / "trace.jsonl"))


def set_up():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/learning.md").read_text("utf-8"), re.S)
    (text,) = [block for block in blocks if "# added" in block]
    return text


def ask_openai(client, system, ticket):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": ticket}]
    return client.chat.completions.create(model="scripted", messages=messages).choices[0].message.content


def ask_anthropic(client, system, ticket):
    messages = [{"role": "user", "content": ticket}]
    return client.messages.create(model="scripted", max_tokens=9, system=system, messages=messages).content[-1].text


@pytest.mark.parametrize(("sdk", "ask"), [(openai.OpenAI, ask_openai), (anthropic.Anthropic, ask_anthropic)])
def test_ten_added_lines_make_an_existing_agent_learn(hosted, tmp_path, monkeypatch, sdk, ask):
    def agent(lines):
        names = {"client": sdk(), "ask": ask, "is_right": lambda ticket, team: team == "repairs", "outbox": []}
        exec("\n".join(lines), names)
        return names["route"], names["outbox"], names.get("learner")

    hosted.script = routing()
    monkeypatch.chdir(tmp_path)
    Path("beliefs.csv").write_text(f"statement\n{RECALL}\nA broken item is collected.\n")
    first, later = "My kettle is broken.", "This toaster came broken."
    lines = set_up().splitlines()
    existing = [line for line in lines if "# added" not in line]
    assert len(lines) - len(existing) <= 10
    assert not re.search("agentcf|learner", "\n".join(existing))
    assert agent(existing)[0](first) == "repairs"

    route, outbox, learner = agent(lines)
    assert (route(first), learner.wait(), route(later)) == ("shipping", True, "repairs")
    assert outbox == [(first, "shipping"), (later, "repairs")]
    assert RECALL not in json.dumps(hosted.requests[-1])
    assert [each.strength for each in agentcf.Beliefs().all()] == pytest.approx([0.35, 0.5])
    assert [each.resolution.observed for each in agentcf.Ledger().claims()] == [1]
