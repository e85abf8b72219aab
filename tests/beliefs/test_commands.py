import json

import numpy as np
import pytest
from support.scripted_server import Says
from typer.testing import CliRunner

from agentcf import AgentCFError
from agentcf.cli import app
from agentcf.evals.beliefs import auroc
from agentcf.evals.beliefs_workflow import Workflow


def run(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


@pytest.fixture
def command(store, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTCF_STORE", str(tmp_path / "store.db"))
    return lambda *words: run("beliefs", *words)


def test_the_commands_follow_a_decision_from_consulting_to_why(command):
    command("add", "Pay \x1b[2J on Fridays", "--id", "friday", "--tag", "payment")
    assert "\x1b" not in command("list", "--tag", "payment")
    assert [each["id"] for each in json.loads(command("consult", "approval", "--json"))] == ["vp"]
    command("decide", '{"route": "vp", "day": 5}', "vp=0.6", "friday=0.4", "--id", "d")
    assert "0.950 -> 1.000" in command("feedback", "d", "Success")
    assert "Nothing moved" in command("feedback", "d", "success")
    command("attribute", "d", "friday=1", "--part", "day")
    assert "Corrected" in command("feedback", "d", "failure", "--part", "day")
    assert "friday is at 0.35" in command("why", "friday")
    assert "success (replaced)" in command("show", "d")
    assert "failure of day" in command("decisions")
    assert "specificity    1.00" in command("insight")
    assert "No decision has both" in command("audit")
    command("revise", "friday", "--retire")
    assert "friday" in command("list", "--retired") and "friday" not in command("list")


@pytest.mark.parametrize(
    ("words", "fault"),
    [(["go", "vp=1", "tax"], "ID=0.4"), (["go", "vp=0.5", "vp=0.5"], "two weights"), (["{go", "vp"], "not JSON")],
)
def test_a_mistyped_decision_is_explained(command, words, fault):
    with pytest.raises(AgentCFError, match=fault):
        command("decide", *words)


def test_the_simulation_repeats_with_its_seed_and_reports_every_arm_under_both_rules():
    words = ["eval", "beliefs", "--limit", "60", "--set", "seeds=2", "--set", "days=4"]
    found = json.loads(run(*words, "--json"))
    assert (found["simulation"], found["n"], found["beliefs"]) == (True, 60, 340)
    assert list(found["arms"]) == list(found["calibrated"]["arms"]) == ["naive", "reported", "measured"]
    assert found["arms"]["naive"]["specificity"] == 12 > 2 * found["arms"]["measured"]["specificity"]
    seeds = found["auroc_by_seed"]
    assert found["lift"]["measured"]["auroc"]["value"] == pytest.approx(
        np.mean(seeds["measured"]) - np.mean(seeds["naive"])
    )
    later = json.loads(run(*words, "--seed", "1", "--arm", "measured", "--json"))
    assert later["auroc_by_seed"]["measured"][0] == seeds["measured"][1]
    assert "a simulation" in run(*words, "--arm", "naive")


def test_the_workflow_succeeds_as_often_as_it_says_and_one_rule_changes():
    rng = np.random.default_rng(0)
    workflow, successes = Workflow(40, rng), []
    before = workflow.truth()
    workflow.change_rule()
    assert (~before & workflow.truth()).sum() == 1 <= (before & ~workflow.truth()).sum()
    for _ in range(1000):
        consulted, right = workflow.invoice(rng)
        actions, _ = workflow.decider(consulted, workflow.priors).decide(np.ones((20, 12), bool), rng)
        successes.append((actions == right).all(axis=1).mean())
    assert np.mean(successes) == pytest.approx(workflow.success_rate(workflow.priors), abs=0.04)
    assert auroc(np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False])) == 3.5 / 4


def test_retrieval_misses_relevant_beliefs_at_the_rate_asked_and_bystanders_fill_in():
    rng = np.random.default_rng(0)
    workflow = Workflow(40, rng)
    consulted = {missed: np.array([workflow.invoice(rng, missed)[0] for _ in range(1000)]) for missed in (0, 0.2)}
    assert consulted[0.2].shape == (1000, 12)
    assert workflow.is_rule[consulted[0.2]].sum() / workflow.is_rule[consulted[0]].sum() == pytest.approx(0.8, abs=0.04)


def test_the_attribution_suite_catches_a_model_that_credits_the_wrong_belief(hosted, tmp_path):
    def reply(body):
        text = body["messages"][-1]["content"]
        if "Your action" not in text:
            chance = 0.9 if "It is urgent" in text else 0.2
            return Says("Yes", first_tokens={"Yes": chance, "No": 1 - chance})
        id = next(line[0] for line in text.splitlines() if "It is blue" in line)
        return Says(json.dumps({"influences": [{"belief_id": id, "reasoning": "", "weight": 1}]}))

    hosted.script = reply
    (tmp_path / "items.csv").write_text(
        "Situation,one,two\nGo?,It is urgent,It is blue\nStay?,It is blue,It is urgent\n"
    )
    words = ["eval", "attribution", "--llm", "openai", "--data", str(tmp_path / "items.csv")]
    found = json.loads(run(*words, "--json"))["arms"]["reported"]
    assert (found["correlation"], found["main_driver"], found["chance_main_driver"]) == (-1, 0, 0.5)
    assert "2 decisions" in run(*words)
    assert len(hosted.requests) == 2 * (4 + 1)
