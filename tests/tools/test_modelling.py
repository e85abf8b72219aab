import inspect
import json
import os
from pathlib import Path

import pytest
from support.scripted_server import translation
from support.tool_calling import RAIN, SLIP, SLIP_CHANCE

import agentcf

RATES = "retry -> outage \n P(outage | retry) = 0.8 \n P(outage | not retry) = 0.6"


def plain(toolset, name):
    return next(function for function in toolset.functions() if function.__name__ == name)


def test_evaluate_gives_the_whole_answer_and_touches_no_disk():
    result = agentcf.Toolset().call("evaluate", SLIP)
    answer = agentcf.Answer.model_validate(json.loads(json.dumps(result, allow_nan=False)))
    assert (answer.value, answer.rung, answer.claim) == (pytest.approx(SLIP_CHANCE), 3, None)
    assert not any(Path(os.environ[name]).exists() for name in ("AGENTCF_HOME", "AGENTCF_CACHE"))


def test_a_model_reads_bounds_and_the_next_experiment_but_no_empty_fields():
    shown = json.loads(plain(agentcf.Toolset(), "evaluate")(RATES, "P(not outage[retry=0] | retry, outage)"))
    assert (shown["status"], shown["value"], shown["bounds"]) == ("bounded", None, [0.25, 0.5])
    assert shown["next_experiment"]["description"]
    assert not {"version", "interval", "warnings"} & shown.keys()


def test_a_long_result_is_cut_for_a_model_and_says_so():
    hub = "hub = 1 \n for t in 1..120: service_{t} = hub"
    toolset = agentcf.Toolset()
    text = plain(toolset, "knockout")(hub, "hub")
    *kept, mark = json.loads(text)["result"]["impacts"]
    assert len(text) <= 8000 and mark == f"[cut: {120 - len(kept)} more]"


@pytest.mark.parametrize("optional", [{}, {"given": None}, {"given": ""}])
def test_an_optional_argument_may_be_absent_null_or_empty(optional):
    model = "a = bernoulli(0.5) \n b = bernoulli(0.5) \n fire = a and b"
    found = agentcf.Toolset().call("causes", {"model": model, "effect": "fire", **optional})
    assert [cause["variables"] for cause in found["result"]["causes"]] == [{"a": 1}, {"b": 1}]


def test_a_ranking_weighs_costs_and_leaves_out_what_cannot_change():
    costs = [{"variable": "rain", "cost": None}, {"variable": "wet", "cost": 100}]
    ranked = agentcf.Toolset().call("rank_interventions", {"model": RAIN, "outcome": "not slippery", "costs": costs})
    best = ranked["result"]["options"][0]
    assert (best["variable"], best["value"], best["effect"]) == ("sprinkler", 0, pytest.approx(0.7 * 0.1 * 0.9))
    assert "rain" not in {option["variable"] for option in ranked["result"]["options"]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"model": RAIN}, "`query`: Field required"),
        (SLIP | {"data": "rows.csv"}, "`data`: Extra inputs are not permitted"),
        (SLIP | {"model": ["rain = 1"]}, "`model`: Input should be a valid string"),
        (SLIP | {"model": "rain = bernoulli(0.3)\nwet = rian"}, "ine 2"),
        (SLIP | {"query": "Would I have slipped?"}, "query"),
        (SLIP | {"query": "P(\ud800)"}, "query"),
        ("[1]", "not an object"),
        ("[" * 10_000, "not valid JSON"),
        (None, "model, query"),
    ],
    ids=range(9),
)
def test_a_mistake_comes_back_as_text_that_names_it(arguments, words):
    assert words in agentcf.Toolset().call("evaluate", arguments)["error"]


def test_a_model_is_a_registered_name_and_never_a_file(tmp_path):
    (file := tmp_path / "rain.causal").write_text(RAIN)
    toolset = agentcf.Toolset(models={"weather": agentcf.load(file)})
    assert toolset.call("evaluate", SLIP | {"model": "weather"})["value"] == pytest.approx(SLIP_CHANCE)
    assert toolset.call("browse", {"name": "weather"})["model"] == str(agentcf.parse(RAIN))
    assert "Did you mean `weather`?" in toolset.call("evaluate", SLIP | {"model": "wether"})["error"]
    assert "no file is read" in toolset.call("evaluate", SLIP | {"model": str(file)})["error"]
    assert "no file is read" in toolset.call("what_if", {"question": "Is it wet?", "model": str(file)})["error"]


def test_an_unforeseen_fault_is_logged_and_its_message_withheld(monkeypatch, caplog):
    monkeypatch.setattr("agentcf.engine.query", lambda *_: {}["private"])
    error = agentcf.Toolset().call("evaluate", SLIP)["error"]
    assert "KeyError" in error and "private" not in error and "private" in caplog.text


def test_what_if_has_the_question_compiled_and_then_computes(hosted):
    hosted.script = [translation([([1], "rain = bernoulli(0.3)"), ([2], "wet = rain")], "P(wet)")]
    question = "It rains on 30% of days. The ground is wet exactly when it rains. How likely is wet ground?"
    result = agentcf.Toolset(llm="openai").call("what_if", {"question": question, "model": None})
    assert (result["value"], result["route"], result["query"]) == (pytest.approx(0.3), "llm", "P(wet)")


def test_a_plain_function_has_the_tools_name_signature_and_description():
    toolset = agentcf.Toolset(only=["causes"])
    (function,), (tool,) = toolset.functions(), toolset.anthropic()
    assert (function.__name__, function.__doc__) == (tool["name"], tool["description"])
    assert list(inspect.signature(function).parameters) == ["model", "effect", "given"]


def test_an_answer_is_a_claim_that_the_agent_can_resolve_once(store):
    toolset = agentcf.Toolset(store, models={"rain": agentcf.parse(RAIN)})
    own, registered = (toolset.call("evaluate", {"model": each, "query": "P(wet)"}) for each in (RAIN, "rain"))
    assert (own["route"], registered["route"]) == ("llm", "model")
    claim = toolset.call("resolve_claim", {"claim": own["claim"], "observed": 1, "decision": "Took an umbrella."})
    assert claim["changed_decision"] and claim["score"]["brier"] == pytest.approx((1 - 0.37) ** 2)
    assert "already resolved" in toolset.call("resolve_claim", {"claim": own["claim"], "observed": 0})["error"]
    report = toolset.call("claims")
    assert [each["id"] for each in report["unresolved"]] == [registered["claim"]]
    assert report["calibration"]["routes"]["llm"]["resolved"] == 1
    assert toolset.call("claims", {"claim": own["claim"]}) == claim


def test_with_nothing_registered_the_tools_that_need_it_say_so():
    toolset = agentcf.Toolset()
    assert "no store" in toolset.call("claims")["error"]
    assert not {"replay", "postmortem", "browse"} & {*toolset.names}
