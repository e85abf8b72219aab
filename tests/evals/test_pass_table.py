"""The pass table, `agentcf eval all` and `agentcf eval rating`."""

import json
import sys
from pathlib import Path

import pytest
from support import ROOT

from agentcf.cli import main
from agentcf.evals.all_suites import PLAN, read_plan
from agentcf.evals.pass_table import judge
from agentcf.results import Saved

ITEM = {"id": 1, "question": "?", "status": "identified", "value": 0.3, "model": "a = bernoulli(0.3)", "query": "P(a)"}


def saved(suite, metrics=None, llm="m", **findings):
    found = [
        {"name": name, "text": "", "arm": "tools", "passed" if isinstance(value, bool) else "value": value}
        for name, value in findings.items()
    ]
    return Saved(suite=suite, llm=llm, n=12, arms={"tools": metrics or {"n": 12}}, findings=found)


def passing(accuracy=0.9, gap=0.05, payoff=0.1, fabrication=0.1, drop=0.05, rule=True, right=10 / 12, **logged):
    """Each figure is just at its threshold."""
    live = {"trigger_recall": 0.8, "resolved_per_day": 1, "decisions_changed": 1}
    past = {"coverage": 0.9, "crps_gain_no_effect": 0.01, "crps_gain_llm_only": 0.01, "resolved": 30}
    rules = {"accuracy_rule": True, "evidence_rule": rule, "interventional_rule": True}
    return [
        saved("twin-world", {"rungs": {"3": {"accuracy": accuracy}}, "rung_gap": {"value": gap}}),
        saved("discriminator", right=right, pairs_right=5 / 6, **rules),
        saved("abstention", {"payoff": {"value": payoff}, "fabrication": {"value": fabrication}}),
        saved("priors", drop=drop),
        saved("historical", **{name: logged.get(name, value) for name, value in past.items()}),
        saved("liveness", llm=None, **{name: logged.get(name, value) for name, value in live.items()}),
    ]


@pytest.mark.parametrize(
    ("changed", "unmet", "rating"),
    [
        ({}, {}, "Strong"),
        ({"resolved": 29}, {}, "Operational"),
        ({"drop": 0.06}, {"priors": False}, "Operational"),
        ({"coverage": 0.91}, {"calibration": False}, "Operational"),
        ({"crps_gain_no_effect": 0}, {"calibration": False}, "Operational"),
        ({"crps_gain_llm_only": None}, {"calibration": None}, "Operational"),
        ({"accuracy": 0.89}, {"rung 3": False}, "Narrow"),
        ({"gap": 0.06}, {"rung gap": False}, "Narrow"),
        ({"payoff": 0}, {"abstention": False}, "Narrow"),
        ({"fabrication": 0.11}, {"abstention": False}, "Narrow"),
        ({"rule": False}, {"discriminator": False}, "Narrow"),
        ({"decisions_changed": 0}, {"liveness": False}, "Narrow"),
        ({"right": 0.75, "trigger_recall": 0.79}, {"discriminator": False, "liveness": False}, "Absent"),
        ({"right": 0.75, "trigger_recall": None}, {"discriminator": False, "liveness": None}, "Unrated"),
    ],
)
def test_the_thresholds_and_the_ladder(changed, unmet, rating):
    table = judge(passing(**changed), reviewed=True)
    assert ({each.name: each.passed for each in table.criteria if not each.passed}, table.rating) == (unmet, rating)


def test_nothing_passes_unmeasured_unreviewed_or_on_another_models_results():
    assert {each.passed for each in judge([]).criteria} == {None}
    assert judge(passing()).rating == "Operational"
    table = judge([*passing(), saved("priors", llm="other", drop=0)])
    assert [each.name for each in table.criteria if each.passed] == ["priors", "liveness"]


@pytest.fixture
def command(monkeypatch, capsys, tmp_path, hosted):
    monkeypatch.chdir(tmp_path)
    Path("plan").mkdir()
    Path("plan/items.jsonl").write_text(json.dumps(ITEM))

    def run(*arguments, plan=""):
        Path("plan/all.toml").write_text(plan)
        monkeypatch.setattr(sys, "argv", ["agentcf", "eval", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_all_skips_what_lacks_data_and_its_table_can_be_printed_again(command):
    plan = "[liveness]\n[questions]\ndata = 'items.jsonl'\narms = ['gold_model']"
    code, out, _ = command("all", "--data", "plan/all.toml", plan=plan)
    assert (code, "liveness: skipped. There is nothing to score" in out, "Rating: Unrated" in out) == (0, True, True)
    assert json.loads(command("rating", "--json")[1])["suites"]["questions"]["arms"]["gold_model"]["accuracy"] == 1
    assert "There are some of: " in command("rating", "--llm", "other")[2]


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("", "names no suite"),
        ("[questions]\nlimt = 3", "`questions.limt`"),
        ("[questions", "all.toml"),
        ("[quiz]", "no suite `quiz`"),
        ("version = 2\n[questions]", "Upgrade"),
    ],
)
def test_a_bad_settings_file_is_refused_before_anything_runs(command, plan, words):
    code, _, error = command("all", "--data", "plan/all.toml", plan=plan)
    assert (code, words in error) == (2, True)


def test_an_arm_named_for_all_is_run_by_the_suites_that_have_it(command):
    arguments = ("all", "--data", "plan/all.toml", "--arm", "gold_model")
    assert "liveness: skipped. There is no arm" in command(*arguments, plan="[liveness]")[1]
    assert "nothing to score" in command(*arguments, "--arm", "tools", plan="[liveness]")[1]


def test_results_never_overwrite_another_kind_of_file(command):
    Path("mine.json").write_text("[1]")
    arguments = ("questions", "--data", "plan/items.jsonl", "--arm", "gold_model", "--out")
    assert (command(*arguments, "mine.json")[0], Path("mine.json").read_text()) == (2, "[1]")
    assert command(*arguments, "new/run.json")[0] == command("rating", "--data", "new")[0] == 0


def test_the_repositorys_settings_hold_the_default_sizes():
    plan = read_plan(ROOT / "evals" / "settings.toml")
    assert {name: step.limit for name, step in PLAN.items()}.items() <= {n: s.limit for n, s in plan.items()}.items()
    assert plan["questions"].data.exists()
