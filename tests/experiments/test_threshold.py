import itertools
import json
import random

import pytest
from typer.testing import CliRunner

from agentcf import DataError, QueryError
from agentcf.cli import app
from agentcf.experiments import replay_rule, replay_threshold, sweep_threshold

GRID = [0.1, 0.3, 0.5, 0.7, 0.9]


def random_log(seed):
    draw = random.Random(seed)
    rows = [(draw.choice([*GRID, None]), draw.choice([0, 0, 1, 1, 0.5, None])) for _ in range(draw.randint(0, 7))]
    return [(0.1, 0), (0.9, 1), *rows], draw.choice(GRID[1:]), draw.choice(GRID)


def table(rows):
    return [{"s": score, "y": outcome} for score, outcome in rows]


def ends(answer):
    return answer.bounds or (answer.value, answer.value)


def rows_in(cases):
    return [case.row for case in cases]


@pytest.mark.parametrize("declared", [{}, {"feedback": True}, {"observed": "above"}, {"observed": "below"}])
def test_bounds_are_the_range_over_every_way_to_fill_in_the_unknown_outcomes(declared):
    for seed in range(60):
        rows, old, new = random_log(seed)
        cases = []
        for score, outcome in rows:
            if score is None:
                continue
            hidden = declared.get("observed") == ("below" if score >= old else "above")
            doubted = declared.get("feedback") and (score >= old) != (score >= new)
            if hidden or outcome != 0.5:
                cases.append((score, [0, 1] if hidden or doubted or outcome is None else [outcome]))
        worlds = [
            [sum((score >= at) == y for (score, _), y in zip(cases, ys, strict=True)) / len(cases) for at in (old, new)]
            for ys in itertools.product(*(options for _, options in cases))
        ]
        result = replay_threshold(table(rows), "s", "y", old, new, **declared)
        assert result.n == len(cases)
        for answer, values in [
            (result.before, [before for before, _ in worlds]),
            (result.after, [after for _, after in worlds]),
            (result.change, [after - before for before, after in worlds]),
        ]:
            assert ends(answer) == pytest.approx((min(values), max(values)))
            assert (answer.value is None) == (max(values) - min(values) > 1e-9)


def test_cases_and_sweep_equal_a_direct_count():
    for seed in range(60):
        rows, old, new = random_log(seed)

        def turned(to, right, rows=rows, old=old):
            known = [(at, s, y) for at, (s, y) in enumerate(rows, 1) if s is not None and y in (0, 1)]
            return [at for at, s, y in known if ((s >= to) == y) == right and ((s >= old) == y) != right]

        def unknown(to, rows=rows, old=old):
            return sum(s is not None and y is None and (s >= to) != (s >= old) for s, y in rows)

        result = replay_threshold(table(rows), "s", "y", old, new)
        assert (rows_in(result.fixed), rows_in(result.broken)) == (turned(new, True), turned(new, False))
        assert rows_in(result.ties) == [at for at, (s, y) in enumerate(rows, 1) if y == 0.5 and s is not None]
        by_rule = replay_rule(
            table(rows), *(lambda row, at=at: row["s"] and row["s"] >= at for at in (old, new)), outcome="y"
        )
        assert (rows_in(by_rule.fixed), by_rule.change) == (rows_in(result.fixed), result.change)
        sweep = sweep_threshold(table(rows), "s", "y", old)
        for at, *counts in zip(sweep.thresholds, sweep.fixed, sweep.broken, sweep.undecided, strict=True):
            assert counts == [len(turned(at, True)), len(turned(at, False)), unknown(at)]
        sure = {at: len(turned(at, True)) - len(turned(at, False)) - unknown(at) for at in [*GRID, 1, sweep.best]}
        assert sure[sweep.best] == max(sure.values())


def test_missing_outcomes_warn_without_being_declared():
    result = replay_threshold(table([(0.2, None), (0.6, 1), (0.9, 1)]), "s", "y", 0.5, 0.2)
    assert (result.change.status, rows_in(result.undecided)) == ("bounded", [1])
    assert "missing in 1 of 3" in result.warnings[0]


def test_a_log_of_accepted_cases_says_nothing_of_a_lower_threshold():
    accepted = table([(0.6, 0), (0.9, 1)])
    assert replay_threshold(accepted, "s", "y", 0.5, 0.3, observed="above").change.status == "not_identified"
    assert replay_threshold(accepted, "s", "y", 0.5, 0.7, observed="above").change.value == 0.5


@pytest.mark.parametrize(
    ("outcomes", "positive"), [([False, True], None), (["No", "YES"], None), (["ok", "Fraud"], "fraud"), ([1, 2], "2")]
)
def test_outcomes_may_be_words(outcomes, positive):
    result = replay_threshold({"s": [0.6, 0.7], "y": outcomes}, "s", "y", 0.5, 0.8, positive=positive)
    assert (rows_in(result.fixed), rows_in(result.broken)) == ([1], [2])


@pytest.mark.parametrize(
    ("outcomes", "new", "error", "message"),
    [
        ([1, 3], 0.6, DataError, "data row 2: column `y` has `3`"),
        (["won", "lost"], 0.6, DataError, "`won`.*`positive`"),
        ([None, None], 0.6, DataError, "no row with both"),
        ([1, 0], float("nan"), QueryError, "not a finite number"),
    ],
)
def test_bad_input_is_named(outcomes, new, error, message):
    with pytest.raises(error, match=message):
        replay_threshold({"s": [0.6, 0.7], "y": outcomes}, "s", "y", 0.5, new)


def test_a_vote_can_be_replayed_against_taking_the_first_answer():
    votes = {"a": ["x", "x", "z"], "b": ["y", "y", "z"], "c": ["y", "y", "x"], "Gold": ["y", "x", "z"]}
    result = replay_rule(votes, lambda row: row["a"], lambda row: max(row.values(), key=[*row.values()].count), "gold")
    assert (rows_in(result.fixed), rows_in(result.broken), result.change.value) == ([1], [2], 0)


def test_a_rule_can_neither_see_the_outcome_nor_pass_a_score_off_as_a_prediction():
    log = table([(0.2, 0), (0.9, 1)])
    with pytest.raises(QueryError, match="row 1: the new rule raised KeyError"):
        replay_rule(log, lambda row: True, lambda row: row["y"], "y")
    with pytest.raises(QueryError, match=r"new rule gives `0\.2`"):
        replay_rule(log, lambda row: 1, lambda row: row["s"], "y")


def test_the_command_reads_a_spreadsheets_file_and_keeps_its_text_harmless(tmp_path):
    path = tmp_path / "games.csv"
    path.write_text("Games\n\nTeam;Win Prob;won\nA\x1b[2J;0,55;0\nB;0,58;1\nC;0,6;1\nD;0,52;0,5\n", newline="\r\n")
    words = ["threshold", str(path), "--score", "win_prob", "--outcome", "won", "--from", "0.5", "--to", "0.6"]
    found = json.loads(CliRunner().invoke(app, [*words, "--id", "team", "--sweep", "--json"]).stdout)
    assert found["broken"] == [{"row": 2, "id": "B", "score": 0.58, "outcome": 1}]
    assert ([len(found[key]) for key in ("fixed", "ties")], found["sweep"]["best"]) == ([1, 1], 0.58)
    text = CliRunner().invoke(app, [*words, "--id", "team", "--sweep"]).stdout
    assert "fixes 1 and breaks 1 of 3" in text
    assert "over 0.6" in text
    assert "A\\x1b[2J" in text
