import random

import pytest

from agentcf import DataError
from agentcf.evolve.cases import Case, Labelled, Observation
from agentcf.evolve.edits import Edit, EditError, apply_edits

WARD = (
    Observation(channel="oxygen", text="88% at rest", time="08:00"),
    Observation(channel="scan", text="a shunt is seen", time="14:00", cause="low oxygen"),
    Observation(channel="care", text="on the ward", action="give oxygen"),
)


def case(evidence):
    return Case(evidence=evidence, question="Is it so?", options=["yes", "no"])


def edit(op, target, text="", position="after"):
    return Edit(op=op, target=target, text=text, position=position)


@pytest.mark.parametrize(
    "edits, expected",
    [
        ([edit("replace", "red", "blue")], "The blue car left late."),
        ([edit("delete", "red")], "The car left late."),
        ([edit("delete", "late")], "The red car left."),
        ([edit("delete", "The")], "red car left late."),
        ([edit("add", "red", "old", "before")], "The old red car left late."),
        ([edit("add", "late", ", twice")], "The red car left late, twice."),
        ([edit("replace", "red", "late"), edit("replace", "late", "red")], "The late car left red."),
        ([edit("add", "car", "never"), edit("delete", "red")], "The car never left late."),
        ([edit("delete", "left"), edit("delete", "late")], "The red car."),
        ([edit("replace", "red", r"\1 $0")], r"The \1 $0 car left late."),
    ],
)
def test_span_edits_apply_alone_or_together_and_mark_the_case_hypothetical(edits, expected):
    original = case("The red car left late.")
    edited = apply_edits(original, edits)
    assert (edited.evidence, edited.hypothetical, original.hypothetical) == (expected, True, False)


@pytest.mark.parametrize(
    "edits, message",
    [
        ([edit("delete", "Dog")], "not in the evidence"),
        ([edit("delete", "dog")], "2 times"),
        ([edit("delete", "ha ha")], "2 times"),
        ([edit("delete", "saw a"), edit("replace", "a dog,", "it")], "overlap"),
        ([edit("replace", "saw", "saw")], "as it was"),
        ([edit("replace", "saw")], "needs text"),
        ([edit("delete", "saw", "x")], "takes no text"),
        ([edit("delete", " ")], "no target"),
        ([edit("withhold", "saw")], "needs structured evidence"),
        ([], "1 to 8 edits"),
        (edit("delete", "saw"), "a list of edits"),
    ],
)
def test_an_edit_that_cannot_be_applied_is_refused(edits, message):
    with pytest.raises(EditError, match=message):
        apply_edits(case("The dog saw a dog, ha ha ha."), edits)


def test_a_whole_word_is_not_confused_with_part_of_another():
    assert apply_edits(case("a female and a male"), [edit("replace", "male", "cub")]).text == "a female and a cub"
    assert apply_edits(case("患者发烧三天"), [edit("replace", "三天", "一周")]).text == "患者发烧一周"


def test_replacements_agree_with_editing_a_list_of_words():
    rng = random.Random(0)
    for _ in range(300):
        words = rng.choices(["a", "b", "ab", "ba", "c", "d", "e"], k=7)
        starts = rng.sample([0, 2, 4], rng.randint(1, 3))
        runs = {start: words[start : start + rng.randint(1, 2)] for start in starts}
        edits = [edit("replace", " ".join(run), f"new{start}") for start, run in runs.items()]
        if all(sum(words[at : at + len(run)] == run for at in range(7)) == 1 for run in runs.values()):
            expected = list(words)
            for start in sorted(runs, reverse=True):
                expected[start : start + len(runs[start])] = [f"new{start}"]
            assert apply_edits(case(" ".join(words)), edits).text.split() == expected
        else:
            with pytest.raises(EditError, match="times"):
                apply_edits(case(" ".join(words)), edits)


def test_structured_edits_change_one_field_and_hold_the_rest_fixed():
    edits = [
        edit("withhold", "oxygen"),
        edit("shift_time", "scan", "20:00"),
        edit("swap_cause", "scan", "a routine check"),
        edit("change_action", "care", "wait"),
        edit("replace", "the ward", "a trolley"),
    ]
    assert apply_edits(case(WARD), edits).evidence == (
        Observation(channel="scan", text="a shunt is seen", time="20:00", cause="a routine check"),
        Observation(channel="care", text="on a trolley", action="wait"),
    )


@pytest.mark.parametrize(
    "edits, message",
    [
        ([edit("withhold", "blood")], "no channel `blood`"),
        ([edit("withhold", "scan"), edit("delete", "shunt")], "both withheld and changed"),
        ([edit("shift_time", "scan", "1"), edit("shift_time", "scan", "2")], "Two edits set the time"),
        ([edit("shift_time", "scan", "14:00")], "as it was"),
    ],
)
def test_structured_edits_that_miss_or_clash_are_refused(edits, message):
    with pytest.raises(EditError, match=message):
        apply_edits(case(WARD), edits)


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"label": "yes"}, "`label`"),
        ({"options": ["yes"]}, "2 to 26 options"),
        ({"options": ["yes", "Yes"]}, "twice"),
        ({"options": "yes"}, "`options`"),
        ({"evidence": " "}, "no evidence"),
        ({"evidence": None}, "`evidence`"),
        ({"evidence": "x" * 200_001}, "past the limit"),
        ({"evidence": WARD + WARD}, "channel `oxygen`"),
        ({"question": ""}, "no question"),
        ({"model": "x = 1"}, "`outcome`"),
    ],
)
def test_a_malformed_case_is_refused_and_none_can_hold_a_label(fields, message):
    with pytest.raises(DataError, match=message):
        Case(**{"evidence": "e", "question": "q", "options": ["yes", "no"]} | fields)


def test_a_labelled_case_survives_json():
    labelled = Labelled(case=case(WARD), label="no", difficulty=2)
    assert Labelled.model_validate_json(labelled.model_dump_json()) == labelled
