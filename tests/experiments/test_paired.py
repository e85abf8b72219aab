import json
import random

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from agentcf import DataError, QueryError, parse, query
from agentcf.cli import app
from agentcf.experiments import Arm, Trial, compare, difference_in_differences, read_arms, run_arms
from agentcf.stats import difference_interval, paired_interval


def arm(outcomes, seed=None, first=0, **config):
    trials = [Trial(item=str(at), outcome=each, seed=seed) for at, each in enumerate(outcomes, first)]
    return Arm(name="arm", config=config, trials=trials)


def interval(answer):
    return answer.interval.low, answer.interval.high


def solve(item, config, seed):
    return random.Random(f"{item} {seed}").random() < config["skill"]


SKILLS = {"old": {"skill": 0.4}, "new": {"skill": 0.7}}
A, B = [0] * 9 + [1] * 2 + [1] * 4 + [0] * 5, [1] * 9 + [0] * 2 + [1] * 4 + [0] * 5


@pytest.mark.parametrize(
    ("b", "tier"),
    [(arm(B, 7), "gold"), (arm(B, 8), "silver"), (arm(B), "silver"), (arm(B, 7, first=19), "bronze")],
)
def test_the_tier_says_what_the_arms_shared(b, tier):
    assert compare(arm(A, 7), b).tier == tier


def test_the_intervention_is_the_whole_config_diff():
    a, b = arm(A, llm={"name": "s", "top": 1}, k=1, gone=None), arm(B, llm={"name": "l", "top": 1}, k=True)
    result = compare(a, b)
    assert [(each.setting, each.a, each.b, each.only_in) for each in result.intervention] == [
        ("llm.name", "s", "l", None),
        ("k", 1, True, None),
        ("gone", None, None, "a"),
    ]
    assert "3 settings changed together" in result.warnings[0]


def test_successes_get_mcnemars_test():
    result = compare(arm(A), arm(B))
    assert (result.effect.value, len(result.higher), result.lower) == (pytest.approx(7 / 20), 9, ("9", "10"))
    assert (result.test, result.p_value) == ("McNemar's exact test", pytest.approx(stats.binomtest(2, 11).pvalue))


def test_scores_agree_with_scipy_paired_and_unpaired():
    a, b = np.random.default_rng(0).normal([[0], [0.5]], [[1], [3]], (2, 15))
    for first, expected in [(0, stats.ttest_rel(b, a)), (100, stats.ttest_ind(b, a, equal_var=False))]:
        result = compare(arm(a), arm(b, first=first), level=0.8)
        assert interval(result.effect) == pytest.approx(tuple(expected.confidence_interval(0.8)))
        assert (result.p_value, result.necessity) == (pytest.approx(expected.pvalue), None)


@pytest.mark.parametrize(("gain", "loss"), [(0.02, 0.0), (0.3, 0.1), (0.5, 0.5), (0.9, 0.02)])
def test_intervals_for_rates_cover_by_exact_enumeration(gain, loss):
    n = 25
    counts = [(g, k) for g in range(n + 1) for k in range(n + 1)]

    def covers(ends):
        return ends[0] <= gain - loss <= ends[1]

    paired = [(g, k, n - g - k) for g, k in counts if g + k <= n and covers(paired_interval(g, k, n))]
    assert stats.multinomial.pmf(paired, n, [gain, loss, 1 - gain - loss]).sum() > 0.93
    g, k = np.array([(g, k) for g, k in counts if covers(difference_interval(k, n, g, n))]).T
    assert stats.binom.pmf(g, n, gain) @ stats.binom.pmf(k, n, loss) > 0.93


def test_repeating_an_item_does_not_narrow_the_interval():
    once = compare(arm(A), arm(B))
    repeated = compare(*(Arm(name="x", trials=arm(each).trials * 5) for each in (A, B)))
    assert (repeated.effect, repeated.necessity, repeated.p_value) == (once.effect, once.necessity, once.p_value)


def test_necessity_is_a_point_only_on_gold_pairs():
    gold, bronze = compare(arm(A, 0), arm(B, 0)).necessity, compare(arm(A), arm(B, first=50)).necessity
    assert gold.value == pytest.approx(9 / 13)
    assert (bronze.status, bronze.value) == ("not_identified", None)


@pytest.mark.parametrize(("a", "b"), [(6, 13), (15, 12), (2, 19), (12, 15)])
def test_silver_necessity_is_the_engines_linear_program(a, b):
    model = parse(f"x -> y\nP(x) = 1/2\nP(y | x=0) = {a}/20\nP(y | x=1) = {b}/20")
    found = compare(*(arm([1] * wins + [0] * (20 - wins)) for wins in (a, b))).necessity
    assert found.bounds == pytest.approx(query(model, "P(not y[x=0] | x, y)").bounds, abs=1e-6)
    assert found.interval.low <= found.bounds[0] < found.bounds[1] <= found.interval.high


def test_difference_in_differences_is_the_regressions_interaction():
    groups = np.random.default_rng(1).normal([[1], [4], [2], [3]], 1, (4, 200))
    design = np.repeat([[1, 1, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0], [1, 0, 1, 0]], 200, axis=0)
    fitted, (residual,), *_ = np.linalg.lstsq(design, groups.ravel())
    half = stats.t.ppf(0.975, 796) * np.sqrt(residual / 796 * np.linalg.inv(design.T @ design)[3, 3])
    answer = difference_in_differences(*groups)
    assert (answer.value, *interval(answer)) == pytest.approx(fitted[3] + np.array([0, -half, half]), rel=1e-4)
    assert answer.assumption_laden
    panel = stats.ttest_ind(groups[1] - groups[0], groups[3] - groups[2], equal_var=False)
    assert interval(difference_in_differences(*groups, paired=True)) == pytest.approx(
        tuple(panel.confidence_interval())
    )


def test_single_numbers_give_no_interval_and_say_so():
    answer = difference_in_differences([1], [4], [2], [3])
    assert (answer.value, answer.interval, len(answer.warnings)) == (2, None, 1)
    with pytest.raises(DataError, match="control_before"):
        difference_in_differences([1], [4], [], [3])


def test_shared_seeds_leave_only_the_changes_effect():
    result = compare(*run_arms(solve, range(50), SKILLS, seeds=3).values())
    assert (result.tier, result.lower, result.b.trials) == ("gold", (), 150)
    assert result.effect.interval.low < 0.3 < result.effect.interval.high
    assert compare(*run_arms(solve, range(50), SKILLS, seeded=False).values()).tier == "silver"


def test_an_edited_item_is_run_again_and_not_paired_with_its_old_self():
    done, ran = {}, []

    def task(item, config, seed):
        ran.append(item.pop())
        return 1

    first = run_arms(task, [["x"], ["y"]], SKILLS, done=done)
    second = run_arms(task, [["x"], ["z"]], SKILLS, done=done)
    assert set(ran[:8]) == {"x", "y"} and set(ran[8:]) == {"z"}
    assert compare(first["old"], second["new"]).unpaired == ("1",)


@pytest.mark.parametrize(("items", "rate"), [(1, 0.5), (200, 0.5), (200, 0.02)])
def test_a_setting_that_does_nothing_gets_no_credit_from_a_task_that_ignores_its_seed(items, rate):
    luck = np.random.default_rng(items)
    runs = [run_arms(lambda *_: luck.random() < rate, range(items), SKILLS) for _ in range(3)]
    for result in (compare(*arms.values()) for arms in runs):
        assert result.tier == "silver" or not result.higher + result.lower
        assert result.tier == "gold" or "run again" in result.warnings[0]


@pytest.mark.parametrize(
    ("grades", "positive", "numbers"),
    [("C I P N", None, [1, 0, 0.5, 0]), ("PASS fail Pass", None, [1, 0, 1]), ("won lost drew", "won", [1, 0, 0])],
)
def test_grades_are_outcomes(grades, positive, numbers):
    rows = {"item": range(len(numbers)), "grade": grades.split()}
    (read,) = read_arms(rows, None, "item", "grade", positive=positive).values()
    assert [trial.outcome for trial in read.trials] == numbers


@pytest.mark.parametrize("grades", ["ABC", "PNP"])
def test_letters_of_another_scale_are_refused(grades):
    with pytest.raises(DataError, match="column `grade`"):
        read_arms({"item": range(3), "grade": list(grades)}, None, "item", "grade")


def test_a_task_must_return_a_number():
    with pytest.raises(QueryError, match="returned `'yes'`"):
        run_arms(lambda *_: "yes", [1], SKILLS)


def test_contradictory_rows_are_refused():
    rows = {"arm": ["a", "a"], "item": [1, 1], "ok": [1, 0], "seed": [3, 3], "k": [1, 2]}
    with pytest.raises(DataError, match="rows 1 and 2 have the same"):
        read_arms(rows, "arm", "item", "ok", seed="seed")
    with pytest.raises(DataError, match="`k` changes within"):
        read_arms(rows, "arm", "item", "ok", config=["k"])


def test_the_command_takes_one_table_or_two_and_reports_lost_trials(tmp_path):
    rows = {"old": "1,false\n2,true\n3,\n", "new": "3,true\n2,true\n1,true\n"}
    for name, text in rows.items():
        (tmp_path / name).write_text("task,ok\n" + text)
    both = "".join(f"{name},{line}\n" for name, text in rows.items() for line in text.split())
    (tmp_path / "both").write_text("run,task,ok\n" + both)

    def run(*words):
        return CliRunner().invoke(app, ["compare", *map(str, words), "--item", "task", "--outcome", "ok"])

    found = json.loads(run(tmp_path / "old", tmp_path / "new", "--json").stdout)
    assert found == json.loads(run(tmp_path / "both", "--arm", "run", "--json").stdout)
    assert (found["effect"]["value"], found["higher"], found["unpaired"]) == (0.5, ["1"], ["3"])
    assert "b - a = -0.5" in run(tmp_path / "both", "--arm", "run", "--b", "old").stdout
    assert "1 in a and 0 in b" in found["warnings"][1]
    assert "no arm `nwe`. Choose among `new`" in str(run(tmp_path / "both", "--arm", "run", "--b", "nwe").exception)
