from fractions import Fraction

import pytest

from agentcf.compiler.text import literals_in, numerals_in, split_sentences


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("on 30% of days, or 2.5 percent.", ["30", "2.5"]),
        ("with probability .25.", [".25"]),
        ("$81,000 or 1,234,567.50", ["81000", "1234567.50"]),
        ("an 2,5 % der Tage", ["2.5"]),
        ("f(3,4)", ["3.4", "3", "4"]),
        ("at 09:05, in 1e-6 of cases", ["9", "5", "1e-6"]),
        ("\u0663\u0660% and \uff14", ["30", "4"]),
        ("half of them, twice over", []),
    ],
)
def test_numbers_in_digits_are_found_in_any_language(text, readings):
    assert [each for numeral in numerals_in(text) for each in numeral.readings] == readings


def test_digits_in_names_and_quotes_are_no_numbers():
    found = literals_in('x1 = 30% * p99 + (tier == "v2") + n % 4 + 1..6')
    assert found == {"30%": Fraction(3, 10), "4": 4, "1": 1, "6": 6}


def test_wrapped_prose_is_joined_and_the_lines_of_lists_logs_and_tables_are_kept():
    wrapped = "Dr. Ng pays 2.50 at the little stall on the corner by the station, e.g. for\r\ntea."
    lines = ["14:02 deployed v2.13.1 to the first of the three regions (no canary)", "14:07 cache cold", "| a | 5% |"]
    text = "\n".join([wrapped, "1. It rains", "- it snows", *lines, "|---|---|", "y = 2", "z = 3.  Why\x1b[0m?"])
    expected = [wrapped.replace("\r\n", " "), "- It rains", "- it snows", *lines, "y = 2", "z = 3.", "Why [0m?"]
    assert split_sentences(text) == expected
