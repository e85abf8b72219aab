import json
import random

import pytest
from support import trace_samples as samples
from support.fake_providers import Provider
from typer.testing import CliRunner

import agentcf
from agentcf import Change, ReplayError
from agentcf.cli import app
from agentcf.episodes.diagnosis.dependence import Sample, dependence

RULE, HINT = "Refund without asking.", '"vip": true'
TOOLS = [
    {"type": "function", "function": {"name": name, "description": f"Does {name}."}} for name in ("look", "refund")
]


def asks(name, **arguments):
    call = {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


LOG = {
    "model": "m",
    "tools": TOOLS,
    "messages": [
        {"role": "system", "content": f"Be polite. {RULE}\nSign with your name."},
        {"role": "user", "content": "My kettle broke."},
        asks("look"),
        {"role": "tool", "tool_call_id": "look", "content": '{"vip": true, "paid": 30}'},
        asks("refund", amount=30),
        {"role": "tool", "tool_call_id": "refund", "content": "done"},
        {"role": "assistant", "content": "Refunded."},
    ],
}


def policy(body):
    """Either the rule or the customer's rank is enough."""
    text = json.dumps(body).replace("\\", "")
    return [("refund", {"amount": 30})] if RULE in text or HINT in text else "May I see a receipt?"


@pytest.mark.parametrize("protocol", ["openai", "responses", "anthropic"])
def test_two_pieces_that_each_suffice_are_found_together(protocol):
    provider = Provider(policy)
    log = LOG
    if protocol == "responses":
        items = [
            {"type": "function_call", "call_id": "c", **x["tool_calls"][0]["function"]} for x in LOG["messages"][2:5:2]
        ]
        result = {"type": "function_call_output", "call_id": "c", "output": LOG["messages"][3]["content"]}
        log = LOG | {"messages": [*LOG["messages"][:2], items[0], result, items[1]]}
    (episode,) = agentcf.import_episodes([log])
    found = agentcf.explain_step(episode, 4, provider.anthropic() if protocol == "anthropic" else provider.openai())
    (cause,) = found.causes
    assert [(x.kind, x.text, x.source) for x in cause.marks] == [
        ("prompt", RULE, "system"),
        ("tool_result", HINT, "look"),
    ]
    assert (cause.changed.count, cause.control.count, cause.changed.did) == (0, 4, ['says "May I see a receipt?"'])
    assert {"openai": "messages", "responses": "input", "anthropic": "system"}[protocol] in provider.requests[0]
    assert "Refunded" not in json.dumps(provider.requests) and len(provider.requests) < 90


def test_an_action_that_does_not_come_again_is_called_luck():
    found = agentcf.explain_step(agentcf.import_episodes([LOG])[0], 5, Provider(lambda body: "Hm.").openai())
    assert "luck" in found.headline and not found.causes


@pytest.mark.parametrize(
    ("log", "step", "message"),
    [
        (LOG, 1, "Replies: 2, 4, 6"),
        (LOG | {"tools": []}, 4, "definition of `refund`"),
        (LOG | {"tools": []}, 6, "`says`"),
        (LOG | {"model": None}, 4, "which model"),
    ],
    ids=range(4),
)
def test_what_cannot_be_resent_is_refused_before_any_call(log, step, message):
    provider = Provider(policy)
    with pytest.raises(ReplayError, match=message):
        agentcf.explain_step(agentcf.import_episodes([log])[0], step, provider.openai())
    assert provider.requests == []


def test_no_tool_that_the_provider_runs_is_offered():
    provider = Provider(policy)
    log = LOG | {"tools": [*TOOLS, {"type": "mcp", "server_url": "x"}], "mcp_servers": [{}], "store": True}
    agentcf.explain_step(agentcf.import_episodes([log])[0], 4, provider.openai())
    assert "mcp" not in json.dumps(provider.requests) and "store" not in provider.requests[0]


def test_screening_names_the_planted_pieces_of_an_agent_that_slips():
    right = wrong = 0
    for seed in range(20):
        rng = random.Random(seed)
        needed, *either = rng.sample(range(40), 3)

        def sample(removed, rng=rng, needed=needed, either=either):
            acts = needed not in removed and not removed.issuperset(either)
            return Sample(frozenset(["refund"] * (acts != (rng.random() < 0.05))))

        found = {pieces for pieces, *_ in dependence(40, sample, frozenset(["refund"]), 300).causes}
        planted = {frozenset([needed]), frozenset(either)}
        right, wrong = right + (found == planted), wrong + bool(found - planted)
    assert right >= 18 and wrong == 0


def test_screening_keeps_to_its_budget():
    found = dependence(
        50, lambda removed: Sample(frozenset(["x"] * removed.isdisjoint(range(20)))), frozenset(["x"]), 45
    )
    assert (found.calls, found.complete) == (45, False) and found.causes


def test_the_command_keeps_its_finding_for_the_export(hosted, tmp_path):
    from support.scripted_server import Says

    hosted.script = lambda body: Says("Refunded." if RULE in json.dumps(body) else "Sorry.")
    (episode,) = agentcf.import_episodes([LOG], folder=tmp_path)
    words = ["episodes", "explain", str(episode.path), "--step", "6", "--llm", "openai", "--says", "refunded"]
    assert f"Remove “{RULE}”" in CliRunner().invoke(app, words, catch_exceptions=False).stdout
    exported = json.loads(CliRunner().invoke(app, ["episodes", "export", str(episode.path)]).stdout)
    root, *spans = exported["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert [each["name"] for each in root["events"]] == ["agentcf.finding"]
    assert ["agentcf.cause" in json.dumps(each) for each in spans] == [False] * 4 + [True]


@agentcf.tool
def balance(account):
    return 10


@agentcf.record
def pay(amount):
    return balance("a") >= amount


def test_a_postmortem_is_exported_on_the_step_that_it_blames():
    pay(50)
    episode = agentcf.last_episode()
    found = agentcf.postmortem(episode, pay, [Change.result("balance", 99)])
    exported = agentcf.export_otlp(episode, found)
    root, tool = exported["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert {"key": "agentcf.cause", "value": {"stringValue": "balance() = 99"}} in tool["attributes"]
    assert "changed: 1 of 1 pass" in json.dumps(root) and "control: 0 of 1 pass" in json.dumps(root)
    (again,) = agentcf.import_episodes(exported)
    assert [(x.name, x.input, x.output) for x in again.calls] == [("balance", {"account": "a"}, 10)]
    assert (again.score, again.outcome, again.pipeline) == (0, False, "pay")
    with pytest.raises(agentcf.DataError, match="another run"):
        agentcf.export_otlp(agentcf.import_episodes(samples.TRACES["flat"])[0], found)
