"""Replays of the embedded model's real replies. After a change to a prompt or a grammar, record them again:

rm traces/demo.jsonl; agentcf ask --llm embedded --trace traces/demo.jsonl "$(cat examples/demo.txt)"
"""

from pathlib import Path

import pytest

import agentcf
from agentcf.agent.ask import ask_with
from agentcf.compiler.sentences import split_sentences
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.weights import MODEL

ROOT = Path(__file__).parents[2]
DEMO = (ROOT / "examples" / "demo.txt").read_text()
# Only a spike could have done it, and the outage raises a spike's chance from 0.1.
EXPECTED = 0.1 / (1 - 0.8 * 0.9)


class Absent:
    name = f"embedded:{MODEL}"
    completes = True

    def send(self, request):
        pytest.fail("This request is not in the trace. Record the trace again.")


def test_the_recorded_demo_gives_the_abduced_answer():
    answer = ask_with(LLM(Absent(), replies=recorded_replies(ROOT / "traces" / "demo.jsonl")), DEMO)
    assert (answer.value, answer.interventional, answer.warnings) == (pytest.approx(EXPECTED), pytest.approx(0.1), ())


def test_the_demo_is_in_no_prompt():
    prompts = "".join(path.read_text() for path in (ROOT / "agentcf" / "prompts").glob("*.md"))
    assert [sentence for sentence in split_sentences(DEMO) if sentence in prompts] == []


@pytest.mark.live
def test_the_embedded_model_answers_the_demo():
    assert agentcf.ask(DEMO, llm="embedded").value == pytest.approx(EXPECTED)
