"""The unaided and agent arms. Every reply here is scripted."""

import json
from dataclasses import dataclass, field

import pytest
from support.fake_providers import _anthropic, _chat, _responses
from support.scripted_server import Sends

from agentcf.evals.arms import agent, gold_model, llm_only
from agentcf.evals.arms.prompting import Posed, read_json_answer
from agentcf.evals.items import Item
from agentcf.events import Trace
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.exchange import Reply
from agentcf.llm.providers import choose_provider
from agentcf.llm.settings import read_settings

HAIL = Item(id="q", question="It hails 10% of the time. How likely is hail?", status="identified", value=0.1)


@dataclass
class Small:
    script: list
    requests: list = field(default_factory=list)
    name: str = "embedded:scripted"
    completes: bool = True

    def send(self, request):
        self.requests.append(request)
        return self.script.pop(0)


@pytest.mark.parametrize(
    ("question", "form"),
    [
        ("It rained. Given how it went, would I have slipped?", "verdict"),
        ("Is the chance higher with the drug?", "verdict"),
        ("Had it not rained, what are the odds that I slipped? Thanks.", "probability"),
        ("Give the probability of rain.", "probability"),
        ("Would it cost more, and by how much?", "number"),
    ],
)
def test_the_form_of_the_answer_follows_from_the_wording(question, form):
    assert Posed(question, False, None).form == form


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ('{"answer": "Yes.", "probability_of_yes": 0.9}', "verdict", {"verdict": "yes", "probability": 0.9}),
        ('So {x}:\n```json\n{"answer": 0.25}\n```', "probability", {"value": 0.25}),
        (" 35%.", "probability", {"value": 0.35}),
        (" 35", "probability", {"value": 0.35}),
        (" 1/4\n", "probability", {"value": 0.25}),
        ("$1,250.5", "number", {"value": 1250.5}),
        ('{"answer": [0.2, 0.6]}', "probability", {"bounds": (0.2, 0.6)}),
        ("between -3 and -1", "number", {"bounds": (-3, -1)}),
        (" 0 to 1", "probability", {"status": "not_identified"}),
        (" unknown", "number", {"status": "not_identified"}),
        (" [2, 5, 2]", "outputs", {"outputs": (2, 5)}),
        ("Nothing comes to mind.", "verdict", {"failed": True}),
        ("1/0", "number", {"failed": True}),
    ],
)
def test_an_answer_is_read_however_it_is_spelt(text, form, expected):
    said = read_json_answer(text, form)
    assert {name: getattr(said, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "ends"), [("[0, 0.5]", (0, 0.5)), ("[0,0.5]", (0, 0.5)), ("1,200, 1,500", (1200, 1500))]
)
def test_a_comma_after_a_whole_number_starts_a_range_unless_it_groups_thousands(text, ends):
    assert read_json_answer(text, "number").bounds == ends


def test_the_prompt_is_the_same_whether_or_not_the_item_is_determined():
    model = Small([Reply(text=" 0.1")] * 2)
    for item in (HAIL, Item(id="other", question=HAIL.question, status="not_identified", model="x -> y")):
        llm_only(LLM(model), item)
    assert model.requests[0] == model.requests[1]


def test_a_small_models_first_token_gives_its_verdict_and_its_probability():
    model = Small([Reply(text=" yes", first_tokens={" yes": 0.1, " Yes": 0.2, " no": 0.1, " unknown": 0.5})] * 2)
    item = Item(id="q", question="Did it?", status="identified", verdict="no", form="binary", deterministic=True)
    said = llm_only(LLM(model), item)
    assert (said.verdict, said.probability) == ("yes", pytest.approx(0.75))
    assert "A causes B" in model.requests[0].messages[0].content
    assert llm_only(LLM(model), item.model_copy(update={"form": "verdict"})).status == "not_identified"


def test_reasoning_that_is_cut_off_is_followed_by_a_forced_answer():
    model = Small([Reply(text=" it is 0.1. Then we", stop="length"), Reply(text=" 0.1.")])
    assert llm_only(LLM(model), HAIL, "step_by_step").value == 0.1
    assert model.requests[1].opening.endswith("it is 0.1.\n\nSo the probability is")


def test_the_grammars_hold_a_real_model_to_the_form(tiny_gguf):
    client = LLM(choose_provider(f"embedded:{tiny_gguf}", read_settings()))
    assert llm_only(client, HAIL.model_copy(update={"form": "binary"})).verdict in ("yes", "no")
    assert llm_only(client, HAIL).verdict is None
    llm_only(client, HAIL.model_copy(update={"form": "outputs"}))
    assert client.received[-1].text.startswith(" [")


def test_a_small_agent_passes_the_question_without_retyping_it(monkeypatch):
    calls = []
    monkeypatch.setattr("agentcf.tools.Toolset.call", lambda _, *call: calls.append(call) or {"value": 0.1})
    model = Small([Reply(text=text) for text in (" what_if(question)", " 0.1", " answer", " 0.5")])
    aided, alone = agent(LLM(model), HAIL), agent(LLM(model), HAIL)
    assert calls == [("what_if", {"question": HAIL.question})]
    assert model.requests[1].messages[-1].content == "Result: 0.1"
    assert (aided.tool_calls, aided.value, alone.tool_calls, alone.value) == (("what_if",), 0.1, (), 0.5)


@pytest.mark.parametrize("protocol", ["openai", "anthropic", "compatible", "ollama"])
def test_a_hosted_agent_calls_tools_natively_and_resumes_from_its_trace(protocol, hosted, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTCF_BASE_URL", f"{hosted.url}/v1")

    def turn(text, calls):
        whole = {"openai": _responses, "anthropic": _anthropic}.get(protocol, _chat)(text, calls)[0]
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "input_tokens": 1, "output_tokens": 1}
        return Sends(json.dumps(whole | {"usage": usage}), "application/json")

    call = ("id1", "evaluate", {"model": "hail = bernoulli(0.1)", "query": "P(hail)"})
    hosted.script = [turn("", [call]), turn('{"answer": "0.1"}', [])]
    trace = Trace(tmp_path / "trace.jsonl")
    for _ in range(2):
        client = LLM(choose_provider(f"{protocol}:m", read_settings()), None, trace, recorded_replies(trace.path))
        said = agent(client, HAIL)
        assert (said.value, said.tool_calls, said.model) == (0.1, ("evaluate",), call[2]["model"])
        assert (len(client.received), len(hosted.requests)) == (2, 2)
    assert "rank_interventions" in json.dumps(hosted.requests[0]["tools"])
    assert "identified" in json.dumps(hosted.requests[1]["input" if protocol == "openai" else "messages"][-1])
    assert (hosted.requests[0].get("store") is False) == (protocol == "openai")
    assert ("signedid1" in json.dumps(hosted.requests[1])) == (protocol == "anthropic")


def test_the_ceiling_gives_a_verdict_for_an_event_that_is_certain():
    item = Item(id="q", question="?", status="identified", verdict="no", model="a = 1\nb = a", query="P(b[a=0])")
    assert gold_model(None, item).verdict == "no"
