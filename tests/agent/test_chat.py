"""A conversation's state, with the small model's reader and with a scripted hosted model."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from scripted_server import Fails, Says

import agentcf
from agentcf.agent.chat import Conversation
from agentcf.agent.router import Router
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Reply
from agentcf.llm.weights import MODEL

ROOT = Path(__file__).parents[2]
LAWN = """
rain = bernoulli(30%)  # It rains on 30% of days.
sprinkler = bernoulli(10%)  # The sprinkler runs 10% of the time.
wet = rain or sprinkler  # The grass is wet if it rains or the sprinkler runs.
slip ~ bernoulli(80% if wet else 5%)  # People slip 80% of the time when the grass is wet, and 5% otherwise.
"""
ASKED = "P(slip[sprinkler=0] | wet, slip)"


@dataclass
class Scripted:
    lines: list[str] = field(default_factory=list)
    name: str = f"embedded:{MODEL}"
    completes: bool = True

    def send(self, request):
        assert self.lines, f"Nothing is scripted for: {request.text[-200:]}"
        if isinstance(line := self.lines.pop(0), BaseException):
            raise line
        return Reply(text=line)


def lawn(*replies, asked=ASKED, llm=None, model=LAWN):
    chat = Conversation(Router(llm=llm or LLM(Scripted(list(replies)))), agentcf.parse(model))
    chat.say(asked)
    return chat


def lines(chat):
    return [each.line for each in chat.context.lines]


def test_the_example_chat_answers_a_question_and_two_follow_ups():
    chat = Conversation(Router(llm=LLM(Scripted())))
    values = [chat.say(line).answer.value for line in (ROOT / "examples" / "chat.txt").read_text().splitlines()]
    # Without one cause the grass is wet just when the other was at work: its prior over the chance of wet grass.
    assert values == pytest.approx([0.3 / (1 - 0.7 * 0.9), 0.1 / (1 - 0.7 * 0.9), 0.2 / (1 - 0.7 * 0.8)])


@pytest.mark.parametrize(
    ("asked", "said", "query"),
    [
        (ASKED, "and if it hadn't rained?", "P(slip[rain=0] | wet, slip)"),
        (ASKED, "ok, what would have happened without the rain", "P(slip[rain=0] | wet, slip)"),
        (ASKED, "No, I meant if it had not rained", "P(slip[rain=0] | wet, slip)"),
        (ASKED, "Suppose it hadn't rained either.", "P(slip[sprinkler=0, rain=0] | wet, slip)"),
        (ASKED, "How about the rain?", "P(slip[rain=0] | wet, slip)"),
        (ASKED, "Would the grass have been wet?", "P(wet[sprinkler=0] | wet, slip)"),
        (ASKED, "and the wet grass?", "P(wet[sprinkler=0] | wet, slip)"),
        (ASKED, "what if we knew it rained?", "P(slip[sprinkler=0] | wet, slip, rain)"),
        (ASKED, "No, nobody slipped.", "P(slip[sprinkler=0] | wet, not slip)"),
        (ASKED, "We don't know whether it was wet.", "P(slip[sprinkler=0] | slip)"),
        (ASKED, "How likely is it that it rained?", "P(rain | wet, slip)"),
        (ASKED, "How likely is rain in general?", "P(rain)"),
        (ASKED, "Does rain raise the chance of a slip?", "P(slip[rain=1]) > P(slip[rain=0])"),
        ("P(rain | wet)", "and given the sprinkler is on?", "P(rain | wet, sprinkler)"),
        ("P(rain | wet)", "what about the sprinkler?", "P(sprinkler | wet)"),
        ("P(slip | do(rain=1))", "and if the sprinkler is on?", "P(slip | do(sprinkler=1))"),
        ("P(slip | do(rain=1))", "It rained today.", "P(slip[rain=1] | rain)"),
        ("affects(rain, slip)", "and the sprinkler?", "affects(sprinkler, slip)"),
        (
            "P(slip[rain=1]) - P(slip[rain=0])",
            "and with the sprinkler?",
            "P(slip[sprinkler=1]) - P(slip[sprinkler=0])",
        ),
    ],
)
def test_a_follow_up_changes_one_part_of_the_question(asked, said, query):
    chat = lawn(asked=asked)
    turn = chat.say(said)
    assert (turn.answer.query, turn.after.lines) == (query, turn.before.lines)


@pytest.mark.parametrize(
    ("said", "line"),
    [
        ("no, the sprinkler runs 20% of the time", "sprinkler = bernoulli(20%)"),
        ("It rains one day in four.", "rain = bernoulli(1/4)"),
        ("Sorry, 60%, not 30%.", "rain = bernoulli(60%)"),
        ("what if it rained 60% of the time?", "rain = bernoulli(60%)"),
        ("Actually people slip 70% of the time if the grass is wet.", "slip ~ bernoulli(70% if wet else 5%)"),
        ("The sprinkler is off 70% of the time.", "sprinkler = bernoulli(1 - 70%)"),
        (
            "No, if the grass is dry people slip 1% of the time.",
            "slip ~ bernoulli(80% if wet else 1%)",
        ),
        ("No, the grass is wet only if it rains.", "wet = rain"),
        (
            "No, when it rains the grass is wet 90% of the time.",
            "assume wet = rain and bernoulli(90%) or sprinkler",
        ),
    ],
)
def test_a_correction_replaces_its_line_and_answers_again(said, line):
    chat = lawn()
    turn = chat.say(said)
    changed = [new.line for old, new in zip(turn.before.lines, turn.after.lines, strict=True) if old != new]
    assert (changed, turn.answer.query) == ([line], ASKED)


def test_another_cause_is_added_and_a_bare_number_corrects_the_latest_line():
    chat = lawn(asked="P(wet)")
    chat.say("The grass is also wet if the pipe bursts.")
    chat.say("The pipe bursts 5% of the time.")
    assert chat.say("make that 50%").answer.value == pytest.approx(1 - 0.7 * 0.9 * 0.5)


def test_a_corrected_amount_in_the_case_leaves_a_like_coefficient_alone():
    model = "weight in real\nfee = 3 + 2 * weight  # The fee is 3 plus 2 times the weight."
    chat = lawn(model=model, asked="E(fee[weight=weight + 1] | weight=2)")
    assert chat.say("No, the weight was 6, not 2.").answer.value == 3 + 2 * 7


def test_a_first_word_that_could_open_a_correction_stays_in_its_sentence():
    chat = lawn()
    chat.say("Wait is long 20% of the time.")
    assert chat.context.lines[-1].sentence == "Wait is long 20% of the time."


def test_a_story_told_over_several_turns_becomes_one_model():
    chat = Conversation(Router(llm=LLM(Scripted())))
    for said in ("A hint appears 40% of the time.", "With a hint 60% finish.", "Without a hint 30% finish."):
        assert chat.say(said).answer is None
    assert chat.say("How likely is one to finish?").answer.value == pytest.approx(0.4 * 0.6 + 0.6 * 0.3)


def test_an_unrelated_story_starts_anew_and_can_be_undone():
    chat = lawn()
    before = chat.context
    turn = chat.say("A jam occurs 20% of the time. The belt stalls if there is a jam. How likely is a stall?")
    assert (turn.is_new_story, turn.answer.query, turn.answer.value, len(lines(chat))) == (
        True,
        "P(belt_stalls)",
        0.2,
        2,
    )
    chat.undo()
    assert chat.context == before


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("What is the capital of Peru?", "names no variable"),
        ("make that 20%", "not clear which number"),
        ("thanks", "changes nothing"),
        ("P(rian)", "Did you mean `rain`"),
        ("mud = wett", "Did you mean `wet`"),
        ("rain = wet", "loop"),
        ("P(slip | rain, not wet)", "has no answer"),
        ("rain = bernoulli(", "rain = bernoulli"),
    ],
)
def test_a_turn_that_cannot_be_read_says_why_and_changes_nothing(said, reason):
    chat = lawn()
    steps = chat.steps
    with pytest.raises(agentcf.AgentCFError, match=reason):
        chat.say(said)
    assert chat.steps is steps


def test_a_turn_cancelled_halfway_changes_nothing():
    chat = lawn(KeyboardInterrupt())
    steps = chat.steps
    with pytest.raises(KeyboardInterrupt):
        chat.say("No, it rains 90% of the time. There is mud if the grass is wet. Would there have been any sludge?")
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


def revision(*lines, remove=(), observed=("wet", "slip"), query="", new_story=False, cannot_answer=""):
    drafted = [{"sentences": [1], "line": line} for line in lines]
    fields = {"query": query, "yes_no": False, "unused_numbers": [], "cannot_answer": cannot_answer}
    return Says(json.dumps({"lines": drafted, "remove": remove, "observed": observed, "new_story": new_story} | fields))


@pytest.mark.parametrize("llm", ["openai", "anthropic"])
def test_a_hosted_model_is_shown_the_state_and_says_only_what_changes(hosted, llm):
    chat = lawn(llm=llm, asked="P(wet[sprinkler=0] | wet, slip)")
    hosted.script = [
        revision(query="P(wet[rain=0] | wet, slip)"),
        revision("sprinkler = bernoulli(0.2)", remove=[2]),
        revision(observed=["wet", "slip", "rain"]),
        revision("jam = bernoulli(0.4)", observed=[], query="P(jam)", new_story=True),
    ]
    turns = ["and without rain?", "no, it runs 20% of the time, not 10%", "It rained.", "Jams: 40%. How likely?"]
    assert [chat.say(each).answer.value for each in turns] == pytest.approx([0.1 / 0.37, 0.2 / 0.44, 0.2, 0.4])
    shown = json.dumps(hosted.requests[1]["messages"][-1])
    assert "P(wet[rain=0] | wet, slip)" in shown and "sprinkler = bernoulli(10%)" in shown
    assert lines(chat) == ["jam = bernoulli(0.4)"]


def test_a_hosted_revision_goes_back_for_a_wrong_number_or_line(hosted):
    chat = lawn(llm="openai")
    hosted.script = [
        revision("rain = bernoulli(0.45)"),
        revision("rain = bernoulli(0.4)", remove=[9]),
        revision("rain = bernoulli(0.4)"),
    ]
    chat.say("no, it rains 40% of the time")
    repairs = [request["messages"][-1]["content"] for request in hosted.requests[1:]]
    assert "0.45" in repairs[0] and "does not exist" in repairs[1]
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
        chat = Conversation(Router(store, llm=LLM(Scripted())), agentcf.parse(LAWN))
        answers = [chat.say(each).answer for each in ("P(wet)", "No, the grass is wet only if it rains.")]
    assert [(each.route, each.assumption_laden) for each in answers] == [("model", False), ("llm", True)]
    assert len({each.claim for each in answers} - {None}) == 2


def test_a_saved_chat_resumes_with_its_undo_history(tmp_path):
    chat = lawn()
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


@pytest.mark.parametrize("kinds", ["A van is small, medium or large.", "Vans are 50% small, 30% medium and 20% large."])
def test_a_first_turn_may_choose_among_kinds(kinds):
    chat = Conversation(Router(llm=LLM(Scripted())))
    chat.say(f"{kinds} The sofa fits if it is large. This one was small. Would the sofa have fitted had it been large?")
    assert agentcf.query(chat.context.model, chat.context.question.query).value == 1
