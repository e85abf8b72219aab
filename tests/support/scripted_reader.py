"""Stands in for the tuned embedded model with scripted drafts, to test the code around it. No model is behind it."""

import re
from dataclasses import dataclass, field

from agentcf.llm.client import LLM
from agentcf.llm.exchange import Reply
from agentcf.llm.weights import MODEL


@dataclass
class Hesitates:
    """A draft in which the last token spelt like `at` is improbable."""

    text: str
    at: str
    logprob: float = -9.0


@dataclass
class ScriptedReader:
    drafts: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    name: str = f"embedded:{MODEL}"
    completes: bool = True

    def send(self, request):
        assert self.drafts, f"Nothing is scripted for: {request.text}"
        self.requests.append(request)
        if isinstance(draft := self.drafts.pop(0), BaseException):
            raise draft
        text = "".join(f"{line.strip()}\n" for line in getattr(draft, "text", draft).strip().splitlines())
        tokens = [(each, 0.0) for each in re.findall(r" ?\w+|.|\n", text)]
        if isinstance(draft, Hesitates):
            place = max(at for at, (token, _) in enumerate(tokens) if token.strip() == draft.at)
            tokens[place] = (tokens[place][0], draft.logprob)
        return Reply(text=text, token_logprobs=tokens)


def scripted(*drafts):
    return LLM(ScriptedReader(list(drafts)))
