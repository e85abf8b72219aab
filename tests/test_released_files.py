"""Version 1 of each file format, as a release wrote it, in `released/`. The files are never rewritten."""

import json
from datetime import date, datetime
from decimal import Decimal
from importlib import import_module
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from support import ROOT, released_pipeline

import agentcf
from agentcf.agent.chat import Conversation
from agentcf.episodes import classes
from agentcf.evals.overview import rating
from agentcf.evals.saved import saved_results
from agentcf.events import read_events
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.exchange import Chat, Message
from agentcf.report.kept_answers import read_answer
from agentcf.store import BudgetSpent

RELEASED = ROOT / "tests" / "released"


def test_a_released_model_keeps_every_line_and_its_answers():
    model = agentcf.load(RELEASED / "model.causal")
    assert agentcf.load(RELEASED / "model.json") == model
    assert str(model).splitlines() == (RELEASED / "model.causal").read_text(encoding="utf-8").splitlines()[1:]
    assert agentcf.query(model, "P(wet[sprinkler=0] | wet)").value == pytest.approx(0.3 / (1 - 0.7 * 0.9))
    assert agentcf.query(model, "E(stock_2)").value == pytest.approx(5 - 2 * 0.6)
    assert agentcf.query(model, "E(bill[fee=4] | fee=3, bill=7)").value == pytest.approx(9)
    assert agentcf.query(model, "P(slip | do(wet=1))").value == pytest.approx(0.8)


@pytest.mark.parametrize("name", ["episode.jsonl", "trace.jsonl"])
def test_released_events_lose_no_field(name):
    assert b"".join(event.line() for event in read_events(RELEASED / name)) == (RELEASED / name).read_bytes()


def test_a_released_episode_keeps_its_values_and_replays_with_no_live_call():
    refunds = released_pipeline.refunds_with(agentcf.Beliefs(agentcf.Store()))
    episode = agentcf.load_episode(RELEASED / "episode.jsonl")
    order = {"price": Decimal("120.50"), "bought": date(2026, 11, 30), "tags": {"gift"}, "size": (3, 4), "raw": b"\xff"}
    assert episode.calls[1].output == order
    assert (episode.calls[2].output[0].strength, episode.calls[3].output.action) == (0.9, "refer")
    again = agentcf.replay(episode, refunds)
    assert (again.reproduced, again.outcome, released_pipeline.lookups) == (True, episode.outcome, [])


def test_a_released_trace_still_answers_the_same_requests():
    llm = LLM(SimpleNamespace(name="scripted:none"), replies=recorded_replies(RELEASED / "trace.jsonl"))
    asked = Chat(messages=(Message(role="user", content="Is it wet?"),), logprobs=True)
    assert llm.send(asked).first_tokens == {"yes": 0.75, "no": 0.25}
    assert " rain" in [each.text for each in llm.replies.values()]


def test_a_released_chat_resumes_with_its_question_and_its_undo():
    chat = Conversation.resume(agentcf.Router(), RELEASED / "lawn.chat")
    assert chat.say("rain = bernoulli(50%)").answer.value == pytest.approx(0.5 / (1 - 0.5 * 0.8))
    chat.undo()
    assert chat.undo()[0] == "sprinkler = bernoulli(20%)"
    assert chat.say("P(wet)").answer.value == pytest.approx(1 - 0.7 * 0.9)


def test_a_released_chat_in_english_keeps_its_sentences_its_case_and_its_turns():
    chat = Conversation.resume(agentcf.Router(), RELEASED / "english.chat")
    for step, saved in zip(chat.steps, json.loads((RELEASED / "english.chat").read_bytes())["steps"], strict=True):
        # `latest` and `wording` were the notes of a reader that matched English by rule. They hold no fact.
        story = {name: part for name, part in saved["context"].items() if name not in ("latest", "wording")}
        assert (step.said, step.context.model_dump(mode="json", exclude_unset=True)) == (saved["said"], story)
    assert chat.say("rains = bernoulli(50%)").answer.value == pytest.approx(0.2 / (1 - 0.5 * 0.8))


def test_every_class_that_a_released_call_could_return_or_raise_is_still_found():
    """An episode names the classes of its values. If one has moved, add it to `classes._STORED_AS`."""
    for name in (RELEASED / "classes.txt").read_text(encoding="utf-8").split():
        import_module(classes._RENAMED.get(name, name).partition(":")[0])
        assert isinstance(classes.loaded_class(name), type)


def test_a_released_episode_that_holds_classes_since_moved_replays():
    @agentcf.tool(name="review")
    def review(cut):
        return agentcf.replay_threshold([], "score", "won", 0.5, cut).fixed

    pay = agentcf.tool(name="pay")(lambda: None)

    @agentcf.record
    def nightly(cut=0.3):
        try:
            pay()
        except BudgetSpent:
            return [each.row for each in review(cut)]

    import_module("agentcf.experiments")
    again = agentcf.replay(RELEASED / "episode-own-classes.jsonl", nightly)
    assert (again.reproduced, again.outcome) == (True, [1])


def test_a_released_answer_loses_no_field():
    saved, answer = json.loads((RELEASED / "answer.json").read_bytes()), read_answer(RELEASED / "answer.json")
    assert saved.items() <= answer.model_dump(mode="json").items()
    assert agentcf.query(agentcf.parse(answer.model), answer.query).value == pytest.approx(answer.value)


def test_released_files_with_whole_numbers_past_a_double_open_and_give_no_wrong_number():
    folder, share = RELEASED / "large-integers", 12345678901234567891 / 98765432109876543211
    model, answer = agentcf.load(folder / "model.causal"), read_answer(folder / "answer.json")
    assert agentcf.load(folder / "model.json") == model == answer.causal_model()
    assert str(model).splitlines() == (folder / "model.causal").read_text(encoding="utf-8").splitlines()[1:]
    assert agentcf.query(model, answer.query).value == pytest.approx(answer.value) == pytest.approx(share)
    assert agentcf.query(model, "E(debt)").value == pytest.approx(12345678901234567891 / 4)
    with pytest.raises(agentcf.QueryError, match="last digits of 9007199254740993"):
        agentcf.query(model, "E(shard)")
    chat = Conversation.resume(agentcf.Router(), folder / "ledger.chat")
    assert chat.say("P(late | rush)").answer.value == pytest.approx(share)


def test_released_eval_results_are_still_rated_and_reported():
    path = RELEASED / "results.json"
    assert rating([path], None, reviewed=False).suites["questions"].arms["gold_model"].accuracy == 0.5
    outcomes = saved_results([path])[0][1].outcomes
    assert {each.id: each.grade for each in outcomes} == {"wet": "right", "mislabelled": "wrong"}


def chatty():
    model = agentcf.tool(name="model", llm=True)(lambda messages: f"{len(messages)} " * 120)
    when = agentcf.tool(name="when")(lambda: datetime(2027, 3, 26, 9, tzinfo=ZoneInfo("Europe/Oslo")))

    @agentcf.record(version="2")
    def chat(turns=3):
        messages = []
        for _ in range(turns):
            messages.append(model(messages))
        return str(when().tzinfo), [each[0] for each in messages]

    return chat


def test_a_released_episode_that_stores_each_message_once_opens_whole_and_replays():
    episode = agentcf.load_episode(RELEASED / "episode-2.jsonl")
    assert episode.calls[2].input == {"messages": ["0 " * 120, "1 " * 120]}
    again = agentcf.replay(episode, chatty())
    assert (again.reproduced, again.outcome) == (True, ("Europe/Oslo", ["0", "1", "2"]))
