"""Labels that look like numbers keep their spelling in every reader of tables."""

import pytest

import agentcf
from agentcf.evolve import read_cases
from agentcf.tables import read_table


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines))
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize("cells", [["3.1", "3.10", "2.0"], ["1e3", "1000"], ["0.00001", "-2"], ["4.50", "", "NA"]])
def test_a_column_of_numbers_gives_them_back_as_written(saved, cells):
    table = read_table(saved("id,x", *(f"{cell},x" for cell in cells)))
    assert not table.column("id").is_text
    assert table.column("id").texts() == ["" if cell == "NA" else cell for cell in cells]


def test_arms_items_and_settings(saved):
    rows = [f"{arm},{task},1,{arm},0.70" for arm in ("3.1", "3.10") for task in ("7.2", "7.20")]
    arms = agentcf.read_arms(saved("arm,task,ok,python,heat", *rows), "arm", "task", "ok", config=["python", "heat"])
    assert list(arms) == ["3.1", "3.10"]
    assert [trial.item for trial in arms["3.10"].trials] == ["7.2", "7.20"]
    assert arms["3.10"].config == {"python": "3.10", "heat": 0.7}


def test_the_label_of_a_case(saved):
    rows = ["e,q,2.2|2.20,2.20,1.10", "f,q,0|1,1.0,1.1"]
    cases = read_cases(saved("evidence,question,options,label,id", *rows))
    assert [(each.case.id, each.label) for each in cases] == [("1.10", "2.20"), ("1.1", "1")]


def test_actions(saved):
    log = saved("action,reward,propensity", *["4.1,0,0.5", "4.10,1,0.5"] * 5)
    assert [agentcf.evaluate_policy(log, {each: 1}).self_normalised.value for each in ("4.1", "4.10")] == [0, 1]
    prices = saved("action,reward,propensity", *["9.90,1,0.5", "5.00,0,0.5"] * 5)
    assert agentcf.evaluate_policy(prices, {9.9: 0.75, 5: 0.25}).self_normalised.value == pytest.approx(0.75)


def test_the_outcome_of_a_rule(saved):
    log = saved("old,new,gold", "4.1,4.10,4.10", "4.1,4.1,4.1")
    result = agentcf.replay_rule(log, lambda row: row["old"], lambda row: row["new"], "gold")
    assert (len(result.fixed), len(result.broken)) == (1, 0)


@pytest.mark.parametrize("declared", ["", 'python in {"3.1", "3.10"}'])
def test_the_values_of_a_variable(saved, declared):
    rows = saved("python,ok", *["3.1,0", "3.10,1", "3.10,1", "3.10,1", "3.10,0"] * 5)
    answer = agentcf.query(agentcf.parse(f"python -> ok\n{declared}"), 'P(ok | python="3.10")', data=rows)
    assert answer.value == pytest.approx(0.75)
