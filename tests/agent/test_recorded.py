"""The demo, and a replay of the embedded model's real reply. After a change to its prompt, record that again:

rm traces/paraphrased.jsonl
agentcf ask --llm embedded --trace traces/paraphrased.jsonl "$(cat examples/paraphrased.txt)"
"""

from pathlib import Path

import pytest

import agentcf
from agentcf.agent.ask import ask_with
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.weights import MODEL

ROOT = Path(__file__).parents[2]
DEMO = (ROOT / "examples" / "demo.txt").read_text()
PARAPHRASED = (ROOT / "examples" / "paraphrased.txt").read_text()


class Absent:
    name = f"embedded:{MODEL}"
    completes = True

    def send(self, request):
        pytest.fail("This request is not in the trace. Record the trace again.")


def test_the_demo_gives_the_abduced_answer_with_no_model():
    answer = ask_with(LLM(Absent()), DEMO)
    # Only a spike could have done it, and the outage raises a spike's chance from 0.1.
    expected = 0.1 / (1 - 0.8 * 0.9)
    assert (answer.value, answer.interventional, answer.warnings) == (pytest.approx(expected), pytest.approx(0.1), ())


def test_the_recorded_model_takes_a_paraphrase_for_the_opposite():
    client = LLM(Absent(), replies=recorded_replies(ROOT / "traces" / "paraphrased.jsonl"))
    answer = ask_with(client, PARAPHRASED)
    assert (answer.verdict, len(client.received), len(answer.warnings)) == ("yes", 1, 1)


@pytest.mark.live
def test_the_embedded_model_takes_a_paraphrase_for_the_opposite():
    assert agentcf.ask(PARAPHRASED, llm="embedded").verdict == "yes"
