"""The three things that a small model is asked. Its replies are scripted, and each guess is warned of."""

import pytest

from agentcf.llm.exchange import Reply

DOUGH = "The oven is hot 70% of the time. The dough rises if the oven is hot. "
TWO_ENDS = "It storms 20% of the time. The ferry sinks if it storms. The crops wilt unless it storms. "


@pytest.mark.parametrize(("reply", "chance"), [(" alike", 0.7), (" opposite", 0.3)])
def test_the_model_says_whether_other_words_affirm_or_deny(read, reply, chance):
    answer = read(DOUGH + "How likely is it that the dough slumps?", reply)
    assert answer.value == pytest.approx(chance)
    assert read.requests[0].grammar == 'root ::= " alike" | " opposite"'
    assert any("dough slumps" in each for each in answer.warnings)


def test_code_counts_the_negation_that_the_model_never_sees(read):
    answer = read(DOUGH + "How likely is it that the dough never slumps?", " opposite")
    assert answer.value == pytest.approx(0.7)
    assert "never" not in read.requests[0].text


@pytest.mark.parametrize(("opposite", "chance"), [(0.45, 0.3), (0.1, 0.7)])
def test_a_near_tie_between_the_two_replies_counts_as_opposite(read, opposite, chance):
    reply = Reply(text=" alike", first_tokens={" alike": 0.5, " opposite": opposite})
    assert read(DOUGH + "How likely is it that the dough slumps?", reply).value == pytest.approx(chance)


@pytest.mark.parametrize(("topic", "name"), [("ferry sinks", "ferry_sinks"), ("crops wilt", "crops_wilt")])
def test_the_model_picks_the_variable_that_unshared_words_are_about(read, topic, name):
    answer = read(TWO_ENDS + "If we force it to storm, how likely is a calamity?", f" The {topic}\n", " alike")
    assert answer.query == f"P({name} | do(storms=1))"
    assert any(f"means `{name}`" in each for each in answer.warnings)


UNUSUAL = "Frost occurs 20% of the time. Buds perish in the wake of frost. How likely is it that buds perish?"


def test_the_model_writes_the_line_of_an_unusual_rule_from_its_own_words(read):
    answer = read(UNUSUAL, "buds_perish = frost\n")
    assert answer.value == pytest.approx(0.2)
    assert 'word ::= ("buds" | "perish" | "wake" | "frost")' in read.requests[0].grammar
    assert any("its shape is unusual" in each for each in answer.warnings)


@pytest.mark.parametrize(
    "reply",
    ["skip\n", "frost = frost\n", Reply(text="buds_perish = frost", stop="length")],
    ids=["skipped", "circular", "cut short"],
)
def test_a_line_that_the_sentence_does_not_bear_out_is_dropped(read, reply):
    answer = read(UNUSUAL.replace("buds perish?", "frost occurs?"), reply)
    assert [each.line for each in answer.readings[:-1]] == ["frost = bernoulli(20%)"]
    assert any("was not used" in each for each in answer.warnings)
