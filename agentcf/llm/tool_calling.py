"""Native tool calling, as one more kind of request, so that it is traced, budgeted and remembered like the others."""

import json
from dataclasses import fields
from typing import Any

from anthropic.types import Message
from openai.types.chat import ChatCompletion

from agentcf.llm.anthropic_messages import AnthropicMessages
from agentcf.llm.errors import LLMError
from agentcf.llm.exchange import Chat, Provider, Reply, Request
from agentcf.llm.openai_chat import OpenAIChat


class ToolChat(Chat):
    """Its reply's `text` is the assistant's whole message, as JSON in the provider's own protocol."""

    tools: tuple[dict[str, Any], ...]
    turns: tuple[dict[str, Any], ...] = ()
    """The calls and results that follow `messages`."""


def _with_tools(arguments: dict[str, Any], request: Request) -> dict[str, Any]:
    assert isinstance(request, ToolChat)
    return arguments | {"tools": list(request.tools), "messages": [*arguments["messages"], *request.turns]}


class OpenAITools(OpenAIChat):
    def _arguments(self, request: Request) -> dict[str, Any]:
        return _with_tools(super()._arguments(request), request)

    def _reply(self, response: object, request: Request, start: float) -> Reply:
        reply = super()._reply(response, request, start)
        assert isinstance(response, ChatCompletion)
        said = response.choices[0].message.to_dict(mode="json", exclude_none=True)
        message: dict[str, object] = {"role": "assistant", "content": reply.text or None}
        if said.get("tool_calls"):
            message["tool_calls"] = said["tool_calls"]
        return reply.model_copy(update={"text": json.dumps(message)})


class AnthropicTools(AnthropicMessages):
    def _arguments(self, request: Request) -> dict[str, Any]:
        return _with_tools(super()._arguments(request), request)

    def _reply(self, response: object, start: float) -> Reply:
        reply = super()._reply(response, start)
        assert isinstance(response, Message)
        # Thinking blocks must be handed back with the calls that follow them.
        blocks = [block.to_dict(mode="json", exclude_none=True) for block in response.content]
        return reply.model_copy(update={"text": json.dumps({"role": "assistant", "content": blocks})})


def tool_calling(provider: Provider) -> OpenAITools | AnthropicTools:
    """The same model, key and server, taking `ToolChat` requests."""
    if not isinstance(provider, OpenAIChat | AnthropicMessages):
        raise LLMError(f"{provider.name} has no native tool calling here. Use an OpenAI or Anthropic protocol.")
    settings = {each.name: getattr(provider, each.name) for each in fields(provider) if each.init}
    return OpenAITools(**settings) if isinstance(provider, OpenAIChat) else AnthropicTools(**settings)
