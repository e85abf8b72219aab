import json

import pytest
from typer.testing import CliRunner

from agentcf import DataError, parse, query
from agentcf.cli import app

MODEL, ASKED = parse("x -> y"), "P(y | do(x=1))"
CELLS = {"x": [1, 1, 0, 0], "y": [1, 0, 1, 0]}
COUNTS = [90, 10, 0, 50]


def test_counts_give_the_answer_and_the_interval_of_the_rows_that_they_stand_for():
    rows = {name: [c for c, n in zip(cells, COUNTS, strict=True) for _ in range(n)] for name, cells in CELLS.items()}
    counted, listed = query(MODEL, ASKED, data=CELLS | {"n": COUNTS}, weights="n"), query(MODEL, ASKED, data=rows)
    assert counted.value == pytest.approx(0.9)
    assert (counted.interval, counted.warnings) == (listed.interval, listed.warnings)


def test_shares_give_the_value_and_claim_no_more_cases_than_rows():
    answer = query(MODEL, ASKED, data=CELLS | {"w": [45.5, 4.5, 25, 25]}, weights="w")
    assert answer.value == pytest.approx(0.91) and answer.interval.low < 0.5


@pytest.mark.parametrize(
    "table",
    [
        CELLS | {"Count": [1, 2, 3, 4]},
        CELLS | {"patients": COUNTS},
        CELLS | {"share": [0.45, 0.05, 0.25, 0.25]},
        {name: cells * 2 for name, cells in CELLS.items()} | {"site": [*"aaaabbbb"], "freq": COUNTS * 2},
    ],
)
def test_a_table_that_looks_aggregated_is_not_answered_from_unasked(table):
    with pytest.raises(DataError, match=f"looks aggregated: column `{list(table)[-1]}`"):
        query(MODEL, ASKED, data=table)
    assert query(MODEL, ASKED, data=table, weights=False).value == pytest.approx(0.5)


@pytest.mark.parametrize(
    "table",
    [
        CELLS | {"n": [1, 2, 3, 4], "user_id": [71, 5, 19, 8], "note": [*"abcd"], "count": [1] * 4},
        {name: cells * 2 for name, cells in CELLS.items()} | {"weight": [70, 81, 65, 90] * 2},
    ],
)
def test_ids_and_measurements_are_not_taken_for_counts(table):
    assert query(MODEL, ASKED, data=table).value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("cells", "cause"), [([1, None, 1, 1], "data row 2"), ([1, 1, -1, 1], "data row 3"), ([0] * 4, "every weight")]
)
def test_bad_weights_are_refused(cells, cause):
    with pytest.raises(DataError, match=cause):
        query(MODEL, ASKED, data=CELLS | {"n": cells}, weights="n")


def test_the_command_takes_weights_and_grades(tmp_path):
    (tmp_path / "m.causal").write_text("x -> y\ny in {0, 1}")
    (tmp_path / "t.csv").write_text("x,y,Count\n1,PASS,90\n1,FAIL,10\n0,FAIL,7\n")
    words = ["query", str(tmp_path / "m.causal"), ASKED, "--data", str(tmp_path / "t.csv"), "--json"]
    assert json.loads(CliRunner().invoke(app, [*words, "--weights", "count"]).stdout)["value"] == pytest.approx(0.9)
