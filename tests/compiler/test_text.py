from fractions import Fraction

import pytest

from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.sentences import split_sentences


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("on 30% of days, or 2.5 percent", ["3/10", "1/40"]),
        ("with probability .25.", ["1/4"]),
        ("one flight in five, nine nights out of ten, a 1-in-8 chance, 18 of 20", ["1/5", "9/10", "1/8", "9/10"]),
        ("half of them, two thirds, a quarter", ["1/2", "2/3", "1/4"]),
        ("$81,000 or 40k or two hundred or twenty-five", [81000, 40000, 200, 25]),
        ("twice the fee, tripled", [2, 3]),
        ("it was -4, and 7-2", [-4, 7, 2]),
        ("12 in 3 days", [12, 3]),
        ("x1 and the 2nd of someone's tenants often", []),
    ],
)
def test_numbers_are_found_however_they_are_spelt(text, values):
    assert [number.value for number in find_numbers(text)] == list(map(Fraction, values))


def test_sentences_survive_decimals_abbreviations_wrapped_lines_and_lists():
    text = "Dr. Ng pays 2.50, e.g. for\r\ntea.\n- It rains\n- It snows\n\ny = 2\nz = 3.  Why\x1b[0m?"
    assert split_sentences(text) == [
        "Dr. Ng pays 2.50, e.g. for tea.",
        "It rains",
        "It snows",
        "y = 2",
        "z = 3.",
        "Why [0m?",
    ]


def test_a_scale_joined_to_letters_is_no_number():
    assert [each.value for each in find_numbers("AK and adozen, but 20k and a dozen")] == [20_000, 12]
