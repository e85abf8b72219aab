"""Native tool calling, as one more kind of request, so that it is traced, budgeted and remembered like the others."""

import json
import time
from dataclasses import fields
from typing import Any

import openai
from anthropic.types import Message
from openai.types.responses import Response

from agentcf.llm.anthropic_messages import AnthropicMessages
from agentcf.llm.dialect import Arguments
from agentcf.llm.errors import LLMError
from agentcf.llm.exchange import Chat, Provider, Reply, Request
from agentcf.llm.failures import failure_in_body, malformed
from agentcf.llm.ollama import Ollama
from agentcf.llm.openai_chat import OpenAIChat


class ToolChat(Chat):
    """Its reply's `text` is what the model adds to the conversation: a JSON list, in the provider's own protocol."""

    tools: tuple[dict[str, Any], ...]
    turns: tuple[dict[str, Any], ...] = ()
    """The calls and results that follow `messages`."""


def _with_tools(arguments: Arguments, request: Request, conversation: str = "messages") -> Arguments:
    assert isinstance(request, ToolChat)
    return arguments | {"tools": list(request.tools), conversation: [*arguments[conversation], *request.turns]}


class ChatTools(OpenAIChat):
    def _arguments(self, request: Request) -> Arguments:
        return _with_tools(super()._arguments(request), request)

    def _reply(self, response: object, request: Request, start: float) -> Reply:
        reply = super()._reply(response, request, start)
        said = self._choice(response).message.to_dict(mode="json", exclude_none=True)
        message: dict[str, object] = {"role": "assistant", "content": reply.text or None}
        if said.get("tool_calls"):
            message["tool_calls"] = said["tool_calls"]
        return reply.model_copy(update={"text": json.dumps([message])})


class OllamaTools(Ollama, ChatTools):
    pass


class ResponsesTools(OpenAIChat):
    """OpenAI's reasoning models take function tools only on the Responses API."""

    def _endpoint(self, client: openai.OpenAI | openai.AsyncOpenAI) -> Any:
        return client.responses

    def _arguments(self, request: Request) -> Arguments:
        assert isinstance(request, Chat)
        arguments = {
            "model": self.model,
            "input": [message.model_dump() for message in request.messages],
            "max_output_tokens": request.max_tokens,
            # OpenAI keeps nothing, so the reasoning must come here to be handed back with the calls.
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        return _with_tools(arguments, request, "input")

    def _reply(self, response: object, request: Request, start: float) -> Reply:
        if isinstance(response, Response) and response.error:
            raise failure_in_body(response.to_dict()["error"], self.name, self.key, self.key_variable)
        if not isinstance(response, Response) or response.output is None or response.usage is None:
            raise malformed(self.name)
        parts = [part for item in response.output if item.type == "message" for part in item.content]
        refusal = " ".join(part.refusal for part in parts if part.type == "refusal")
        filtered = response.incomplete_details and response.incomplete_details.reason == "content_filter"
        return Reply(
            text=refusal or json.dumps([item.to_dict(mode="json", exclude_none=True) for item in response.output]),
            stop="refusal" if refusal or filtered else "length" if response.status == "incomplete" else "end",
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            seconds=time.perf_counter() - start,
        )


class AnthropicTools(AnthropicMessages):
    def _arguments(self, request: Request) -> Arguments:
        return _with_tools(super()._arguments(request), request)

    def _reply(self, response: object, start: float) -> Reply:
        reply = super()._reply(response, start)
        assert isinstance(response, Message)
        if reply.stop == "refusal":
            return reply
        # Thinking blocks must be handed back with the calls that follow them.
        blocks = [block.to_dict(mode="json", exclude_none=True) for block in response.content]
        return reply.model_copy(update={"text": json.dumps([{"role": "assistant", "content": blocks}])})


def tool_calling(provider: Provider) -> ChatTools | ResponsesTools | AnthropicTools:
    """The same model, key and server, taking `ToolChat` requests."""
    if not isinstance(provider, OpenAIChat | AnthropicMessages):
        raise LLMError(f"{provider.name} has no native tool calling here. Use an OpenAI or Anthropic protocol.")
    settings = {each.name: getattr(provider, each.name) for each in fields(provider)}
    if isinstance(provider, AnthropicMessages):
        return AnthropicTools(**settings)
    if isinstance(provider, Ollama):
        return OllamaTools(**settings)
    return ChatTools(**settings) if provider.base_url else ResponsesTools(**settings)
