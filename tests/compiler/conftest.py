"""Read a question as for a small model, with scripted replies in place of the model's choices."""

from dataclasses import dataclass, field

import pytest

from agentcf.compiler.answering import answer_question
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Reply


@dataclass
class Scripted:
    replies: list
    requests: list = field(default_factory=list)
    name: str = "scripted"
    completes: bool = True

    def send(self, request):
        assert self.replies, f"Nothing is scripted for: {request.text}"
        self.requests.append(request)
        reply = self.replies.pop(0)
        return Reply(text=reply) if isinstance(reply, str) else reply


@pytest.fixture
def read():
    """`read(question, *replies)` gives the answer, and leaves what the model was asked in `read.requests`."""

    def read(question, *replies, model=None, deterministic=False):
        provider = Scripted(list(replies))
        answer = LLM(provider).run(answer_question(question, model, True, deterministic))
        assert provider.replies == []
        read.requests = provider.requests
        return answer

    return read
