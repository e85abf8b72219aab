"""Wording that leaves things out. Each expected value is worked out by hand, and no model is called."""

import pytest

KILNS = "30% of pots are thick. We glaze 80% of thick pots and 40% of thin ones. "
GLAZE_ALL = " If we force every pot to be glazed, how likely is it to crack?"
HORN = (
    "The horn sounds if the hatch opens, or if the tide is high and we ring ahead. "
    "The hatch opens 20% of the time. The tide is high 50% of the time. "
)
HORN_WITHOUT_RINGING = 0.2 / (1 - 0.8 * 0.5)


@pytest.mark.parametrize(
    "table",
    [
        "Thick pots crack 50% of the time if glazed and 60% if not; thin ones, 10% and 20% respectively.",
        "Thick pots crack 50% of the time with it, 60% without; thin ones 10% with, 20% without.",
        "Crack rates:\n- thick, glazed: 50%\n- thick, unglazed: 60%\n- thin, glazed: 10%\n- thin, unglazed: 20%\n",
        "Crack rates:\n- thin, unglazed: 20%\n- thick, unglazed: 60%\n- thin, glazed: 10%\n- thick, glazed: 50%\n",
        "Crack rates:\n\npot | glazed | unglazed\nthick | 50% | 60%\nthin | 10% | 20%\n\n",
        "Crack rates:\n\n| | unglazed | glazed |\n|---|---|---|\n| thin | 20% | 10% |\n| thick | 60% | 50% |\n\n",
    ],
)
def test_a_table_of_rates_in_any_layout(read, table):
    assert read(KILNS + table + GLAZE_ALL).value == pytest.approx(0.3 * 0.5 + 0.7 * 0.1)


def test_rates_that_were_placed_by_their_order_come_with_a_warning(read):
    table = "Thick pots crack 50% of the time if glazed and 60% if not; thin ones, 10% and 20% respectively."
    assert any("their order" in each for each in read(KILNS + table + GLAZE_ALL).warnings)


def test_rates_that_each_name_their_event_are_not_taken_for_one_table(read):
    rows = [("thick", "glaze", 80), ("thin", "glaze", 40), ("thick", "warp", 70), ("thin", "warp", 10)]
    rates = " ".join(f"For {kind} pots, the probability of {event} is {share}%." for kind, event, share in rows)
    answer = read(f"30% of pots are thick. {rates} What is the probability of warp?")
    assert answer.value == pytest.approx(0.3 * 0.7 + 0.7 * 0.1)


@pytest.mark.parametrize(
    ("question", "chance"),
    [
        ("30% of pots are thick, the rest thin. 50% of thick pots and 10% of thin pots crack.", 0.22),
        ("It freezes 30% of the time. A pot cracks 50% of the time when it does and 10% when it doesnt.", 0.22),
        ("30% of days are frosty. A pot cracks on 50% of frosty days and never on mild ones.", 0.15),
        ("A coin decides whether a pot is glazed. A pot cracks 50% of the time if glazed, 10% if not.", 0.3),
        ("In our studio, a pot cracks if it is thick or wet.\nthick: 30% of pots\nwet: 10% of pots\n", 1 - 0.7 * 0.9),
    ],
)
def test_rates_that_leave_words_out(read, question, chance):
    assert read(f"{question} How likely is it that a pot cracks?").value == pytest.approx(chance)


@pytest.mark.parametrize(
    "case",
    [
        "We rang ahead, and the horn sounded. How likely is it that it would have sounded if we hadn't bothered?",
        "We rang ahead, and everyone jumped. How likely is it that the horn would still have sounded without ringing?",
        "The horn sounded. How likely is it that the horn would have sounded had we not rung ahead?",
    ],
)
def test_what_a_what_if_takes_for_granted_is_filled_in_with_a_warning(read, case):
    answer = read(HORN + case)
    assert answer.value == pytest.approx(HORN_WITHOUT_RINGING)
    assert answer.warnings


def test_what_is_said_to_be_unknown_is_not_taken_for_granted(read):
    case = "The horn sounded. We do not know whether we rang ahead. "
    answer = read(HORN + case + "How likely is it that the horn would have sounded had we not rung ahead?")
    assert answer.bounds == pytest.approx((HORN_WITHOUT_RINGING, 1))


def test_a_loose_match_that_the_case_rules_out_is_dropped_but_a_plain_contradiction_is_not(read):
    rule = "The pump whines if the tank is empty. The tank was empty"
    asked = " Would the pump have whined if the tank had not been empty?"
    assert read(f"{rule}, so we got the full concert.{asked}").verdict == "no"
    assert "impossible" in read(f"{rule}. The pump did not whine.{asked}").reason


def test_acting_on_an_effect_is_not_evidence_of_its_cause(read):
    rates = (
        "It is humid 30% of the time. The gauge reads high 90% of the time when it is humid, and 10% otherwise. "
        "The paint peels 60% of the time when it is humid, and 20% otherwise. "
    )
    answer = read(rates + "If I nudge the gauge to high, how likely is it that the paint peels?")
    assert answer.value == pytest.approx(0.3 * 0.6 + 0.7 * 0.2)


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        (
            "A parcel is slow, regular or express. It arrives by noon if it is express, or if it is regular and the "
            "road is dry. This parcel was express and the road was not dry. "
            "Would it have arrived by noon had it been regular?",
            "no",
        ),
        (
            "A grant is paid if at least two of the three trustees approve. This time Ida and Max approved and Lou "
            "refused. Would it have been paid if Max had refused?",
            "no",
        ),
        (
            "Two things wake the baby: a barking dog or a slammed door. The dog barked and the door slammed. "
            "Would the baby have woken if the dog had not barked?",
            "yes",
        ),
        (
            "The boat sails if the sea is calm and the crew is present.\n\n| | Today |\n|--|--|\n| sea | not calm |\n"
            "| crew | absent |\n\nWould the boat have sailed if the sea had been calm?",
            "no",
        ),
    ],
)
def test_kinds_names_and_notes(read, question, verdict):
    assert read(question).verdict == verdict


@pytest.mark.parametrize(
    ("formulas", "value"),
    [
        ("The fee is 6 x the crates.", 6 * 9),
        ("The fee is $5 plus 50 cents a crate.", 5 + 0.5 * 9),
        ("The fee is the smaller of 6 times the crates and 40.", 40),
        ("The fee is the larger of 6 times the crates and 40, plus 1.", 55),
        ("The fee is 6 per crate, capped at 50.", 50),
        ("The fee is 6 per crate plus the levy. The levy is 10 if the crates are over 5, and 2 otherwise.", 64),
        ("The weight is 3 times the crates, and the fee is 2 times the weight.", 54),
    ],
)
def test_amounts_with_limits_steps_and_small_change(read, formulas, value):
    answer = read(f"{formulas} We sent 4 crates. What would the fee have been with 9 crates?")
    assert answer.value == pytest.approx(value)
