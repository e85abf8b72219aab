import inspect
import json
import sys

import pytest
from support.training_cases import example, refund, reply, solver, verifier
from typer.testing import CliRunner

from agentcf.cli import app, train
from agentcf.errors import AgentCFError
from agentcf.evolve.team import Team
from agentcf.evolve.training import Grpo, Tuning, read_examples, write_examples
from agentcf.evolve.training.runs import GrpoReport, Measures, StepMeans, TuningReport, mean_step
from agentcf.report.training import describe_grpo


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{day},{refund(day).case.text},Is a refund due?,{refund(day).label}" for day in (12, 41, 55)]
    (tmp_path / "cases.csv").write_text("\n".join(["id,evidence,question,label", *rows]))
    write_examples([example(12), example(41)], "examples.jsonl")
    return lambda words: CliRunner().invoke(app, ["train", *words.split()], catch_exceptions=False).stdout


def taught_by(teacher, monkeypatch):
    team = Team.of(solver, teacher, verifier)
    monkeypatch.setattr(Team, "of", lambda *_, **__: team)


def test_export_writes_the_examples_and_counts_their_roles(run, monkeypatch):
    taught_by(lambda case, draft: reply(case.id, 7, refund(int(case.id)).label), monkeypatch)
    printed = json.loads(run("export cases.csv examples.jsonl --json"))
    assert printed["roles"] == {"preserving": 1, "sufficient": 2, "insufficient": 0}
    assert printed["left_out"] == {"repeated": 3}
    assert len(read_examples("examples.jsonl")) == 3


def test_an_export_with_no_example_says_why_and_keeps_the_earlier_file(run, monkeypatch):
    taught_by(lambda case, draft: "none", monkeypatch)
    with pytest.raises(AgentCFError, match="Left out: 6 abstained"):
        run("export cases.csv examples.jsonl")
    assert len(read_examples("examples.jsonl")) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("export cases.csv cases.csv", "Name another file"),
        ("tune out", "--examples FILE"),
        ("tune out --examples cases.csv", "line 1: not an example"),
        ("tune out --reviewed cases.csv", "no column `draft`"),
        ("export cases.csv out --column=", "FIELD=COLUMN"),
        ("tune out --examples examples.jsonl --learning-rate nan", "learning_rate"),
        ("tune out --examples examples.jsonl", r"the `train` extra.*pip install '\.\[train\]'"),
        ("grpo nowhere cases.csv out", "no finished adapter"),
        ("merge nowhere", "no finished adapter"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, tmp_path, monkeypatch, words, message):
    monkeypatch.setitem(sys.modules, "trl", None)
    with pytest.raises(AgentCFError, match=message):
        run(words)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("command", "settings"), [(train.tune, Tuning()), (train.grpo, Grpo())])
def test_the_commands_defaults_are_those_of_the_settings(command, settings):
    parameters = inspect.signature(command).parameters
    assert {name: parameters[name].default for name, _ in settings} == dict(settings)


def test_the_report_says_when_grpo_had_nothing_to_learn_from():
    steps = [StepMeans(reward=-0.5, unequal_groups=0, executable=0, corrected=0, overturned=0)] * 25
    lines = describe_grpo(GrpoReport(mean=mean_step(steps), steps=steps)).splitlines()
    assert [line.split()[:2] for line in lines[-3:-1]] == [["25-25", "-0.500"], ["all", "-0.500"]]
    assert "nothing was learnt" in lines[-1]


def test_tune_joins_exported_and_reviewed_examples_and_shows_both_measures(run, tmp_path, monkeypatch):
    (tmp_path / "ours.csv").write_text(
        "evidence,question,options,label,draft,role,proposal\nDay 9.,Due?,yes|no,yes,yes,preserving,none\n"
    )
    before, after = (Measures(loss=loss, cases=2, executable=share, abstained=0) for loss, share in ((3, 0), (1, 0.5)))
    sources = []

    def tune(examples, output, settings):
        sources.extend(each.source for each in examples)
        return TuningReport(trained_on=1, held_out=2, trainable_parameters=9, steps=2, before=before, after=after)

    monkeypatch.setattr("agentcf.evolve.training.tune", tune)
    lines = run("tune out --examples examples.jsonl --reviewed ours.csv").splitlines()
    assert sources == ["model-labelled", "model-labelled", "ours.csv"]
    assert [line.split() for line in lines[-2:]] == [["before", "3.000", "0%", "0%"], ["after", "1.000", "50%", "0%"]]
