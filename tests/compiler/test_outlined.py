"""The reading by outline: wordings that no sentence shape covers, and what makes it give up."""

import pytest

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english.outline import outlines
from agentcf.compiler.sentences import split_sentences
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.outlined import read_outlined
from agentcf.compiler.stories.story import Story

PRIORS = (
    "On past form, 30% is a fair figure for the proposition that the ferry sails. "
    "On past form, 60% is a fair figure for the proposition that the tide ebbs. "
)
RULE = "By ancient custom, and without fail, the horn sounds whenever the ferry sails or the tide ebbs. "
ASKED = "What probability should go on the proposition that the horn sounds?"


def outlined(text):
    story = Story(text=text)
    read_outlined(split_sentences(text), story, Case())
    return story


def test_events_are_found_by_recurring_whatever_is_around_them():
    found = outlines(split_sentences(PRIORS + RULE + ASKED))
    assert [each.text for each in found[2].events] == ["the horn sounds", "the ferry sails", "the tide ebbs"]


@pytest.mark.parametrize(
    ("rest", "chance"),
    [
        (RULE + ASKED, 1 - 0.7 * 0.4),
        (
            "Harbour lore has it that the horn sounds whenever the ferry sails and the tide does not ebb. " + ASKED,
            0.12,
        ),
        (
            RULE + "The log reveals that the horn sounded. "
            "Had the ferry not sailed, what is the probability that the horn would have sounded?",
            0.6 / 0.72,
        ),
    ],
)
def test_frames_that_no_shape_covers_are_left_out_of_the_model(read, rest, chance):
    answer = read(PRIORS + rest)
    assert answer.value == pytest.approx(chance)
    assert [each.line for each in answer.readings[:2]] == [
        "ferry_sails = bernoulli(30%)",
        "tide_ebbs = bernoulli(60%)",
    ]
    assert answer.warnings == ()


@pytest.mark.parametrize(
    "rest",
    [
        "The horn usually sounds when the ferry sails or the tide ebbs. " + ASKED,
        "The horn sounds when the ferry sails, unless the tide ebbs. " + ASKED,
        RULE + "There was no sailing today. " + ASKED,
        RULE + "Is the probability that the horn sounds more than 50%?",
    ],
    ids=["hedge", "exception", "other words", "threshold"],
)
def test_it_gives_up_on_what_an_outline_would_lose(rest):
    with pytest.raises(CannotCompile):
        outlined(PRIORS + rest)


def test_it_warns_of_a_clause_that_it_did_not_use():
    story = outlined(PRIORS + RULE + "The ferry sailed. Meanwhile the gulls screamed. " + ASKED)
    assert any("gulls screamed" in each and "was not used" in each for each in story.warnings)


def test_a_sentence_past_the_limit_is_refused_though_its_outline_is_plain(read):
    answer = read(PRIORS + RULE.replace("ancient", "very " * 100 + "old") + ASKED)
    assert answer.status == "abstained"
    assert "past the limit of 500 characters" in answer.reason
