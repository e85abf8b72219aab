import json

import pytest

from agentcf import DataError
from agentcf.evolve.case_table import read_cases, read_unlabelled

CLEAN = "evidence,question,label\nIt rained.,Is it wet?,yes\nIt was dry.,Is it wet?,no\n"


@pytest.fixture
def table(tmp_path):
    def write(text, name="cases.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_the_options_are_the_sorted_labels_whatever_the_order_of_rows(table):
    first, second = read_cases(table(CLEAN))
    assert (first.case.evidence, first.case.question, first.label) == ("It rained.", "Is it wet?", "yes")
    assert first.case.options == second.case.options == ("no", "yes")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace("evidence,question,label", "Context,Claim,Gold Label"),
        "My cases\n\n" + CLEAN + ",,\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_cases(table, text):
    assert read_cases(table(text)) == read_cases(table(CLEAN, "clean.csv"))


def test_labels_that_differ_in_letter_case_are_one_option(table):
    assert [each.label for each in read_cases(table(CLEAN + "It poured.,Is it wet?,YES\n"))] == ["yes", "no", "yes"]


def test_named_columns_and_a_question_over_cells(table):
    path = table("ticket,Wish,paid,team,difficulty\nLamp broke,refund,1,7,hard\nChanged mind,swap,0,8,0.5\n")
    columns = {"evidence": "ticket", "label": "Paid", "group": "team"}
    first, second = read_cases(path, columns=columns, question="Grant the {wish}?")
    assert (first.case.question, first.case.options, first.label) == ("Grant the refund?", ("0", "1"), "1")
    assert (first.group, first.difficulty, second.difficulty) == ("7", 3, 0.5)


@pytest.mark.parametrize("cell", ["red|dark blue", "red; dark blue", '"red, dark blue"', '"[""red"", ""dark blue""]"'])
@pytest.mark.parametrize("label", ["Dark Blue", "B"])
def test_options_come_from_a_column_and_a_label_may_be_a_letter(table, cell, label):
    (only,) = read_cases(table(f"evidence,question,choices,answer\nThe sea.,Which colour?,{cell},{label}\n"))
    assert (only.case.options, only.label) == (("red", "dark blue"), "dark blue")


def test_json_holds_paragraphs_and_structured_evidence(table):
    evidence = [["One.", "Two."], {"pulse": 80, "scan": {"text": "clear", "time": 9}}, [{"channel": "a", "text": "b"}]]
    rows = [json.dumps({"evidence": each, "question": "Well?", "options": ["yes", "no"]}) for each in evidence]
    cases = read_unlabelled(table("\n".join(rows), "cases.jsonl"))
    assert [case.text for case in cases] == ["One.\nTwo.", "pulse: 80\nscan: clear (time: 9)", "a: b"]


def test_a_causal_model_is_read_from_beside_the_table(table):
    table("rain = bernoulli(0.3)\nwet = rain\n", "rain.causal")
    path = table("evidence,question,label,model,outcome,given\nIt rained.,Wet?,yes,rain.causal,wet,rain\n")
    (only,) = read_cases(path, options=["yes", "no"])
    assert ("wet = rain" in only.case.model, only.case.outcome, only.case.given) == (True, "wet", "rain")


@pytest.mark.parametrize(
    "text, arguments, message",
    [
        ("a,question,label\nx,y,z\n", {}, "no column for the evidence"),
        ("evidence,question\nx,y\n", {}, "no column for the label"),
        (CLEAN, {"columns": {"lable": "label"}}, "`lable` is not a field"),
        (CLEAN, {"columns": {"group": "team"}}, "no column `team`"),
        (CLEAN, {"question": "Is it {label}?"}, "cannot be in the question"),
        (CLEAN, {"columns": {"evidence": "label", "label": "label"}}, "cannot be part of a case"),
        (CLEAN, {"options": ["yes", "maybe"]}, "data row 2: The label `no`"),
        (CLEAN + "It hailed.,Is it wet?,\n", {}, "data row 3: the label is empty"),
        (CLEAN.replace(",no", ",yes"), {}, "1 different labels"),
        ("id,evidence,question,label\n1,a,q,yes\n1,b,q,no\n", {}, "also that of row 1"),
        ("difficulty,evidence,question,label\ntough,a,q,yes\n2,b,q,no\n", {}, "difficulty `tough`"),
        ("evidence,question,label,model,outcome\na,q,yes,x = 1,y\nb,q,no,x = 1,y\n", {}, "row 1.*`y` is not defined"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place_and_cause(table, text, arguments, message):
    with pytest.raises(DataError, match=message):
        read_cases(table(text), **arguments)
