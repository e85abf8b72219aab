import json

import pytest
from support.refund_cases import ROLES, as_csv, refund, refunds, server_script
from typer.testing import CliRunner

from agentcf.cli import app
from agentcf.errors import AgentCFError
from agentcf.evolve import evolve


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def test_a_table_becomes_a_bank_that_solves_new_cases(hosted, tmp_path):
    hosted.script = server_script()
    table, judges = as_csv(tmp_path / "cases.csv", refunds(2)), as_csv(tmp_path / "judges.csv", refunds(2, start=50))
    command = [
        "evolve",
        table,
        "--validation",
        judges,
        "--rounds",
        1,
        "--llm",
        "openai:big",
        "--proposer",
        "openai:small",
    ]
    with pytest.raises(AgentCFError, match="Run again to resume"):
        run(*command, "--budget", 10)
    printed = run(*command)
    assert "2 memories in use. Round 1 was kept." in printed
    assert {(each["model"], "response_format" in each) for each in hosted.requests} == {("big", False), ("small", True)}

    hosted.requests.clear()
    assert (run(*command), hosted.requests) == (printed, [])

    one = [
        "--evidence",
        "It came back on day 41.",
        "--question",
        "Is a refund due?",
        "--option",
        "yes",
        "--option",
        "no",
    ]
    assert run("solve", *one, "--llm", "openai:big").startswith(
        "no  90.0% confident, revised from yes\nThe day decides"
    )
    (solved,) = json.loads(
        run(
            "solve",
            as_csv(tmp_path / "new.csv", [refund(70)]),
            "--option",
            "yes",
            "--option",
            "no",
            "--llm",
            "openai:big",
            "--json",
        )
    )
    assert (solved["case"], solved["answer"], solved["draft"]["answer"]) == ("c70", "no", "yes")


def test_memories_are_listed_shown_exported_and_removed(tmp_path):
    cases = refunds(4)
    cases[0] = cases[0].model_copy(update={"case": cases[0].case.model_copy(update={"question": "\x1b[2JRefund?"})})
    evolve(cases, validation=refunds(2, start=50), **ROLES)
    ids = {each["case"]["id"]: each["id"] for each in json.loads(run("memory", "list", "--json"))}

    shown = run("memory", "show", ids["c0"][:6])
    assert "Hypothetical evidence   Order0: the kettle came back on day 1." in shown
    assert "\x1b" not in shown + run("memory", "list")
    assert "raise --limit" in run("memory", "list", "--limit", 3)
    assert run("memory", "retire", ids["c1"]) == "Snapshot 3: 3 memories in use, after `retire`.\n"
    assert json.loads(run("memory", "delete", ids["c2"], "--json"))["size"] == 2
    assert run("memory", "export", tmp_path / "out.jsonl", "--retired") == "Exported 3 memories.\n"
    assert run("memory", "snapshots").count("Snapshot") == 4
    assert json.loads(run("memory", "banks", "--json"))[0]["memories"] == 2
    with pytest.raises(AgentCFError, match="--yes"):
        run("memory", "drop", "default")
    run("memory", "drop", "default", "--yes")
    assert run("memory", "banks") == "No banks.\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["solve", "--evidence", "Late."], "one case by --evidence"),
        (["memory", "list"], "Build one with `agentcf evolve"),
        (["memory", "snapshots", "--store", "absent.db"], "no store"),
        (["evolve", "cases.csv", "--column", "evidence"], "FIELD=COLUMN"),
    ],
)
def test_mistakes_are_named(words, message):
    with pytest.raises(AgentCFError, match=message):
        run(*words)
