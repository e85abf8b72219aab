import json
import sys
from types import SimpleNamespace

import pytest

from agentcf.cli import main
from agentcf.evals.executable import f1
from agentcf.evals.executable.problems import pair
from agentcf.evals.executable.wordings import WORDINGS, Wording
from agentcf.evals.items import Item
from agentcf.results import Response

FIELDS = Wording("{code}@{f}@{low} {high} {x0} {y0} {r0} {x1}", "", "")


@pytest.mark.parametrize("index", range(24))
def test_the_labels_are_what_running_the_program_gives(index):
    shown, hidden = pair(7, index, [FIELDS])
    code, name, numbers = shown.question.split("@")
    low, high, x0, y0, r0, x1 = map(int, numbers.split())

    def run(x, r):
        names = {"random": SimpleNamespace(randint=lambda *_: r)}
        exec(code, names)
        return names[name](x) if "random" in code else names[name](x, r)

    assert run(x0, r0) == y0
    assert shown.outputs == (run(x1, r0),)
    assert {*hidden.outputs} == {run(x1, r) for r in range(low, high + 1) if run(x0, r) == y0}
    assert {*hidden.outputs} not in ({y0}, {run(x1, r) for r in range(low, high + 1)})


def test_a_pair_shares_its_opening_and_depends_only_on_its_seed_and_place():
    shown, hidden = pair(0, 3, WORDINGS)
    assert (shown, hidden) == pair(0, 3, WORDINGS) != pair(1, 3, WORDINGS)
    assert (shown.rung, hidden.rung, shown.problem) == (2, 3, hidden.problem)
    assert shown.question[:120] == hidden.question[:120]


def test_f1_gives_credit_for_part_of_the_set_and_none_for_an_abstention():
    item = Item(id="a", question="?", status="bounded", outputs=(1, 2, 3))
    assert f1(item, Response(status="bounded", outputs=(3, 4))) == pytest.approx(2 / 5)
    assert f1(item, Response(status="identified", value=2)) == pytest.approx(1 / 2)
    assert f1(item, Response(status="abstained")) == 0


def test_the_true_model_answers_every_shape(monkeypatch, capsys):
    arguments = "agentcf eval executable --llm embedded --arm gold_model --limit 12 --json"
    monkeypatch.setattr(sys, "argv", arguments.split())
    with pytest.raises(SystemExit):
        main()
    results = json.loads(capsys.readouterr().out)
    assert results["n"] == 12
    assert [arm["accuracy"] for arm in results["arms"].values()] == [1]
    assert {each["value"] for each in results["findings"]} == {1}
