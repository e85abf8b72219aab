"""Stands in for the tuned embedded model with scripted drafts, to test the code around it. No model is behind it."""

import re
from dataclasses import dataclass, field

from agentcf.llm.client import LLM
from agentcf.llm.exchange import Odds, Reply
from agentcf.llm.weights import MODEL


@dataclass
class Hesitates:
    """A draft in which the last token spelt like `at` is improbable. `others` holds its rivals' probabilities."""

    text: str
    at: str
    probability: float = 0.01
    others: dict = field(default_factory=dict)


@dataclass
class Rest:
    """What follows a fork, space for space."""

    text: str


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
        text = draft.text if isinstance(draft, Rest) else text
        tokens = re.findall(r" ?\w+| ?[-=]>| ?.|\n", text)
        odds = [Odds(len(each), 1.0) for each in tokens]
        if isinstance(draft, Hesitates):
            place = max(at for at, token in enumerate(tokens) if token.strip() == draft.at)
            odds[place] = Odds(len(tokens[place]), draft.probability, tuple(draft.others.items()))
        return Reply(text=text, odds=odds)


def scripted(*drafts):
    return LLM(ScriptedReader(list(drafts)))
