"""What is sent to a language model, what comes back, and what a provider must offer."""

import json
import math
from collections.abc import Generator
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from agentcf.events import digest
from agentcf.llm.weights import adapter_digest

TOP_TOKENS = 20
"""The most that OpenAI lists."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str


class Chat(Record):
    """A request for the next message."""

    messages: tuple[Message, ...]
    shape: type[BaseModel] | None = None
    """The type whose JSON the reply must be."""
    max_tokens: int = 16_000
    """Reasoning models spend their hidden tokens out of this too."""
    seed: int | None = None
    """Makes it a sample of its own, which the embedded model draws with this seed instead of being greedy."""
    grammar: str | None = None
    """GBNF that the reply must match. Only a provider that `completes` heeds it."""
    opening: str = ""
    """Words put in the model's mouth, which the reply continues. Only a provider that `completes` heeds it."""
    logprobs: bool = False
    """Ask for the reply's `first_tokens`."""

    def content(self) -> dict[str, JsonValue]:
        schema = json.loads(_schema_of(self.shape)) if self.shape else None
        # Options at their defaults are left out, so that a new option changes no stored request's key.
        options = self.model_dump(mode="json", exclude={"shape"}, exclude_defaults=True)
        return options | {"max_tokens": self.max_tokens, "schema": schema}

    def most_tokens(self) -> int:
        """An upper bound, since a token is at least a byte."""
        return len(str(self.content()).encode()) + self.max_tokens


@lru_cache(maxsize=128)
def _schema_of(shape: type[BaseModel]) -> str:
    """A request is keyed, budgeted and traced by its content, and pydantic would build the schema each time."""
    return json.dumps(shape.model_json_schema())


class Completion(Record):
    """A request to the tuned reader, which continues a raw text under a grammar. Only the default model takes it."""

    text: str
    grammar: str
    """GBNF that the continuation must match."""
    max_tokens: int

    def content(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json") | {"grammar": digest(self.grammar), "adapter": adapter_digest()}

    def most_tokens(self) -> int:
        return len(self.text.encode()) + self.max_tokens


Request = Chat | Completion


def terminal(text: str) -> str:
    """GBNF that matches just this text."""
    return json.dumps(text, ensure_ascii=False)


class Odds(NamedTuple):
    """Of one token, before the grammar was applied. Its text is left out: a secret in pieces would escape redaction."""

    length: int
    probability: float
    others: tuple[tuple[str, float], ...] = ()
    """The likeliest other tokens, with their probabilities."""


class Reply(Record):
    text: str
    stop: Literal["end", "length", "refusal"] = "end"
    input_tokens: int = 0
    output_tokens: int = 0
    first_tokens: dict[str, float] | None = None
    """The likeliest first tokens with their probabilities, if they were asked for and the provider tells."""
    odds: tuple[Odds, ...] | None = None
    """For each token of a completion. The one that ends it has no length."""
    seconds: float = 0.0
    """How long the model took, not counting loading it or waiting between tries."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


T = TypeVar("T")
Dialogue = Generator[Request, Reply, T]
"""Work that yields requests and is sent their replies, so that one definition runs both sync and async."""


class Provider(Protocol):
    @property
    def name(self) -> str:
        """`provider:model`."""

    @property
    def completes(self) -> bool:
        """Whether it is a small model that runs here, and so heeds a grammar and an opening."""

    def send(self, request: Request) -> Reply: ...

    async def send_async(self, request: Request) -> Reply: ...


def first_tokens(logprobs: dict[str, Any] | None) -> dict[str, float] | None:
    """From token probabilities as the Chat Completions protocol gives them."""
    if not logprobs or not logprobs.get("content"):
        return None
    found: dict[str, float] = {}
    for each in logprobs["content"][0].get("top_logprobs") or ():
        found[each["token"]] = found.get(each["token"], 0.0) + math.exp(each["logprob"])
    return found or None
