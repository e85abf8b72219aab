import numpy as np
import pandas as pd
import pytest

from agentcf import DataError, parse, query

GRAPH = "z -> x\nz, x -> y"


def rows(size=4000, seed=0, x=None):
    rng = np.random.default_rng(seed)
    z = rng.random(size) < 0.4
    x = rng.random(size) < (0.2 + 0.6 * z if x is None else x)
    return pd.DataFrame({"z": z, "x": x, "y": rng.random(size) < 0.1 + 0.3 * x + 0.4 * z}).astype(int)


def adjusted(frame, column="y"):
    return (frame[frame.x == 1].groupby("z")[column].mean() * frame.z.value_counts(normalize=True)).sum()


def test_an_adjusted_estimate_has_an_interval_and_no_bounds():
    frame = rows()
    answer = query(parse(GRAPH), "P(y | do(x=1))", data=frame)
    assert (answer.value, answer.exact, answer.bounds) == (pytest.approx(adjusted(frame)), False, None)
    assert answer.interval.low < 0.56 < answer.interval.high < answer.interval.low + 0.07 and not answer.warnings


def test_rows_that_all_agree_still_leave_room_for_what_was_not_seen():
    frame = pd.DataFrame({"x": [0, 1] * 20, "y": 0})
    interval = query(parse("x -> y"), "average_effect(x, y)", data=frame).interval
    assert (interval.low, interval.high) == pytest.approx((0.025**0.05 - 1, 1 - 0.025**0.05), abs=0.01)


def test_estimated_bounds_and_their_interval_are_distinct():
    frame = rows()
    answer = query(parse("x -> y\nx <-> y"), "P(y | do(x=1))", data=frame)
    floor = (frame.x & frame.y).mean()
    assert answer.bounds == pytest.approx((floor, floor + 1 - frame.x.mean()))
    assert answer.interval.low < answer.bounds[0] and answer.bounds[1] < answer.interval.high


def test_a_missing_column_is_a_hidden_cause():
    answer = query(parse(GRAPH), "P(y | do(x=1))", data=rows().drop(columns="z"), time_limit=2)
    assert answer.value is None and "z has no column" in answer.warnings[0]
    assert answer.bounds[0] < 0.56 < answer.bounds[1] < 1


def test_experimental_rows_settle_a_confounded_effect():
    trial, model = rows(x=0.5), parse("x -> y\nx <-> y")
    expected = pytest.approx(trial.y[trial.x == 1].mean())
    assert query(model, "P(y | do(x=1))", data=trial, randomized="x").value == expected
    mixed = pd.concat([rows(seed=1).assign(do=None), trial.assign(do="x")])
    assert query(model, "effect_on_treated(x, y)", data=mixed).value == pytest.approx(0.3, abs=0.07)


def test_an_empty_stratum_is_reported_and_widens_the_answer():
    frame = rows().query("not (z == 0 and x == 1)")
    answer = query(parse(GRAPH), "P(y | do(x=1))", data=frame)
    assert answer.bounds[1] - answer.bounds[0] == pytest.approx(1 - frame.z.mean())
    assert answer.missing == ("P(y=1 | z=0, x=1)",) and "no rows" in answer.warnings[0]
    assert query(parse(GRAPH), "P(y | x, not z)", data=frame).value is None


def test_data_that_contradict_the_graph_are_warned_of():
    (warning,) = query(parse("z -> x -> y"), "P(y | do(x=1))", data=rows()).warnings
    assert "y is independent of z given x" in warning


def test_a_real_outcome_keeps_its_mean_and_its_tails():
    frame = rows()
    frame["cost"] = 100 + 20 * frame.x + 50 * frame.z + np.random.default_rng(1).normal(0, 10, len(frame))
    model = parse("z -> x\nz, x -> cost")
    mean = query(model, "E(cost | do(x=1))", data=frame)
    assert mean.value == pytest.approx(adjusted(frame, "cost")) and 1.5 < mean.interval.high - mean.interval.low < 2.5
    tail = query(model, "P(cost > 165 | do(x=1))", data=frame)
    assert tail.value == pytest.approx(adjusted(frame.assign(over=frame.cost > 165), "over"))


def test_text_columns_and_words_for_true_are_read_as_meant(tmp_path):
    frame = rows(600)
    written = frame.assign(z=frame.z.map({0: "small", 1: "large"}), y=frame.y.map({0: "No", 1: "YES"}))
    written.rename(columns=str.upper).to_csv(tmp_path / "rows.csv", sep=";", index=False)
    answer = query(parse(GRAPH), 'P(y | do(x=1), z="large")', data=tmp_path / "rows.csv")
    assert answer.value == pytest.approx(frame.query("x == 1 and z == 1").y.mean())


@pytest.mark.parametrize(
    ("model", "cells", "message"),
    [
        ("x in {0, 1}\nx -> y", ["0", "1", "2"], "data row 3: `x` is `2`"),
        ('x in {"on", "off"}\nx -> y', ["on", "OFF", "onn"], "Did you mean `on`"),
        ("x -> y", ["on", "On", "off"], "both `On` and `on`"),
        ("x -> y", ["on", "on.", "off"], "both `on` and `on.`"),
        ("x -> y", ["0", "1"] * 10 + ["maybe"], "maybe"),
        ("a -> b\ny in {0, 1}\nlatent y", ["0"], "no column named after"),
    ],
)
def test_a_cell_that_the_model_cannot_hold_is_named(tmp_path, model, cells, message):
    (tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    with pytest.raises(DataError, match=message):
        query(parse(model), "P(y)", data=tmp_path / "rows.csv")


def test_incomplete_rows_are_counted_in_a_warning():
    frame = rows(500).astype(float)
    frame.loc[:9, "y"] = np.nan
    answer = query(parse(GRAPH), "P(y | do(x=1))", data=frame)
    assert answer.value == pytest.approx(adjusted(frame.dropna())) and "10 of 500 rows" in answer.warnings[0]
