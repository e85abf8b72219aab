"""The twin-world generator: its oracle, its items and its English."""

import ast
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

import agentcf
from agentcf.evals.discriminator import SLIPPERY
from agentcf.evals.twin_world import oracle
from agentcf.evals.twin_world.development import DEVELOPMENT
from agentcf.evals.twin_world.english import All, Clause
from agentcf.evals.twin_world.generator import generate
from agentcf.evals.twin_world.held_out import HELD_OUT
from agentcf.evals.twin_world.oracle import Question, Rate, Survey, bounds, paths, probability

X, NOT_X = {"x": True}, {"x": False}


@pytest.fixture(scope="module")
def items():
    """Three rounds, which reach every structure."""
    return generate(180, seed=0, development=True)


def survey(treated, with_x, without_x, confounded, *more):
    rates = Rate(Question("x"), treated), Rate(Question("y", X), with_x), Rate(Question("y", NOT_X), without_x)
    return Survey((*rates, *more), confounded)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (Question("y", X), (0.3 * 0.95 + 0.07 * 0.9) / 0.37),
        (Question("y", do=NOT_X), 0.3 * 0.5),
        (Question("z", do=NOT_X), 0.3),
        (Question("y", {"z": True, "x": True, "y": True}, NOT_X), 0.5 / 0.95),
        (Question("y", {"z": True, "x": True, "y": False}, NOT_X), 0),
        (Question("y", {"z": True}, {"z": False}, held="x"), 0.9),
        (Question("y", {"z": True, "x": False}), None),
    ],
)
def test_enumeration_gives_the_slippery_ground_as_worked_by_hand(question, expected):
    assert probability(SLIPPERY.known, question) == pytest.approx(expected)


@pytest.mark.parametrize(("p", "a", "b"), [(0.3, 0.8, 0.45), (0.65, 0.35, 0.2), (0.5, 0.2, 0.9)])
def test_the_linear_program_gives_the_closed_forms_of_manski_and_of_tian_and_pearl(p, a, b):
    necessary = Question("y", {"x": True, "y": True}, NOT_X, value=False)
    assert bounds(survey(p, a, b, True), Question("y", do=X)) == pytest.approx((p * a, p * a + 1 - p))
    assert bounds(survey(p, a, b, True), necessary) == (0, 1)
    assert bounds(survey(p, a, b, False), necessary) == pytest.approx((max(0, 1 - b / a), min(1, (1 - b) / a)))
    tried = (1 - p) * b + p * 0.25
    low, high = (p * a + (1 - p) * b - tried) / (p * a), (1 - tried - (1 - p) * (1 - b)) / (p * a)
    with_trial = survey(p, a, b, True, Rate(Question("y", do=NOT_X), tried))
    assert bounds(with_trial, necessary) == pytest.approx((max(0, low), min(1, high)))


def test_paths_run_from_the_cause_and_only_forwards():
    parents = {"x": ["z", "v"], "y": ["x", "z"]}
    assert paths(parents, "z", "y") == [("z", "x", "y"), ("z", "y")]
    assert paths(parents, "x", "z") == []


def test_the_oracle_imports_nothing_of_the_product():
    nodes = list(ast.walk(ast.parse(Path(oracle.__file__).read_text("utf-8"))))
    assert not [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) and "agentcf" in ast.dump(node)]


def test_the_engine_agrees_with_the_oracle_on_every_gold_model(items):
    for item in items:
        answer = agentcf.query(agentcf.parse(item.model), item.query)
        assert (answer.status, answer.rung) == (item.status, item.rung), item.id
        assert answer.value == pytest.approx(item.value, abs=1e-6), item.id
        assert answer.bounds == pytest.approx(item.bounds, abs=1e-4), item.id


def test_the_first_sixty_cover_everything_and_a_quarter_are_undetermined(items):
    first = items[:60]
    assert Counter(item.status for item in first) == {"identified": 45, "bounded": 7, "not_identified": 8}
    assert [len({item.labels[key] for item in first}) for key in ("template", "names", "wording")] == [10, 3, 4]
    assert {item.axiom for item in first} == {None, "composition", "effectiveness", "no_backtracking"}
    assert items[59].problem != items[60].problem


def test_a_larger_count_extends_a_smaller_one_and_another_seed_differs(items):
    assert generate(9, 0, development=True) == items[:9]
    assert not {item.question for item in generate(9, 1, development=True)} & {item.question for item in items}


def test_a_problem_asks_all_three_rungs_of_one_story(items):
    problems = defaultdict(list)
    for item in items:
        if not item.axiom:
            problems[item.problem].append(item)
    for linked in problems.values():
        assert [item.rung for item in linked] == [1, 2, 3, 3]
        assert len({(item.model, item.question[:150]) for item in linked}) == 1


def test_twins_flip_one_observation_and_neither_has_the_interventional_answer(items):
    by_id = {item.id: item for item in items}
    for item in (item for item in items if item.twin):
        twin = by_id[item.twin]
        assert twin.twin == item.id and twin.question != item.question
        assert twin.query.replace("not ", "") == item.query.replace("not ", "")
        assert abs(twin.query.count("not ") - item.query.count("not ")) == 1
        if item.status == "identified":
            assert min(abs(item.value - twin.value), abs(item.value - item.interventional)) > 0.05


def test_no_constant_answer_gets_far(items):
    values = Counter(round(item.value, 2) for item in items if item.value is not None and not item.axiom)
    assert max(values.values()) < 0.12 * len(items)


def test_a_story_states_every_number_of_its_gold_model(items):
    for item in items:
        stated = [float(number) for number in re.findall(r"0\.\d+", item.question)]
        stated += [int(number) / 100 for number in re.findall(r"(\d+)%", item.question)]
        stated += [int(some) / int(every) for some, every in re.findall(r"(\d+) times? out of (\d+)", item.question)]
        assert sorted(stated) == sorted(map(float, re.findall(r"0\.\d+", item.model))), item.id


@pytest.mark.parametrize(
    ("text", "form", "true", "false"),
    [
        ("the bell: ring/rang/rung", "past", "the bell rang", "the bell did not ring"),
        ("the bell: ring/rang/rung", "had_first", "had the bell rung", "had the bell not rung"),
        ("the app: crash twice", "present", "the app crashes twice", "the app does not crash twice"),
        ("the key: expire", "would_have", "the key would have expired", "the key would not have expired"),
        ("the mat: be wet", "past", "the mat was wet", "the mat was not wet"),
        ("the mat: be wet", "to", "the mat to be wet", "the mat not to be wet"),
    ],
)
def test_clauses_are_conjugated_and_negated(text, form, true, false):
    assert [format(Clause.parse(text).being(value), form) for value in (True, False)] == [true, false]


def test_a_shared_subject_is_said_once():
    runs, rests = Clause.parse("Ann: run/ran/run"), Clause.parse("Ann: rest").being(False)
    assert f"{All([runs, rests]):past}" == "Ann ran and did not rest"
    assert f"{All([runs, rests, replace(runs, subject='Bo')]):past}" == "Ann ran, Ann did not rest and Bo ran"


def test_nothing_held_out_is_in_the_development_half():
    def phrases(book):
        return {text for part in (*book.wordings, *book.themes) for key, text in vars(part).items() if key != "numbers"}

    # Counts, so that a failure does not print what is held out.
    shared, sizes = len(phrases(HELD_OUT) & phrases(DEVELOPMENT)), (len(HELD_OUT.wordings), len(HELD_OUT.themes))
    assert shared == 0
    assert sizes == (len(DEVELOPMENT.wordings), len(DEVELOPMENT.themes))
