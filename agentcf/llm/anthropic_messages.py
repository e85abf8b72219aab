"""Anthropic's Messages API."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import anthropic
from anthropic.types import Message

from agentcf.llm.exchange import Chat, Reply, Request
from agentcf.llm.failures import explained, malformed
from agentcf.llm.schemas import reply_schema

KEY_VARIABLE = "ANTHROPIC_API_KEY"


@dataclass(frozen=True)
class AnthropicMessages:
    name: str
    model: str
    key: str = field(repr=False)
    timeout: float
    completes: bool = False

    def send(self, request: Request) -> Reply:
        arguments, start = self._arguments(request), time.perf_counter()
        with explained(anthropic, self.name, self.key, KEY_VARIABLE):
            return self._reply(self._client.messages.create(**arguments), start)

    async def send_async(self, request: Request) -> Reply:
        arguments, start = self._arguments(request), time.perf_counter()
        with explained(anthropic, self.name, self.key, KEY_VARIABLE):
            # An async client is bound to the event loop that first uses it, so none is kept.
            async with anthropic.AsyncAnthropic(**self._options) as client:
                return self._reply(await client.messages.create(**arguments), start)

    @property
    def _options(self) -> dict[str, Any]:
        # The SDK's own retries would multiply with ours.
        return {"api_key": self.key, "timeout": self.timeout, "max_retries": 0}

    @cached_property
    def _client(self) -> anthropic.Anthropic:
        return anthropic.Anthropic(**self._options)

    def _arguments(self, request: Request) -> dict[str, Any]:
        assert isinstance(request, Chat)
        arguments: dict[str, Any] = {
            "model": self.model,
            "messages": [message.model_dump() for message in request.messages if message.role != "system"],
            "max_tokens": request.max_tokens,
        }
        if system := "\n\n".join(message.content for message in request.messages if message.role == "system"):
            arguments["system"] = system
        if request.shape:
            schema = anthropic.transform_schema(reply_schema(request.shape))
            arguments["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return arguments

    def _reply(self, response: object, start: float) -> Reply:
        if not isinstance(response, Message) or response.content is None or response.usage is None:
            raise malformed(self.name)
        cut_off = response.stop_reason in ("max_tokens", "model_context_window_exceeded")
        text = "".join(block.text for block in response.content if block.type == "text")
        if response.stop_reason == "refusal" and (why := response.stop_details):
            text = " ".join(filter(None, [why.explanation, why.category and f"(Category: {why.category}.)"])) or text
        return Reply(
            text=text,
            stop="refusal" if response.stop_reason == "refusal" else "length" if cut_off else "end",
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            seconds=time.perf_counter() - start,
        )
