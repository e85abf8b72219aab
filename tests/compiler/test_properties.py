"""Seeded checks over many questions: against enumeration, against garbling, and against the development set."""

import itertools
import math
import random
from contextlib import suppress
from pathlib import Path

import pytest

import agentcf
from agentcf.agent.chat import Conversation
from agentcf.agent.router import Router
from agentcf.compiler.answering import answer_question
from agentcf.compiler.sentences import split_sentences
from agentcf.errors import AgentCFError
from agentcf.evals.arms import responded
from agentcf.evals.items import grade, read_items
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Reply

ITEMS = read_items(Path(__file__).parents[2] / "evals" / "questions.jsonl")
EVENTS = [("kettle", "boil"), ("otter", "jump"), ("piano", "play"), ("glacier", "melt"), ("rocket", "land")]
RATES = [
    "{event} {chance}% of the time.",
    "There is a {chance}% chance that {event}.",
    "The probability that {event} is {chance} percent.",
]
RULES = ["{event} if {body}.", "If {body}, then {event}.", "{event} exactly when {body}.", "Whenever {body}, {event}."]


class Indifferent:
    """A model that takes the first of its choices, and writes no line."""

    name, completes = "scripted", True

    def send(self, request):
        return Reply(text=" alike" if "alike" in request.grammar else "skip")


def ask(question, model=None, deterministic=False):
    return LLM(Indifferent()).run(answer_question(question, model, True, deterministic))


def said(event, holds=True, forms=("{}s", "does not {}")):
    return f"the {event[0]} {forms[not holds].format(event[1])}"


def world(roots, rules, changed):
    values = roots | changed
    for event, (combine, causes) in rules.items():
        values.setdefault(event, combine(values[cause] == sign for cause, sign in causes.items()))
    return values


def told(chances, rules, rng):
    sentences = [rng.choice(RATES).format(event=said(each), chance=chance) for each, chance in chances.items()]
    for event, (combine, causes) in rules.items():
        body = (" and " if combine is all else " or ").join(said(*each) for each in causes.items())
        sentences.append(rng.choice(RULES).format(event=said(event), body=body))
    return " ".join(each[0].upper() + each[1:] for each in sentences)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_model_told_in_english_gets_the_counterfactual_that_enumeration_gives(seed):
    rng = random.Random(seed)
    a, b, c, middle, end = rng.sample(EVENTS, 5)
    chances = {each: rng.randrange(5, 96) for each in (a, b, c)}
    rules = {
        event: (rng.choice([all, any]), {cause: rng.random() < 0.7 for cause in causes})
        for event, causes in ((middle, (a, b)), (end, (middle, c)))
    }
    seen, changed = rng.random() < 0.5, (rng.choice([a, b, c, middle]), rng.random() < 0.5)
    weights = {True: 0, False: 0}
    for values in itertools.product([True, False], repeat=3):
        roots = dict(zip(chances, values, strict=True))
        if world(roots, rules, {})[end] == seen:
            weight = math.prod(chances[each] if holds else 100 - chances[each] for each, holds in roots.items())
            weights[world(roots, rules, dict([changed]))[end]] += weight
    question = (
        f"{told(chances, rules, rng)} Today {said(end, seen, ('{}ed', 'did not {}'))}. "
        f"If {said(*changed, ('had {}ed', 'had not {}ed'))}, how likely is it that the {end[0]} would have {end[1]}ed?"
    )
    assert ask(question).value == pytest.approx(weights[True] / sum(weights.values())), question


ODD = [*'\u00bd\u00b2\u0130\u0663\u96e8\u0301\u202e\0("#=%?,;', "\u017fix", "tw\u0131ce", "not", "if", "both", "two of"]
SHORT = [each.question for each in ITEMS if len(each.question) < 300]
LAWN = agentcf.parse("rain = bernoulli(0.3)\nsprinkler = bernoulli(0.1)\nwet = rain or sprinkler")
OF_THE_LAWN = "It is wet today. How likely is it that it would have been wet had it not rained?"


def garbled(text, rng):
    words = text.split()
    one, other = rng.randrange(len(words)), rng.randrange(len(words))
    match rng.randrange(4):
        case 0:
            del words[one : one + rng.randint(1, 5)]
        case 1:
            words[one], words[other] = words[other], words[one]
        case 2:
            words[one + 1 :] = rng.choice(SHORT).split()[other:]
        case 3:
            words.insert(one, rng.choice(ODD))
    return " ".join(words) or text


def test_a_garbled_question_gets_an_answer_or_a_reason():
    rng = random.Random(0)
    for text, model in [(each, None) for each in rng.sample(SHORT, 40)] + [(OF_THE_LAWN, LAWN)] * 20:
        answer = ask(question := garbled(text, rng), model)
        assert answer.reason if answer.status == "abstained" else answer.query, question


def test_garbled_turns_leave_a_chat_with_a_model_that_parses():
    rng = random.Random(0)
    for question in rng.sample(SHORT, 10):
        chat = Conversation(Router(llm=LLM(Indifferent())), LAWN)
        for turn in [OF_THE_LAWN, *split_sentences(question)[-2:]]:
            with suppress(AgentCFError):
                chat.say(garbled(turn, rng))
        assert chat.context.model.variables


@pytest.mark.parametrize(
    "word", ["\u00bd", "a\u00b2", "\u017fix", "one \u017fixth", "tw\u0131ce", "\u96e8", "caf\u00e9"]
)
def test_odd_letters_and_signs_still_make_a_name(word):
    answer = ask(f"The {word} valve sticks 10% of the time. It floods if the {word} valve sticks. Does it flood?")
    assert answer.value == pytest.approx(0.1)


@pytest.mark.parametrize("unit", ["a and ", "if a, ", "10% ", "neither x nor ", "( a ", "a times "])
def test_a_long_run_of_one_construction_is_an_abstention(unit):
    assert ask(f"{unit * (480 // len(unit))}. Would it?").status == "abstained"


def test_the_easy_development_questions_stay_above_their_floor_without_a_models_help():
    easy = [each for each in ITEMS if each.level == "easy"]
    grades = [grade(each, responded(ask(each.question, deterministic=each.deterministic))) for each in easy]
    assert grades.count("right") >= 0.89 * len(easy)
    assert grades.count("wrong") <= 0.055 * len(easy)
