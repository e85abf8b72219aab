"""The reader's corpus. `python -m reader.check` checks every label, and these a sample."""

import json
import re

import pytest
from support import ROOT
from support.scripted_reader import Hesitates, scripted

from agentcf.compiler.embedded import EmbeddedReader
from reader.calibrate import graded
from reader.check import problems
from reader.corpus import blocks, turns

EVALS = ROOT / "evals"
BLOCKS = list(blocks())


@pytest.mark.parametrize("start", [0, 20])
def test_labels_pass_the_checks_and_give_the_answers_that_their_writers_expected(start):
    examples = [each for place, block in BLOCKS[start::40] for each in turns(place, block)]
    assert len(examples) > 50
    assert [(each.place, problem) for each in examples for problem in problems(each)] == []


def as_pattern(grammar):
    """No rule of the grammar refers to itself, so it is a regular expression."""
    rules = dict(line.split(" ::= ", 1) for line in grammar.splitlines() if line)

    def spelt(part):
        if part in rules:
            parts = re.findall(r'"(?:[^"\\]|\\.)*"|\[(?:[^\]\\]|\\.)*\]|[a-z]+|[()|*+?]', rules[part])
            return f"(?:{''.join(map(spelt, parts))})"
        return f"(?:{re.escape(json.loads(part))})" if part[0] == '"' else part

    return spelt("root")


def test_the_grammar_admits_the_labels():
    for example in (each for place, block in BLOCKS[::30] for each in turns(place, block)):
        request = next(EmbeddedReader(example.sentences, example.context).draft([], None))
        assert re.fullmatch(as_pattern(request.grammar), example.reply), example.place


def test_no_blind_question_is_in_the_corpus():
    def runs(text):
        words = re.findall(r"[a-z]+", text.lower())
        return {tuple(words[at : at + 12]) for at in range(len(words) - 11)}

    taught = set().union(*(runs(block) for _, block in BLOCKS))
    blind = map(json.loads, (EVALS / "questions-blind.jsonl").read_text("utf-8").splitlines())
    assert [
        each["id"] for each in blind if len(runs(each["question"]) & taught) > len(runs(each["question"])) / 4
    ] == []


def test_calibration_grades_a_label_right_and_another_answer_wrong():
    for example in (each for place, block in BLOCKS[::150] for each in turns(place, block)):
        assert graded(scripted(example.reply), example, 2) == "right", example.place
    (example,) = turns("", "1 It jams 20% of the time.\n2 And a jam?\n--\n1 P(jam) = 20%\n2 ask P(jam)")
    assert graded(scripted("1 P(stuck) = 20%\n2 ask P(stuck)"), example, 1) == "right"
    assert graded(scripted("1 P(jam) = 20%\n2 ask P(not jam)"), example, 1) == "wrong"
    assert graded(scripted(Hesitates(example.reply, at="ask")), example, 1) == "abstained"
