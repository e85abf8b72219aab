"""The cases in `cases/`, whose answers come from brute force, closed forms, linear programs and pyAgrum."""

import json

import pytest
from support import ROOT

import agentcf

CASES = [
    json.loads(line)
    for file in sorted((ROOT / "tests" / "cases").glob("*.jsonl"))
    for line in file.read_text(encoding="utf-8").splitlines()
]


def having(key):
    return pytest.mark.parametrize("case", [pytest.param(case, id=case["id"]) for case in CASES if key in case])


def answer_to(case):
    return agentcf.query(agentcf.parse(case["model"]), case["query"])


@having("status")
def test_numbers(case):
    answer, tol = answer_to(case), case["tol"]
    assert (answer.status, answer.rung) == (case["status"], case.get("rung", answer.rung))
    if "value" in case:
        assert answer.value == pytest.approx(case["value"], abs=tol, rel=tol)
    elif "truth" in case:
        assert case["within"][0] - tol <= answer.bounds[0] <= case["truth"] + tol
        assert case["within"][1] + tol >= answer.bounds[1] >= case["truth"] - tol
    else:
        assert (answer.value, answer.bounds) == (None, pytest.approx(case["bounds"], abs=tol))


@having("verdict")
def test_verdicts(case):
    assert answer_to(case).verdict == case["verdict"]


@having("error")
def test_refusals(case):
    with pytest.raises(agentcf.AgentCFError) as error:
        answer_to(case)
    assert [word for word in case["mentions"] if word not in str(error.value)] == []


@having("causes")
def test_causes(case):
    found = agentcf.causes(agentcf.parse(case["model"]), case["effect"], given=case["given"])
    assert sorted(sorted(cause.variables) for cause in found) == case["causes"]
