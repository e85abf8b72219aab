"""Each construction reaches the right line, query or value, with no call to a model."""

import pytest

RINGS = " How likely is it that the bell rings?"
DOORS = "The gate opens 10% of the time. The hatch opens 20% of the time. The vent opens 50% of the time. "
CROP = (
    "It hails 20% of the time. The barn leaks 70% of the time when it hails, and 10% of the time otherwise. "
    "The hay rots if the barn leaks. "
)


def lines(answer):
    return [reading.line for reading in answer.readings[:-1]]


@pytest.mark.parametrize(
    ("rule", "chance"),
    [
        ("The bell rings if the gate opens.", 0.1),
        ("Whenever the gate opens and the hatch opens, the bell rings.", 0.1 * 0.2),
        ("The bell rings unless the gate opens.", 0.9),
        ("The bell rings if the gate opens, unless the hatch opens.", 0.1 * 0.8),
        ("The bell rings if the gate opens. It also rings if the hatch opens.", 1 - 0.9 * 0.8),
        ("The bell never rings without the gate opening.", 0.1),
        ("The bell ringing requires the hatch to open.", 0.2),
        ("The gate opening is enough to make the bell ring.", 0.1),
        ("The bell rings if the gate or the hatch opens.", 1 - 0.9 * 0.8),
        ("The bell rings if the gate, the hatch and the vent all open.", 0.1 * 0.2 * 0.5),
        ("The bell rings if neither the gate nor the hatch opens.", 0.9 * 0.8),
        ("The bell rings if the gate or the hatch opens, but not both.", 0.1 * 0.8 + 0.9 * 0.2),
        ("The bell rings if the gate opens or the hatch opens, and the vent opens.", 0.28 * 0.5),
        ("The bell rings if at least two of the gate, the hatch and the vent open.", 0.02 + 0.26 * 0.5),
        ("The only way for the bell to ring is for the gate to open.", 0.1),
        ("The bell rings if the gate opens or the hatch opens, either of which is loud.", 1 - 0.9 * 0.8),
        ("\n- the bell rings if the gate opens\n- it also rings if the hatch opens\n", 1 - 0.9 * 0.8),
        ("The bell rings if exactly one of the three opens.", 0.26 * 0.5 + 0.72 * 0.5),
    ],
)
def test_rules_lists_and_counts(read, rule, chance):
    assert read(DOORS + rule + RINGS).value == pytest.approx(chance)


@pytest.mark.parametrize(
    ("rates", "chance"),
    [
        ("The bell rings 80% of the time when the gate opens, and 30% otherwise.", 0.08 + 0.27),
        ("The bell rings 80% of the time when the gate opens and 30% when it does not.", 0.08 + 0.27),
        ("If the gate opens, there is a 4 in 5 chance that the bell rings. It never rings otherwise.", 0.08),
        ("P(bell rings | gate opens) = 0.8. P(bell rings | gate does not open) = 0.3.", 0.08 + 0.27),
        ("The bell ringing depends on the gate. Its chance is 80% if the gate opens, and 30% otherwise.", 0.35),
        ("The bell ringing depends on the gate; 80% when the gate opens, and 30% otherwise.", 0.35),
        ("The bell rings if the gate opens. It also rings by itself 10% of the time.", 1 - 0.9 * 0.9),
        (
            "The bell rings 90% of the time when the gate opens and the hatch opens, 60% when only the gate opens, "
            "40% when only the hatch opens, and 5% with neither.",
            0.02 * 0.9 + 0.08 * 0.6 + 0.18 * 0.4 + 0.72 * 0.05,
        ),
        (
            "The bell rings 90% of the time when the gate opens and the hatch opens, 60% when only the gate opens, "
            "40% when only the hatch opens, and 5% when neither does.",
            0.02 * 0.9 + 0.08 * 0.6 + 0.18 * 0.4 + 0.72 * 0.05,
        ),
    ],
)
def test_rates_and_tables_with_ellipses(read, rates, chance):
    assert read(DOORS + rates + RINGS).value == pytest.approx(chance)


@pytest.mark.parametrize(
    ("question", "chance"),
    [
        (
            "30% of pears are bruised. 50% of bruised pears rot. 10% of the other pears rot. What share of pears rot?",
            0.15 + 0.07,
        ),
        (
            "40% of rowers train daily. 90% of rowers who train daily qualify, and 20% of those who do not. "
            "How likely is a rower to qualify?",
            0.36 + 0.12,
        ),
        ("The bell rings if the gate opens (10%) or the hatch opens (20%)." + RINGS, 0.28),
        (
            "The gate and the hatch open 10% and 20% of the time, respectively. The bell rings if both open." + RINGS,
            0.02,
        ),
    ],
)
def test_shares_of_groups_and_chances_that_are_tucked_in(read, question, chance):
    assert read(question).value == pytest.approx(chance)


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ("Tilling affects yield.", {"tilling -> yield"}),
        ("Yield depends on tilling and drainage.", {"tilling, drainage -> yield"}),
        ("Tilling affects yield. A hidden factor affects both.", {"tilling -> yield", "tilling <-> yield"}),
        ("Tilling affects yield, with no hidden confounders.", {"tilling -> yield"}),
        (
            "Drainage influences tilling and yield. Tilling influences yield. Drainage is unobserved.",
            {"latent drainage", "drainage -> tilling", "drainage, tilling -> yield"},
        ),
    ],
)
def test_links_and_hidden_causes(read, links, expected):
    assert {*lines(read(f"{links} Does tilling affect yield?"))} == expected


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("The toll is $4 plus $3 per axle. There were 5 axles. What was the toll?", 19),
        ("Area is width times depth. The width was 3 and the depth was 7. What was the area?", 21),
        (
            "Each lock adds 12 minutes to the voyage. With 3 locks the voyage took 100 minutes. "
            "How long would it have taken with 5 locks?",
            124,
        ),
        ("The toll is $4 plus $3 per axle. The toll was $19. What would it have been with 2 more axles?", 25),
        (
            "The wage is the hour count times the pay per hour. At 12 coins per hour the wage was 60. "
            "What would the wage have been at 15 coins per hour?",
            75,
        ),
        ("y = 2x + u. x was 3 and y was 10. What would y have been if x had been 5?", 14),
    ],
)
def test_formulas(read, question, value):
    assert read(question).value == pytest.approx(value)


@pytest.mark.parametrize(("bound", "verdict"), [("above", "no"), ("at least", "yes"), ("below", "no")])
def test_a_threshold_keeps_its_side_and_its_edge(read, bound, verdict):
    answer = read(
        f"The toll is $4 plus $3 per axle. The driver complains if the toll is {bound} $19. There were 2 axles. "
        "Would the driver have complained if there had been 5 axles?"
    )
    assert answer.verdict == verdict


EGGS = "50% of eggs are brown, 30% are white and 20% are speckled. "


def test_a_comparison_is_an_event_if_the_story_has_no_other_amount(read):
    rule = "The pond freezes if it is below 0 degrees and the fountain's off. "
    answer = read(rule + "It was below 0 degrees and the fountain was on. Would it have frozen with the fountain off?")
    assert answer.verdict == "yes"


def test_shares_that_add_up_are_one_choice(read):
    answer = read(EGGS + "Given that an egg is not brown, how likely is it to be white?")
    assert answer.value == pytest.approx(0.3 / 0.5)


def test_a_kind_with_two_shares_is_refused(read):
    answer = read(EGGS + "A fair coin decides. How likely is it that an egg is white?")
    assert answer.status == "abstained"
    assert "its share is given twice" in answer.reason


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ("If we see that the barn leaks, how likely is it that it hails?", "P(hails | barn_leaks)"),
        ("If we force the barn to leak, how likely is it that it hails?", "P(hails | do(barn_leaks=1))"),
        ("The hay rotted. Would it have rotted if it had not hailed?", "P(hay_rots[hails=0] | hay_rots)"),
        ("The hay rotted. Why did the hay rot?", "causes(hay_rots=1 | hay_rots)"),
        ("Is the hay more likely to rot when it hails?", "P(hay_rots | hails) > P(hay_rots | not hails)"),
        ("Does hail reduce the chance that the hay rots?", "P(hay_rots[hails=1]) < P(hay_rots[hails=0])"),
        ("By how much does hail raise the chance that the hay rots?", "P(hay_rots[hails=1]) - P(hay_rots[hails=0])"),
        ("Is hail more likely than the hay rotting?", "P(hails) > P(hay_rots)"),
        ("Is the chance that the hay rots above 25%?", "P(hay_rots) > 25%"),
        ("How likely is it that hail was necessary for the hay to rot?", "P(not hay_rots[hails=0] | hails, hay_rots)"),
        (
            "It hailed. Had it not hailed, with the barn leaking held fixed, would the hay have rotted?",
            "P(hay_rots[hails=0, barn_leaks=barn_leaks] | hails)",
        ),
        (
            "Does hail increase the chance that the hay rots through the barn leaking?",
            "P(hay_rots[hails=0, barn_leaks=barn_leaks[hails=1]]) > P(hay_rots[hails=0])",
        ),
        (
            "Ignoring any effect through the barn leaking, does hail increase the chance that the hay rots?",
            "P(hay_rots[hails=1, barn_leaks=barn_leaks[hails=0]]) > P(hay_rots[hails=0])",
        ),
    ],
)
def test_kinds_of_question(read, question, query):
    assert read(CROP + question).query == query


@pytest.mark.parametrize(
    ("links", "verdict"),
    [
        ("Drainage affects tilling and yield. Tilling affects yield.", "yes"),
        ("Tilling affects drainage. Drainage affects yield.", "no"),
        ("Tilling affects yield and drainage. Yield affects drainage.", "no"),
    ],
)
@pytest.mark.parametrize(
    "question",
    [
        "Should we adjust for drainage to estimate the effect of tilling on yield?",
        "Method 1: we compare fields overall. Method 2: we stratify by drainage. "
        "To learn how tilling affects yield, is Method 2 better than Method 1?",
    ],
)
def test_only_a_common_cause_should_be_adjusted_for(read, links, question, verdict):
    assert read(f"{links} {question}").verdict == verdict


def test_a_supposition_with_an_open_choice_is_refused(read):
    answer = read(CROP + "Had it hailed or the barn leaked, would the hay have rotted?")
    assert answer.status == "abstained"
    assert "leaves open which" in answer.reason
