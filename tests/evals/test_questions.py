"""The `questions` suite, against a scripted server."""

import json
import sys

import pytest
from support import ROOT
from support.scripted_server import Fails, Says, translation

import agentcf
from agentcf.cli import main
from agentcf.errors import DataError
from agentcf.evals.items import Item, grade, read_items
from agentcf.results import Response

ROWS = [
    {"id": n, "level": "easy", "question": f"It hails {n}% of the time. How likely is hail?", "status": "identified"}
    | {"value": n / 100, "model": "secret = 1"}
    for n in (10, 20, 30)
]
TEXT = "".join(json.dumps(row) + "\n" for row in ROWS)


def scripted(body):
    """Compiles the first two questions and refuses the third. Unaided, it always says 0.1."""
    question = body["messages"][-1]["content"]
    if "probability_of_yes" in json.dumps(body["response_format"]):
        return Says('{"reasoning": "", "answer": 0.1}')
    share = question.partition("hails ")[2][:3]
    return Says("No.", "refusal") if share == "30%" else translation([([1], f"hail = bernoulli({share})")], "P(hail)")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, hosted):
    (tmp_path / "questions.jsonl").write_text(TEXT)
    hosted.script = scripted

    def command(*arguments, suite="questions"):
        options = ["--data", str(tmp_path / "questions.jsonl"), "--llm", "openai:m", *arguments]
        monkeypatch.setattr(sys, "argv", ["agentcf", "eval", suite, *options])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return command


def test_both_arms_are_counted_and_no_label_reaches_the_model(run, hosted):
    results = json.loads(run("--json")[1])
    counts = {name: [arm[key] for key in ("right", "wrong", "abstained")] for name, arm in results["arms"].items()}
    assert (results["n"], counts) == (3, {"tools": [2, 0, 1], "llm_only": [1, 2, 0]})
    assert results["arms"]["tools"]["groups"]["easy, identified"]["accuracy"] == pytest.approx(2 / 3)
    assert results["lift"]["accuracy"] == pytest.approx(1 / 3)
    assert "secret" not in json.dumps(hosted.requests)


def test_a_failed_run_resumes_without_repeating_a_call(run, hosted):
    hosted.script = lambda body: Fails(401) if "probability_of_yes" in json.dumps(body) else scripted(body)
    assert run()[0] == 2
    hosted.script, hosted.requests = scripted, []
    first = run()
    assert len(hosted.requests) == 6
    assert "67%" in first[1]
    assert run()[0] == 0
    assert len(hosted.requests) == 6


def test_a_larger_limit_extends_the_same_sample(run):
    one, two = ({o["id"] for o in json.loads(run("--json", "--limit", n, "--seed", "5")[1])["outcomes"]} for n in "12")
    assert (len(one), len(two), one < two) == (1, 2, True)


def test_an_unknown_suite_or_arm_lists_the_known_ones(run):
    assert "questions" in run(suite="quiz")[2]
    assert "llm_only" in run("--arm", "oracle")[2]


POINT = {"status": "identified", "value": 0.4}
RANGE = {"status": "bounded", "bounds": (0.2, 0.6)}
OUTPUTS = {"status": "identified", "outputs": (2, 5)}
YES = {"status": "identified", "value": 1, "verdict": "yes"}


@pytest.mark.parametrize(
    ("gold", "said", "expected"),
    [
        (POINT, POINT, "right"),
        (POINT, POINT | {"value": 0.403}, "wrong"),
        (POINT, RANGE, "abstained"),
        (POINT, RANGE | {"bounds": (0.5, 0.6)}, "wrong"),
        (RANGE, RANGE, "right"),
        (RANGE, POINT, "wrong"),
        (RANGE, RANGE | {"bounds": (0.3, 0.6)}, "wrong"),
        (RANGE, RANGE | {"bounds": (0.1, 0.6)}, "wrong"),
        (RANGE, RANGE | {"bounds": (0.1, 0.6), "loose": True}, "right"),
        (RANGE, RANGE | {"bounds": (0.3, 0.9), "loose": True}, "wrong"),
        (POINT | {"tolerance": 0.05}, POINT | {"value": 0.45}, "right"),
        (OUTPUTS, {"status": "not_identified", "outputs": (5.0, 2)}, "right"),
        (OUTPUTS, POINT | {"value": 2}, "wrong"),
        (OUTPUTS, {"status": "not_identified"}, "abstained"),
        ({"status": "abstained"}, {"status": "abstained", "failed": True}, "abstained"),
        (RANGE, {"status": "not_identified"}, "right"),
        (RANGE, {"status": "abstained"}, "abstained"),
        (YES, YES | {"verdict": "no"}, "wrong"),
        (YES, POINT | {"verdict": "unknown"}, "wrong"),
        (YES, {"status": "not_identified", "verdict": "unknown"}, "abstained"),
        ({"status": "abstained"}, {"status": "abstained"}, "right"),
        ({"status": "abstained"}, POINT, "wrong"),
    ],
)
def test_grades(gold, said, expected):
    assert grade(Item(id="q", question="?", **gold), Response(**said)) == expected


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    (tmp_path / "clean").write_text(TEXT)
    (tmp_path / "windows").write_bytes(TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert read_items(tmp_path / "windows") == read_items(tmp_path / "clean")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TEXT.encode("utf-16"), "not UTF-8"),
        (b"\n", "no questions"),
        ((TEXT + TEXT).encode(), "line 4: the id `10` is used twice"),
        (TEXT[:-9].encode(), "line 3: Invalid JSON"),
        (b'{"id": 1, "question": "Why?", "status": "identified"}', "needs a `value`"),
        (b'{"id": 1, "status": "bounded"}', "`question`"),
    ],
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, content, words):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(DataError, match=words):
        read_items(tmp_path / "bad")


def test_the_labels_of_the_blind_questions_follow_from_their_gold_models():
    rows = [json.loads(line) for line in (ROOT / "evals" / "questions-blind.jsonl").read_text().splitlines()]
    for row in (row for row in rows if "model" in row):
        answer = agentcf.query(agentcf.parse(row["model"]), row["query"])
        said = Response(status=answer.status, value=answer.value, bounds=answer.bounds, verdict=answer.verdict)
        assert grade(Item(**row), said) == "right", row["id"]
