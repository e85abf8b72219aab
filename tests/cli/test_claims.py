import json

import pytest
from typer.testing import CliRunner

import agentcf
from agentcf.cli.claims import app


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def claimed(value, query):
    return agentcf.Ledger().record(agentcf.Answer(status="identified", value=value), query=query, route="model").id


@pytest.mark.parametrize(("typed", "observed"), [("Yes", 1), ("no", 0), ("70%", 0.7), ("-2.5", -2.5)])
def test_an_outcome_is_read_as_people_type_it(typed, observed):
    printed = run("resolve", claimed(0.5, "E(y)")[:6], typed, "--json")
    assert json.loads(printed)["resolution"]["observed"] == observed


def test_a_claim_goes_from_the_list_to_the_report():
    id = claimed(0.5, "P(y)")
    claimed(1, "\x1b[2J what if?")
    assert "None of 2 claims" in run("calibration")
    assert id[:12] in (listed := run("list", "--open")) and "\x1b" not in listed
    assert "60.0% over 20 trials, inside" in run("resolve", id, "0.6", "--trials", "20", "--decision", "Waited.")
    assert "Waited." in run("show", id)
    assert "100.0% of 1" in run("calibration")
    assert json.loads(run("audit", "--json"))["decisions_changed"] == 1


def test_a_prediction_may_be_negative():
    assert "-0.1 (-0.3 to 0.1)" in run("predict", "rerank", "-0.1", "--interval", "-0.3", "0.1", "--effect")
    with pytest.raises(agentcf.AgentCFError, match="interval around it"):
        run("predict", "rerank", "0.9", "--interval", "0.1", "0.3")


def test_the_audit_reads_a_list_of_events_as_a_spreadsheet_saves_it(tmp_path):
    router = agentcf.Router(agentcf.Store(), models={"m": agentcf.parse("y = bernoulli(0.5)")})
    agentcf.Triggers(router).before("P(y)", key=int)(str)(17)
    (tmp_path / "events.csv").write_text("Key;Trigger\n17;Pre-Decision\n\n18;failure\n")
    report = json.loads(run("audit", "--events", str(tmp_path / "events.csv"), "--json"))
    assert (report["overall"]["recall"], report["missed"]) == (0.5, [["failure", "18"]])
