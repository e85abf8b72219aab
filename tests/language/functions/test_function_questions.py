"""Questions that hold a function. The drafts are scripted: these test what code makes of them."""

import asyncio
import json

import pytest
from support.scripted_reader import scripted
from support.scripted_server import translation

import agentcf
from agentcf.agent.ask import ask_with

CODE = "def f(x, r):\n    t = r % 4\n    return x + 1 if r > 2 * x else x * t"
"""f(3, r) is 6 for r = 2 and 6, and f(2, r) is then 4 and 3."""
PROSE = "Some words with 0 1 2 3 4 5 6 7 9 12 100"
RANGE, SEEN, OUTPUT = "r in 0..9", "seen x=3, result=6", "ask distribution(result)"


def ask(*lines, question=f"{CODE}\n{PROSE}", store=None):
    draft = "\n".join(f"1 {line}" for line in lines)
    client = scripted(draft, draft)
    answer = ask_with(client, question, store=store)
    ask.requests = client.provider.requests
    return answer


@pytest.mark.parametrize(
    "layout", ["{code}\n{prose}", "{prose}\r\n```python\r\n{code}\r\n```", "```\n{code}\n``` {prose}"]
)
def test_the_reader_sees_the_names_and_the_prose_and_the_answer_is_the_set_of_outputs(layout):
    answer = ask(RANGE, SEEN, "if x=2", OUTPUT, question=layout.format(code=CODE, prose=PROSE))
    assert ask.requests[0].text == f"function: f(x, r); t\n1 {PROSE}\nDraft:\n"
    assert answer.result.possible == (3, 4)
    assert (answer.status, answer.bounds, answer.value, answer.rung) == ("bounded", (3, 4), None, 3)
    assert answer.route == "model"


@pytest.mark.parametrize(
    ("lines", "possible"),
    [
        (["seen r=6", "if x=2", OUTPUT], (3,)),
        (["seen x=3, r=6, result=6", "if r=1", OUTPUT], (3,)),
        (["r in {2, 5, 6}", SEEN, "ask distribution(r)"], (2, 6)),
        ([RANGE, SEEN, "if t=5", OUTPUT], (15,)),
        ([RANGE, SEEN, "seen r > 3", "if x=2", OUTPUT], (3,)),
        ([RANGE, "seen x=3, result != 6, r % 2 = 0", "ask distribution(r)"], (0, 4, 8)),
        ([RANGE, SEEN, "if x=2 * x", OUTPUT], (12,)),
        ([RANGE, SEEN, "if x=2, redraw(result)", OUTPUT], (0, 2, 3, 4, 6)),
    ],
)
def test_other_things_can_be_seen_changed_and_asked(lines, possible):
    answer = ask(*lines)
    assert answer.result.possible == possible, answer.query
    assert answer.value == (possible[0] if len(possible) == 1 else None)


@pytest.mark.parametrize(
    ("asked", "verdict", "value"),
    [
        ("whether result=4", "unknown", 0.5),
        ("P(result=4) > 0", "yes", 0.5),
        ("whether result < 5", "yes", 1),
        ("P(result=3)", None, 0.5),
        ("E(result)", None, 3.5),
    ],
)
def test_a_uniform_input_has_chances(asked, verdict, value):
    answer = ask("r ~ 0..9", SEEN, "if x=2", f"ask {asked}")
    assert (answer.verdict, answer.value) == (verdict, pytest.approx(value))


@pytest.mark.parametrize(("output", "verdict"), [(4, "yes"), (5, "no")])
def test_what_could_have_been_needs_no_prior(output, verdict):
    assert ask(RANGE, SEEN, "if x=2", f"ask P(result={output}) > 0").verdict == verdict


def test_the_same_call_keeps_its_draw_and_a_new_call_does_not():
    code = f"import random\nSIDES = 4\ndef roll(bonus):\n    return random.randint(1, SIDES) + bonus\n{PROSE}"
    assert ask("seen bonus=1, result=3", "if bonus=5", OUTPUT, question=code).value == 7
    again = ask("seen bonus=1, result=3", "if bonus=5, redraw(result)", OUTPUT, question=code)
    assert again.result.possible == (6, 7, 8, 9)


def test_a_function_may_stand_inside_a_sentence():
    inline = f"Take def f(x, r): return x * r. {PROSE}"
    assert ask("seen x=3, result=12", "if x=5", OUTPUT, question=inline).value == 20
    assert ask("seen a=1, result=-4", "if a=7", OUTPUT, question=f"`g = lambda a, b: a - b` {PROSE}").value == 2


def test_the_values_in_the_question_bound_a_loop_and_replace_a_default():
    code = "def save(rate, years=2):\n    total = 0\n    for _ in range(years):\n        total += rate\n"
    code += f"    return total\n{PROSE}"
    assert ask("rate in 1..9", "seen result=6", "if years=5", OUTPUT, question=code).value == 15
    assert ask("seen rate=3, years=4, result=12", "if rate=5", OUTPUT, question=code).value == 20


def test_a_text_that_the_function_does_not_mention_is_any_other():
    code = f"def fare(time):\n    return 5 if time == 'night' else 3\n{PROSE}"
    assert ask('if time="day"', OUTPUT, question=code).value == 3


def test_a_call_that_may_raise_is_said_to():
    code = f"def f(x, r):\n    return 0 if x > 4 else 12 // (r - x)\n{PROSE}"
    answer = ask("r in 1..3", "seen x=5, result=0", "if x=2", OUTPUT, question=code)
    assert answer.result.possible == (-12, 12)
    assert "may also raise" in answer.warnings[0]
    assert "would raise" in ask("r in 1..3", "seen x=5, r=2", "if x=2", OUTPUT, question=code).reason


def test_an_input_with_no_range_is_not_given_one():
    answer = ask(SEEN, "if x=2", OUTPUT)
    assert (answer.value, answer.result) == (None, None)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([RANGE, "seen x=3, result=100", "if x=2", OUTPUT], "impossible"),
        ([RANGE, SEEN, "seen x=4, result=12", "if x=2", OUTPUT], "impossible"),
        (["t in 0..9", SEEN, OUTPUT], "not about a parameter"),
        (["r = 2", SEEN, OUTPUT], "not a range"),
    ],
)
def test_what_is_impossible_or_changes_the_function_is_not_answered(lines, reason):
    answer = ask(*lines)
    assert answer.status == "abstained"
    assert reason in answer.reason


def test_code_that_cannot_be_read_is_refused_at_its_line_of_the_question(tmp_path):
    mark = tmp_path / "ran"
    answer = ask(
        "if x=2",
        OUTPUT,
        question=f"Look:\n```\ndef f(x):\n    open({str(mark)!r}, 'w')\n    return x\n```\nWhat is f(2)?",
    )
    assert answer.reason.startswith("line 4: `open(")
    assert not mark.exists()


def test_a_hosted_model_is_shown_the_function_and_writes_only_ranges_and_the_case(hosted):
    hosted.script = [translation([([1], RANGE)], "E(result)", observed=["x=3", "result=6"], supposed=["x=2"])]
    question = f"{CODE}\nr is a whole number between 0 and 9. On 3 it said 6. And on 2?"
    answer = asyncio.run(agentcf.ask_async(question, llm="anthropic"))
    assert (answer.result.possible, answer.bounds, answer.route) == ((3, 4), (3, 4), "model")
    assert json.loads(hosted.requests[0]["messages"][0]["content"])["function"] == CODE


def test_the_answer_is_logged_as_a_claim(tmp_path):
    with agentcf.Store(tmp_path / "store.db") as store:
        answer = ask(RANGE, SEEN, "if x=2", OUTPUT, store=store)
    assert answer.claim
    assert not answer.warnings
