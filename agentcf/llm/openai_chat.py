"""OpenAI, and any server that speaks its Chat Completions protocol."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Any

import instructor
import openai
from instructor.processing.response import handle_response_model
from openai.types.chat import ChatCompletion

from agentcf.llm.errors import Transient
from agentcf.llm.exchange import Chat, Reply, Request
from agentcf.llm.failures import explained, malformed
from agentcf.llm.logprobs import TOP_TOKENS, first_tokens


@dataclass(frozen=True)
class OpenAIChat:
    name: str
    model: str
    key: str = field(repr=False)
    key_variable: str
    timeout: float
    base_url: str | None = None
    completes: bool = False
    _no_logprobs: Event = field(default_factory=Event, init=False, repr=False, compare=False)

    def send(self, request: Request) -> Reply:
        arguments, start = self._arguments(request), time.perf_counter()
        with explained(openai, self.name, self.key, self.key_variable), self._trying_logprobs(arguments):
            return self._reply(self._client.chat.completions.create(**arguments), request, start)

    async def send_async(self, request: Request) -> Reply:
        arguments, start = self._arguments(request), time.perf_counter()
        with explained(openai, self.name, self.key, self.key_variable), self._trying_logprobs(arguments):
            # An async client is bound to the event loop that first uses it, so none is kept.
            async with openai.AsyncOpenAI(**self._options) as client:
                return self._reply(await client.chat.completions.create(**arguments), request, start)

    @contextmanager
    def _trying_logprobs(self, arguments: dict[str, Any]) -> Iterator[None]:
        """Reasoning models reject `logprobs`, and only trying tells which models those are."""
        try:
            yield
        except (openai.BadRequestError, openai.PermissionDeniedError) as error:
            if "logprobs" not in arguments or "logprob" not in error.message.lower():
                raise
            self._no_logprobs.set()
            raise Transient(f"{self.name} gives no token probabilities.", retry_after=0) from None

    @property
    def _options(self) -> dict[str, Any]:
        # The SDK's own retries would multiply with ours.
        return {"api_key": self.key, "base_url": self.base_url, "timeout": self.timeout, "max_retries": 0}

    @cached_property
    def _client(self) -> openai.OpenAI:
        return openai.OpenAI(**self._options)

    def _arguments(self, request: Request) -> dict[str, Any]:
        assert isinstance(request, Chat)
        # OpenAI's reasoning models reject `max_tokens`, and not every other server knows its successor.
        limit = "max_tokens" if self.base_url else "max_completion_tokens"
        arguments: dict[str, Any] = {
            "model": self.model,
            "messages": [message.model_dump() for message in request.messages],
            limit: request.max_tokens,
        }
        if request.logprobs and not self._no_logprobs.is_set():
            arguments |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        if request.shape is None:
            return arguments
        return handle_response_model(
            request.shape, instructor.Mode.JSON_SCHEMA, instructor.Provider.OPENAI, **arguments
        )[1]

    def _reply(self, response: object, request: Request, start: float) -> Reply:
        if not isinstance(response, ChatCompletion) or not response.choices or not response.choices[0].message:
            raise malformed(self.name)
        choice, usage = response.choices[0], response.usage
        text = choice.message.refusal or choice.message.content or ""
        refused = choice.message.refusal or choice.finish_reason == "content_filter"
        return Reply(
            text=text,
            stop="refusal" if refused else "length" if choice.finish_reason == "length" else "end",
            # A server that reports no usage is charged a token a byte, so that the budget still holds.
            input_tokens=usage.prompt_tokens if usage else request.most_tokens() - request.max_tokens,
            output_tokens=usage.completion_tokens if usage else min(len(text.encode()), request.max_tokens),
            first_tokens=first_tokens(choice.logprobs.model_dump() if choice.logprobs else None),
            seconds=time.perf_counter() - start,
        )
