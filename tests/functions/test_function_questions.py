"""Questions that hold a function. Beside the embedded model, which is never loaded here, code reads them."""

import asyncio
import json

import pytest
from scripted_server import translation

import agentcf
from agentcf.compiler.programs.answering import RESTATED, answer_about_function
from agentcf.llm.exchange import Reply

CODE = "def f(x, r):\n    t = r % 4\n    return x + 1 if r > 2 * x else x * t"
"""f(3, r) is 6 for r = 2 and 6, and f(2, r) is then 4 and 3."""


def ask(question):
    return agentcf.ask(question, llm="embedded")


@pytest.mark.parametrize(
    "prose",
    [
        "r is between 0 and 9. f(3, r) returned 6. What would f(2, r) have returned?",
        "Had x been 2 rather than 3, what might the output have been? It returned 6, and r is a digit from 0 to 9.",
        "f(x=3) == 6 with r in range(10). f(x=2)?",
        "What could f(2, ?) be, given that f(3, ?) was 6 and 0 <= r < 10?",
        "The hidden r is in {0, 1, ..., 9}. I called it with three and got six. What if I had called it with two?",
        "Input: x=3\nOutput: 6\nr: 0-9 (unknown)\nChange x from 3 to 2. Possible outputs?",
        "With x set to 3 the result was 6. If x had been 1 lower, what would it be? Assume r is one of 0..9.",
        "If f gave 6 for x = 3, what does it give for x = 2? The same r, somewhere in [0, 9], is used.",
        "When `f` was called with input x = 3, it produced y = 6. The other input is an integer between 0 and 9.\n"
        "If instead of x = 3 we had called it with x = 2, keeping everything else unchanged, what could y have been?",
        "Suppose x had been 2. In fact x was 3, r was 2, 5 or 6, and the function came back with 6. What then?",
        "r is a non-negative integer below 10. f(3) = 6. f(2) = ?",
        "With r >= 0 and r <= 9, no idea what r was, 3 gave 6. Same run but x=2, what could I get?",
        "r ranges over 0 through 9. We fed it 3 and 6 came out. Decrease x by 1: which outputs are possible?",
    ],
)
@pytest.mark.parametrize("layout", ["{code}\n{prose}", "{prose}\r\n```python\r\n{code}\r\n```"])
def test_any_order_and_wording_gives_the_same_set_of_outputs(prose, layout):
    answer = ask(layout.format(code=CODE, prose=prose))
    assert answer.result.possible == (3, 4), answer.query
    assert (answer.status, answer.bounds, answer.value, answer.rung) == ("bounded", (3, 4), None, 3)
    assert (answer.route, answer.llm) == ("model", None)


@pytest.mark.parametrize(
    ("prose", "possible"),
    [
        ("r is 6. What does f return for x = 2?", (3,)),
        ("f(3, 6) gave 6. What if r had been 1?", (3,)),
        ("r is between 0 and 9. f(3) returned 6. What could r have been?", (2, 6)),
        ("r is between 0 and 9. f(3) returned 6. What would it have returned had t been 5?", (15,)),
        ("r is between 0 and 9. f(3) returned 6, and r was above 3. What if x had been 2?", (3,)),
        ("r is between 0 and 9, and r is even. With x = 3 it did not return 6. What was r?", (0, 4, 8)),
        ("r is between 0 and 9. With x = 3 it returned 6. What if x were doubled?", (12,)),
        ("r is between 0 and 9. f(3) returned 6. What can f(2) return with a fresh r?", (0, 2, 3, 4, 6)),
    ],
)
def test_other_things_can_be_seen_changed_and_asked(prose, possible):
    answer = ask(f"{CODE}\n{prose}")
    assert answer.result.possible == possible, answer.query
    assert answer.value == (possible[0] if len(possible) == 1 else None)


@pytest.mark.parametrize(
    ("asked", "verdict", "value"),
    [
        ("Would it have returned 4 had x been 2?", "unknown", 0.5),
        ("Could it have returned 4 had x been 2?", "yes", 0.5),
        ("Had x been 2, would the output have been less than 5?", "yes", 1),
        ("What is the probability that it would have returned 3 with x = 2?", None, 0.5),
        ("How likely is it that r was 6?", None, 0.5),
        ("What would the expected output have been with x = 2?", None, 3.5),
    ],
)
def test_a_uniform_input_has_chances(asked, verdict, value):
    answer = ask(f"{CODE}\nr is a whole number, uniform between 0 and 9. f(3) returned 6. {asked}")
    assert (answer.verdict, answer.value) == (verdict, pytest.approx(value))


def test_the_same_call_keeps_its_draw_and_a_new_call_does_not():
    story = "import random\nSIDES = 4\ndef roll(bonus):\n    return random.randint(1, SIDES) + bonus\nroll(1) gave 3. "
    assert ask(story + "What would roll(5) have given?").value == 7
    assert ask(story + "What if I call it again with bonus = 5?").result.possible == (6, 7, 8, 9)


def test_a_function_may_stand_inside_a_sentence():
    assert ask("Take def f(x, r): return x * r. With x = 3 it returned 12. What if x had been 5?").value == 20
    assert ask("I ran `g = lambda a, b: a - b` with a = 1 and got -4. What if a had been 7?").value == 2


@pytest.mark.parametrize(
    ("prose", "ranged"),
    [("I passed 3 for x, and r can be", "r"), ("It uses x and r is", "r"), ("Both x and r are", "xr")],
)
def test_a_range_goes_only_to_the_names_that_it_is_said_of(prose, ranged):
    model = ask(f"{CODE}\n{prose} from 0 to 4. What if x had been 2?").model
    assert "".join(name for name in "xr" if f"{name} in {{0, 1, 2, 3, 4}}" in model) == ranged


def test_prose_may_follow_the_closing_fence():
    assert ask("```\ndef f(x):\n    return x + 1\n``` What is f(2)?").value == 3


def test_the_values_in_the_question_bound_a_loop_and_replace_a_default():
    code = (
        "def save(rate, years=2):\n    total = 0\n    for _ in range(years):\n        total += rate\n    return total"
    )
    assert ask(f"{code}\nrate is an integer from 1 to 9. It returned 6. What if years had been 5?").value == 15
    assert ask(f"{code}\nsave(3, 4) returned 12. What would save(5) have returned?").value == 10


def test_a_call_that_may_raise_is_said_to():
    code = "def f(x, r):\n    return 0 if x > 4 else 12 // (r - x)\nr is between 1 and 3. f(5) returned 0. "
    answer = ask(code + "What if x had been 2?")
    assert answer.result.possible == (-12, 12)
    assert "may also raise" in answer.warnings[0]
    assert "would raise" in ask(code + "r was 2. What if x had been 2?").reason


def test_an_input_with_no_range_is_not_given_one():
    answer = ask(f"{CODE}\nf(3) returned 6. What if x had been 2?")
    assert answer.value is None
    assert answer.result is None


def test_reading_a_range_as_whole_numbers_is_listed_as_a_guess():
    assert ask(f"{CODE}\nr is between 0 and 9. f(3) = 6. What is f(2)?").assumption_laden
    assert not ask(f"{CODE}\nr is an integer between 0 and 9. f(3) = 6. What is f(2)?").assumption_laden


@pytest.mark.parametrize(
    ("prose", "reason"),
    [
        ("f(3) returned 100. What if x had been 2?", "impossible"),
        ("f(3) returned 6 and f(4) returned 8. What is f(2)?", "second call"),
        ("r is prime. f(3) returned 6. What is f(2)?", "`prime` could not be read"),
        ("x + r was 9. f(3) returned 6. What is f(2)?", "arithmetic"),
        ("f(3) returned about 6. What is f(2)?", "comparison"),
        ("f(3) returned 6. What about x = 2, and what about x = 4?", "more than one new value"),
        ("f(3) returned 6. What x would make it return 8?", "not clear what is asked"),
        ("f(3) returned 6. What if x and r had both been 2?", "what 2 is the value of"),
        ("r is not between 0 and 3. f(3) returned 6. What is f(2)?", "not clear"),
        ("f(3) returned 6. What if x had been 4 or 5?", "what 5 is the value of"),
        ("f(3, 1, 4) returned 6. What is f(2)?", "not a call of `f`"),
    ],
)
def test_what_is_unclear_or_impossible_is_not_guessed(prose, reason):
    answer = ask(f"{CODE}\nr is between 0 and 9. {prose}")
    assert answer.status == "abstained"
    assert reason in answer.reason


@pytest.mark.parametrize(
    ("restatement", "possible"),
    [
        ("x = 3 returned 6; r is unknown; what if x = 2", (3, 4)),
        ("x = 6 returned 2; r is unknown; what if x = 3", None),
        ("x = 3 returned 6; r is unknown; what if x = 9", None),
    ],
)
def test_a_restatement_counts_only_if_it_uses_the_questions_numbers_and_can_have_happened(restatement, possible):
    dialogue = answer_about_function(f"{CODE}\nr is between 0 and 9. So 3 became 6. Where does 2 lead?", small=True)
    assert "9" not in next(dialogue).grammar
    with pytest.raises(StopIteration) as done:
        dialogue.send(Reply(text=restatement))
    answer = done.value.value
    if possible:
        assert (answer.result.possible, answer.warnings) == (possible, (RESTATED,))
    else:
        assert "it is not clear what 3 is the value of" in answer.reason


def test_code_that_cannot_be_read_is_refused_at_its_line_of_the_question(tmp_path):
    mark = tmp_path / "ran"
    answer = ask(f"Look:\n```\ndef f(x):\n    open({str(mark)!r}, 'w')\n    return x\n```\nWhat is f(2)?")
    assert answer.reason.startswith("line 4: `open(")
    assert not mark.exists()


def test_a_hosted_model_is_given_the_parsed_function_and_writes_only_the_query(hosted):
    hosted.script = [translation([], "E(result[x=2] | x=3, result=6)")]
    question = f"{CODE}\nr is a whole number between 0 and 9. On 3 it said 6. And on 2?"
    answer = asyncio.run(agentcf.ask_async(question, llm="openai"))
    assert (answer.result.possible, answer.bounds, answer.route) == ((3, 4), (3, 4), "model")
    shown = json.loads(hosted.requests[0]["messages"][1]["content"])
    assert "r in {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}" in shown["model"]
    assert "def f" not in json.dumps(shown)


def test_the_answer_is_logged_as_a_claim(tmp_path):
    with agentcf.Store(tmp_path / "store.db") as store:
        answer = agentcf.Router(store, llm="embedded").ask(f"{CODE}\nr is between 0 and 9. f(3) = 6. What is f(2)?")
    assert answer.claim
    assert not answer.warnings
