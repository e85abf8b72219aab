"""Ask a client for one reply to messages in the form of Chat Completions, whichever provider it speaks to."""

import inspect
from typing import Any

from agentcf.episodes.errors import ReplayError
from agentcf.episodes.messages import Message, as_chat, first, parsed, words_of
from agentcf.episodes.protocols import LONGEST_UNSTREAMED, tool_result

_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_SHARED = ("temperature", "top_p")
_OWN = {
    "openai": ("tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort", *_LIMITS[:2]),
    "responses": ("tool_choice", "parallel_tool_calls", "text", "reasoning", "max_output_tokens"),
    "anthropic": ("tool_choice", "top_k", "output_config"),
}


def protocol_for(client: Any, logged: str | None) -> str:
    if not (hasattr(client, "chat") or hasattr(client, "messages")) or inspect.iscoroutinefunction(client.close):
        raise ReplayError("It takes a synchronous client, such as openai.OpenAI() or anthropic.Anthropic().")
    return "anthropic" if not hasattr(client, "chat") else "responses" if logged == "responses" else "openai"


def carried_over(settings: dict[str, Any], logged: str | None, protocol: str) -> dict[str, Any]:
    """The logged settings that shape a reply. None that stores data or reaches another service is among them."""
    names = (*_SHARED, *(_OWN[protocol] if logged == protocol else ()))
    kept = {name: settings[name] for name in names if settings.get(name) is not None}
    if protocol == "anthropic":
        limit = first(settings, *_LIMITS)
        return kept | {"max_tokens": min(limit, LONGEST_UNSTREAMED) if isinstance(limit, int) else 4096}
    return kept


def reply_to(
    client: Any, protocol: str, messages: list[Message], tools: list[Any], settings: dict[str, Any]
) -> Message:
    import anthropic
    import openai

    body = {name: each for name, each in settings.items() if name != "model"}
    functions, model = [each["function"] for each in tools], settings["model"]
    try:
        if protocol == "openai":
            body |= {"tools": tools} if tools else {}
            reply = client.chat.completions.create(model=model, messages=list(map(_chat, messages)), extra_body=body)
        elif protocol == "responses":
            body |= {"tools": [{"type": "function", "strict": False, **each} for each in functions], "store": False}
            reply = client.responses.create(model=model, input=_items(messages), extra_body=body)
        else:
            body |= {"tools": list(map(_claudes, functions))} if tools else {}
            if system := [words_of(each) for each in messages if each["role"] in ("system", "developer")]:
                body["system"] = "\n\n".join(system)
            limit = body.pop("max_tokens")
            reply = client.messages.create(model=model, messages=_turns(messages), max_tokens=limit, extra_body=body)
    except (openai.OpenAIError, anthropic.AnthropicError) as error:
        raise ReplayError(f"The model `{model}` did not reply: {_without_key(client, str(error)):.300}") from None
    if not (hasattr(reply, "to_dict") and (said := as_chat(_content(reply.to_dict(mode="json")), "assistant"))):
        raise ReplayError(f"The server's answer for `{model}` holds no reply.")
    return said[0]


def _without_key(client: Any, text: str) -> str:
    key = getattr(client, "api_key", None)
    return text.replace(key, "[redacted]") if isinstance(key, str) and len(key) > 7 else text


def _content(response: dict[str, Any]) -> Any:
    return response if response.get("role") else first(response, "choices", "output")


def _chat(message: Message) -> Message:
    return {name: message[name] for name in ("role", "content", "tool_calls", "tool_call_id") if name in message}


def _items(messages: list[Message]) -> list[Any]:
    items: list[Any] = []
    for message in messages:
        if message["role"] == "tool":
            items.append(tool_result("responses", message["tool_call_id"], message["content"]))
        elif isinstance(content := message.get("content"), list) and message["role"] != "assistant":
            parts = [each | {"type": "input_text"} if each.get("type") == "text" else each for each in content]
            items.append({"role": message["role"], "content": parts})
        elif content:
            items.append({"role": message["role"], "content": words_of(message)})
        items += [{"type": "function_call", "call_id": x["id"], **x["function"]} for x in message.get("tool_calls", ())]
    return items


def _claudes(function: dict[str, Any]) -> dict[str, Any]:
    described = {name: function[name] for name in ("name", "description") if name in function}
    return described | {"input_schema": function.get("parameters") or {"type": "object"}}


def _turns(messages: list[Message]) -> list[Any]:
    turns: list[Any] = []
    for message in (each for each in messages if each["role"] not in ("system", "developer")):
        content = message.get("content")
        if message["role"] == "tool":
            result = tool_result("anthropic", message["tool_call_id"], content)
            blocks = [result | ({"is_error": True} if message.get("is_error") else {})]
        else:
            blocks = list(content) if isinstance(content, list) else [{"type": "text", "text": content}] * bool(content)
        for call in message.get("tool_calls", ()):
            name, given = call["function"]["name"], parsed(call["function"]["arguments"])
            blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": given})
        role = "assistant" if message["role"] == "assistant" else "user"
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return turns
