"""Each suite's results, and a settings file, as a release wrote them. The fixtures are never rewritten."""

import gzip
import json

import pytest
from support import ROOT

from agentcf.evals.all_suites import read_plan
from agentcf.evals.overview import rating
from agentcf.evals.saved import saved_results
from agentcf.report.html.evals import evals_section

RELEASED = ROOT / "tests" / "released"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for packed in (RELEASED / "results").glob("*.gz"):
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    (folder / "questions.json").write_bytes((RELEASED / "results.json").read_bytes())
    return folder


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, part in parts for place, leaf in leaves(part, (*path, key)).items()}


def test_the_results_of_every_released_suite_lose_no_value(folder):
    found = saved_results([folder])
    assert len({results.suite for _, results in found}) == 14
    for path, results in found:
        assert leaves(json.loads(path.read_bytes())).items() <= leaves(results.model_dump(mode="json")).items()


def test_they_are_rated_as_that_release_rated_them(folder):
    overview = rating([folder], "embedded:SmolLM2-1.7B-Instruct", reviewed=False)
    assert overview.suites["twin-world"].arms["tools"].right == 283
    passed = {each.name for each in overview.pass_table.criteria if each.passed}
    assert passed == {"rung 3", "rung gap", "abstention", "priors", "liveness"}


def test_the_report_shows_them_all(folder):
    found = saved_results([folder])
    page = evals_section(found, None, 1)
    assert all(f"<h3>{results.suite}" in page for _, results in found)
    assert all(f"Lift over {baseline}" in page for baseline in ("llm_only", "the drafts", "the first arm"))


def test_released_settings_keep_every_option():
    plan = read_plan(RELEASED / "settings.toml")
    assert len(plan) == 11
    assert (plan["twin-world"].limit, plan["twin-world"].set) == (300, {"llm_only": 60})
    assert plan["prospective"].arms == ("tools", "no_effect", "llm_only")
    assert plan["questions"].data == RELEASED / "questions-held-out.jsonl"
