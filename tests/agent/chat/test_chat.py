"""A conversation's state, with scripted drafts in the place of a language model's."""

import json

import pytest
from support.scripted_reader import Hesitates, scripted
from support.scripted_server import Fails, translation

import agentcf
from agentcf.agent.chat import Conversation
from agentcf.agent.router import Router

LAWN = """
rain = bernoulli(30%)  # It rains on 30% of days.
sprinkler = bernoulli(10%)  # The sprinkler runs 10% of the time.
wet = rain or sprinkler  # The grass is wet if it rains or the sprinkler runs.
slip ~ bernoulli(80% if wet else 5%)  # People slip 80% of the time when the grass is wet, and 5% otherwise.
"""
ASKED = "P(slip[sprinkler=0] | wet, slip)"


def lawn(*replies, asked=ASKED, llm=None, model=LAWN):
    chat = Conversation(Router(llm=llm or scripted(*replies)), agentcf.parse(model))
    chat.say(asked)
    return chat


def lines(chat):
    return [each.line for each in chat.context.lines]


@pytest.mark.parametrize(
    ("asked", "draft", "query"),
    [
        (ASKED, "1 if rain=0\n1 ask P(slip)", "P(slip[rain=0] | wet, slip)"),
        (ASKED, "1 seen rain", "P(slip[sprinkler=0] | wet, slip, rain)"),
        (ASKED, "1 seen not slip", "P(slip[sprinkler=0] | wet, not slip)"),
        (ASKED, "1 forget wet", "P(slip[sprinkler=0] | slip)"),
        (ASKED, "1 ask P(rain)", "P(rain | wet, slip)"),
        (ASKED, "1 ask P(rain) in general", "P(rain)"),
        (ASKED, "1 ask P(rain | slip) > P(rain | not slip)", "P(rain | slip, wet) > P(rain | not slip, wet)"),
        ("P(rain | wet)", "1 seen sprinkler", "P(rain | wet, sprinkler)"),
        ("P(slip | do(rain=1))", "1 if sprinkler=1\n1 ask P(slip)", "P(slip | do(sprinkler=1))"),
        ("P(slip | do(rain=1))", "1 seen rain", "P(slip[rain=1] | rain)"),
    ],
)
def test_a_follow_up_changes_one_part_of_the_question(asked, draft, query):
    turn = lawn(draft, asked=asked).say("Some words.")
    assert (turn.answer.query, turn.after.lines) == (query, turn.before.lines)


def test_the_reader_is_shown_the_story_as_it_would_have_drafted_it():
    client = scripted("1 seen rain")
    lawn(llm=client).say("It rained.")
    assert client.provider.requests[0].text.splitlines() == [
        *("So far:", "P(rain) = 30%", "P(sprinkler) = 10%", "wet = rain or sprinkler"),
        *("slip ~ bernoulli(80% if wet else 5%)", "seen wet, slip", "asked P(slip[sprinkler=0])"),
        *("1 It rained.", "Draft:"),
    ]


@pytest.mark.parametrize(
    ("said", "draft", "line"),
    [
        ("no, it runs 20% of the time", "P(sprinkler) = 20%", "sprinkler = bernoulli(20%)"),
        ("It rains one day in four.", "P(rain) = [one day in four: 1/4]", "rain = bernoulli(1 / 4)"),
        ("It is off 70% of the time.", "P(not sprinkler) = 70%", "sprinkler = bernoulli(1 - 70%)"),
        ("No, only if it rains.", "wet = rain", "wet = rain"),
        ("No, 70% if wet.", "P(slip | wet) = 70%", "P(slip | wet) = 70%"),
    ],
)
def test_a_correction_replaces_its_line_and_answers_again(said, draft, line):
    cells = "wet -> slip\nP(not slip | wet) = 20%\nP(slip | not wet) = 5%"
    turn = lawn(f"1 {draft}", model=LAWN.replace("slip ~ bernoulli(80% if wet else 5%)", cells)).say(said)
    changed = [new.line for old, new in zip(turn.before.lines, turn.after.lines, strict=True) if old != new]
    assert (changed, turn.answer.query) == ([line], ASKED)


def test_another_cause_is_added_and_given_its_rate_later():
    chat = lawn("1 wet = rain or sprinkler or burst", "1 P(burst) = 50%", asked="P(wet)")
    assert chat.say("It is also wet if the pipe bursts.").answer.bounds == pytest.approx((0.37, 1))
    assert chat.say("That happens 50% of the time.").answer.value == pytest.approx(1 - 0.7 * 0.9 * 0.5)


def test_an_arrow_is_withdrawn_from_a_line_that_draws_several():
    chat = lawn("1 drop a -> c", model="a, b -> c", asked="affects(a, c)")
    assert (chat.say("No, a does not matter.").answer.verdict, lines(chat)) == ("no", ["b -> c", "a in {0, 1}"])


def test_a_story_told_over_several_turns_becomes_one_model():
    drafts = ["1 P(hint) = 40%", "1 P(finish | hint) = 60%", "1 P(finish | not hint) = 30%", "1 ask P(finish)"]
    chat = Conversation(Router(llm=scripted(*drafts)))
    for said in ("A hint appears 40% of the time.", "With a hint 60% finish.", "Without a hint 30% finish."):
        assert chat.say(said).answer is None
    assert chat.say("How likely is one to finish?").answer.value == pytest.approx(0.4 * 0.6 + 0.6 * 0.3)


def test_an_unrelated_story_starts_anew_and_can_be_undone():
    chat = lawn("new story\n1 P(jam) = 20%\n2 stall = jam\n3 ask P(stall)")
    before = chat.context
    turn = chat.say("A jam occurs 20% of the time. The belt stalls if there is a jam. How likely is a stall?")
    assert (turn.is_new_story, turn.answer.query, turn.answer.value, len(lines(chat))) == (True, "P(stall)", 0.2, 2)
    chat.undo()
    assert chat.context == before


@pytest.mark.parametrize(
    ("then", "value"), [(Conversation.accept, 0.2), (lambda chat: chat.say("stall = not jam"), 0.8)]
)
def test_an_unsure_reading_changes_nothing_until_it_is_accepted_or_corrected(then, value):
    chat = Conversation(Router(llm=scripted(Hesitates("1 P(jam) = 20%\n1 stall = jam\n1 ask P(stall)", at="jam"))))
    turn = chat.say("It jams 20% of the time, so how about a stall?")
    assert (turn.answer.status, turn.answer.query, chat.context.lines) == ("abstained", "P(stall)", ())
    assert then(chat).answer.value == pytest.approx(value)
    with pytest.raises(agentcf.AgentCFError, match="No reading is waiting"):
        chat.accept()


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("What is the capital of Peru?", "not a question about causes"),
        ("P(rian)", "Did you mean `rain`"),
        ("mud = wett", "Did you mean `wet`"),
        ("rain = wet", "loop"),
        ("P(slip | rain, not wet)", "has no answer"),
        ("rain = bernoulli(", "rain = bernoulli"),
    ],
)
def test_a_turn_that_cannot_be_read_says_why_and_changes_nothing(said, reason):
    chat = lawn("decline not causal")
    steps = chat.steps
    with pytest.raises(agentcf.AgentCFError, match=reason):
        chat.say(said)
    assert chat.steps is steps


def test_a_turn_cancelled_halfway_changes_nothing():
    chat = lawn("1 P(rain) = 90%\n2 ask P(sludge)", KeyboardInterrupt(), "1 if rain=0\n1 ask P(slip)")
    steps = chat.steps
    with pytest.raises(KeyboardInterrupt):
        chat.say("No, it rains 90% of the time. Would there have been any sludge?")
    assert chat.steps is steps
    assert chat.say("and without rain?").answer.query == "P(slip[rain=0] | wet, slip)"


def test_a_correction_stands_though_it_rules_out_the_case():
    chat = lawn(asked="P(wet[sprinkler=0] | wet, not rain)")
    assert "no longer fits" in chat.say("wet = rain").answer.reason
    assert chat.observe("wet, rain").answer.value == 1


def test_notation_builds_a_model_with_no_language_model():
    chat = Conversation(Router(llm="no-such-provider"))
    for line in ("cost = 2 * items + tip", "tip = 3", "items = poisson(4)"):
        chat.say(line)
    assert chat.say("E(cost[items=5] | cost=7)").answer.value == 13
    chat.drop("items")
    assert lines(chat) == ["items in real", "tip = 3", "cost = 2 * items + tip"]


def revision(*lines, query="", **fields):
    return translation([([1], line) for line in lines], query, **fields)


@pytest.mark.parametrize("llm", ["openai", "anthropic"])
def test_a_hosted_model_is_shown_the_state_and_says_only_what_changes(hosted, llm):
    chat = lawn(llm=llm, asked="P(wet[sprinkler=0] | wet, slip)")
    hosted.script = [
        revision(query="wet", supposed=["rain=0"]),
        revision("P(sprinkler) = 0.2"),
        revision(observed=["rain"]),
        revision("jam = bernoulli(0.4)", query="P(jam)", new_story=True),
    ]
    turns = ["and without rain?", "no, it runs 20% of the time", "It rained.", "Jams: 40%. How likely?"]
    assert [chat.say(each).answer.value for each in turns] == pytest.approx([0.1 / 0.37, 0.2 / 0.44, 0.2, 0.4])
    shown = json.dumps(hosted.requests[1]["messages"][-1])
    assert "P(wet[rain=0] | wet, slip)" in shown and "sprinkler = bernoulli(10%)" in shown
    assert lines(chat) == ["jam = bernoulli(0.4)"]


def test_a_hosted_revision_goes_back_for_a_wrong_number_or_line(hosted):
    chat = lawn(llm="openai")
    hosted.script = [
        revision("rain = bernoulli(0.45)"),
        revision("rain = bernoulli(0.4)", dropped=[{"text": "a -> b"}]),
        revision("rain = bernoulli(0.4)"),
    ]
    chat.say("no, it rains 40% of the time")
    repairs = [request["messages"][-1]["content"] for request in hosted.requests[1:]]
    assert "0.45" in repairs[0] and "no such line" in repairs[1]
    assert lines(chat)[:2] == ["rain = bernoulli(0.4)", "sprinkler = bernoulli(10%)"]


@pytest.mark.parametrize("step", [Fails(400, "No such model"), revision(cannot_answer="No such thing.")])
def test_a_provider_that_fails_or_declines_changes_nothing(hosted, step):
    chat = lawn(llm="openai")
    steps, hosted.script = chat.steps, [step]
    with pytest.raises(agentcf.AgentCFError, match="No such"):
        chat.say("and the moon?")
    assert chat.steps is steps


def test_answers_are_logged_as_claims_by_who_wrote_the_model(tmp_path):
    with agentcf.Store(tmp_path / "store.db") as store:
        chat = Conversation(Router(store, llm=scripted("1 wet = rain")), agentcf.parse(LAWN))
        answers = [chat.say(each).answer for each in ("P(wet)", "No, the grass is wet only if it rains.")]
    assert [(each.route, each.assumption_laden) for each in answers] == [("model", False), ("llm", True)]
    assert len({each.claim for each in answers} - {None}) == 2


def test_a_saved_chat_resumes_with_its_undo_history(tmp_path):
    chat = lawn("1 P(rain) = 60%")
    chat.say("no, it rains 60% of the time")
    chat.save(tmp_path / "lawn.chat")
    chat.save(tmp_path / "lawn.causal")
    resumed = Conversation.resume(chat.router, tmp_path / "lawn.chat")
    assert resumed.steps == chat.steps
    assert resumed.undo()[0] == "no, it rains 60% of the time"
    assert agentcf.query(agentcf.load(tmp_path / "lawn.causal"), "P(rain)").value == pytest.approx(0.6)


def test_a_version_1_file_opens(tmp_path):
    context = {"lines": [{"line": "x = bernoulli(0.2)"}], "observed": ["x"], "question": {"query": "P(x)"}}
    saved = {"format": "agentcf-chat", "version": 1, "steps": [{"said": "", "context": context}]}
    (tmp_path / "old.chat").write_text(json.dumps(saved))
    assert Conversation.resume(Router(), tmp_path / "old.chat").say("x = bernoulli(0.7)").answer.value == 0.7


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: LAWN, "use --model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2.*Upgrade"),
        (lambda text: text.replace('"said"', '"sad"'), "steps.0.said"),
        (lambda text: text.replace("rain or sprinkler", "rain or or"), "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_a_damaged_or_later_file_gets_a_clear_error(tmp_path, damage, reason):
    lawn().save(file := tmp_path / "lawn.chat")
    file.write_text(damage(file.read_text()))
    with pytest.raises(agentcf.AgentCFError, match=reason):
        Conversation.resume(Router(), file)
