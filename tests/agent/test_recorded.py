"""The manual's examples, on the embedded model's real replies. After a change to its adapter, prompt or grammar:

rm traces/questions.jsonl
pytest --live tests/agent/test_recorded.py
"""

import pytest
from support import ROOT

import agentcf
from agentcf.agent.ask import ask_with
from agentcf.agent.chat import Conversation
from agentcf.events import Trace
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.providers import connect
from agentcf.llm.weights import MODEL

TRACE = ROOT / "traces" / "questions.jsonl"


class Absent:
    name = f"embedded:{MODEL}"
    completes = True

    def send(self, request):
        pytest.fail("This request is not in the trace. Record the trace again.")


@pytest.fixture(params=[pytest.param(True, marks=pytest.mark.live, id="live"), pytest.param(False, id="recorded")])
def client(request):
    if not request.param:
        return LLM(Absent(), replies=recorded_replies(TRACE))
    TRACE.touch()
    return LLM(connect("embedded", None).provider, trace=Trace(TRACE), replies=recorded_replies(TRACE))


def example(name):
    return (ROOT / "examples" / f"{name}.txt").read_text()


def test_the_demo_gives_the_abduced_answer(client):
    answer = ask_with(client, example("demo"))
    # Only a spike could have done it, and the outage raises a spike's chance from 0.1.
    expected = 0.1 / (1 - 0.8 * 0.9)
    assert (answer.value, answer.interventional, answer.warnings) == (pytest.approx(expected), pytest.approx(0.1), ())


def test_the_example_chat_answers_a_question_and_two_follow_ups(client):
    chat = Conversation(agentcf.Router(llm=client))
    values = [chat.say(line).answer.value for line in example("chat").splitlines()]
    # Without one cause the grass is wet just when the other was at work: its prior over the chance of wet grass.
    assert values == pytest.approx([0.3 / (1 - 0.7 * 0.9), 0.1 / (1 - 0.7 * 0.9), 0.2 / (1 - 0.7 * 0.8)])


def test_the_example_function_has_two_possible_outputs(client):
    answer = ask_with(client, example("function"))
    assert (answer.query, answer.result.possible) == ("distribution(result[x=2] | x=3, result=6)", (3, 4))


def test_a_paraphrase_is_taken_for_the_opposite(client):
    assert ask_with(client, example("paraphrased")).verdict == "yes"


def test_a_question_about_the_last_run_is_replayed(client, tmp_path):
    with agentcf.Store(tmp_path / "store.db") as store:

        @agentcf.record(store=store)
        def refunds(price, limit=100):
            return price <= limit

        refunds(400)
        router = agentcf.Router(store, llm=client, pipelines=[refunds])
        answer = router.ask("Would the last run have succeeded with a limit of 500?")
    assert (answer.route, answer.value, answer.baseline) == ("replay", 1, 0)
