import sys

import pytest
from rich.cells import cell_len

import agentcf
from agentcf.report.figures import columns

WORDS = " ".join(f"word{number}" for number in range(60))
HOSTILE = "[red]:smile:[/red] \x1b[2J\tend"


@pytest.fixture
def terminal(monkeypatch):
    def of_width(width):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setenv("FORCE_COLOR", "1")

    return of_width


def test_in_a_pipe_each_row_is_one_whole_line(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    assert columns([["id", "text"], ["雨", WORDS], ["a\nb", ""]]) == ["  id    text", f"  雨    {WORDS}", "  a b"]


def test_on_a_terminal_cells_fold_under_their_heading(terminal):
    terminal(40)
    head, first, *rest = columns([["id", "text"], ["雨", WORDS]])
    assert head == "  id   text" and max(map(cell_len, [first, *rest])) <= 40
    assert all(line.startswith("       word") for line in rest)
    assert " ".join([first, *rest]).split() == ["雨", *WORDS.split()]


def test_a_narrow_terminal_loses_no_character(terminal):
    terminal(10)
    row = [letter * 30 for letter in "abcdefgh雨"]
    assert sorted("".join("".join(columns([row])).split())) == sorted("".join(row))


@pytest.mark.parametrize("on_terminal", [False, True])
def test_markup_and_escape_codes_stay_text(terminal, on_terminal):
    if on_terminal:
        terminal(80)
    assert columns([[HOSTILE, "1"]]) == [r"  [red]:smile:[/red] \x1b[2J\tend   1"]


def test_the_terminal_does_not_shape_the_html_report(terminal):
    from agentcf.report.html.card import answer_card

    answer = agentcf.query(agentcf.parse(f'x = categorical({{"{WORDS}": 0.5, "b": 0.5}})'), "distribution(x)")
    piped = answer_card(answer)
    terminal(30)
    assert answer_card(answer) == piped
