"""The three reply formats (Chat Completions, Responses and Anthropic's Messages): reading one, and making one up."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

LONGEST_UNSTREAMED = 8192
"""Anthropic's SDK sends a request for more tokens only as a stream."""
_ROUTES = {"/chat/completions": "openai", "/responses": "responses", "/messages": "anthropic"}
_ROUTES |= {":rawPredict": "anthropic", ":streamRawPredict": "anthropic"}
_MODEL_IN_PATH = re.compile(r"(?<=/deployments/)[^/]+(?=/)|(?<=/publishers/anthropic/models/)[^/:]+(?=:)")
"""Azure and Vertex route by it."""
_READ_ONLY = (
    "/completions",
    "/embeddings",
    "/moderations",
    "/count_tokens",
    "/input_tokens",
    "/count-tokens:rawPredict",
)


def protocol_of(method: str, path: str) -> str | None:
    if method != "POST" or "/threads/" in path or "/count-tokens:" in path:
        return None
    return next((protocol for route, protocol in _ROUTES.items() if path.endswith(route)), None)


def model_in(path: str) -> str | None:
    found = _MODEL_IN_PATH.search(path)
    return found[0] if found and found[0] != "count-tokens" else None


def path_to(model: str, path: str) -> str:
    return _MODEL_IN_PATH.sub(lambda _: quote(model, safe="@"), path, 1)


def offered_tools(request: Any) -> list[str]:
    """The names of the tools in a stored request."""
    with suppress(LookupError, TypeError, AttributeError):
        return [str(each.get("function", each).get("name")) for each in request["body"]["tools"]]
    return []


def complaint(reply: Any) -> str:
    """What a stored rejection says."""
    with suppress(LookupError, TypeError):
        return f"{reply['json']['error']['message']!s:.300}"
    return "with no reason"


def side_effect(method: str, path: str, body: Any) -> str | None:
    """The name under which a request must be allowed to run live, if it can do more than read or sample."""
    if method != "GET" and not protocol_of(method, path) and not path.endswith(_READ_ONLY):
        return path
    fields = body if isinstance(body, dict) else {}
    remote = any(isinstance(each, dict) and each.get("type") == "mcp" for each in fields.get("tools") or ())
    if remote or fields.get("mcp_servers"):
        return "mcp"
    return "conversation" if fields.get("conversation") else None


def parsed_arguments(arguments: Any) -> Any:
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments or "{}")
    return arguments


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(text_of(each) for each in content)
    if isinstance(content, dict):
        return text_of(content.get("text", content.get("content"))) if content.get("type") != "reasoning" else ""
    return content if isinstance(content, str) else ""


def tool_calls(message: Any) -> list[dict[str, Any]]:
    """The `id`, `name` and `arguments` of each call that a message asks for."""
    blocks = message["content"] if isinstance(message.get("content"), list) else []
    calls = [
        {**each.get("function", each.get("custom", {})), "id": each.get("id")}
        for each in message.get("tool_calls") or ()
    ]
    calls += [message["function_call"]] if message.get("function_call") else []
    calls += [
        each
        for each in (message, *blocks)
        if isinstance(each, dict) and each.get("type") in ("tool_use", "function_call")
    ]
    return [
        {
            "id": each.get("call_id", each.get("id")),
            "name": str(each["name"]),
            "arguments": parsed_arguments(each.get("arguments", each.get("input"))),
        }
        for each in calls
    ]


def tool_result(protocol: str, call: str, content: Any) -> dict[str, Any]:
    """A message that answers a call, or for Anthropic a block of one."""
    if protocol == "responses":
        return {"type": "function_call_output", "call_id": call, "output": content}
    if protocol == "anthropic":
        return {"type": "tool_result", "tool_use_id": call, "content": content}
    return {"role": "tool", "tool_call_id": call, "content": content}


def gist(output: Any) -> Any:
    """What a stored reply says and which tools it calls, without its ids and counts. Other output is left as it is."""
    with suppress(LookupError, TypeError, AttributeError):
        message = output if "status" not in output or "headers" not in output else _message(output)
        calls = [{"name": each["name"], "arguments": each["arguments"]} for each in tool_calls(message)]
        if calls or "content" in message:
            return {"text": text_of(message.get("content")), "tools": calls}
    return output


def _message(response: Any) -> Any:
    body = response.get("json") or _assembled([event["data"] for event in response["events"]])
    if "choices" in body:
        return body["choices"][0]["message"]
    return {"content": body["output"]} if "output" in body else body


def _assembled(chunks: list[Any]) -> Any:
    text, calls = "", dict[int, dict[str, str]]()
    for chunk in (each for each in chunks if isinstance(each, dict)):
        if chunk.get("type") in ("response.completed", "response.incomplete"):
            return chunk["response"]
        if (block := chunk.get("content_block", {})).get("type") == "tool_use":
            calls[chunk["index"]] = {"id": block.get("id"), "name": block["name"], "arguments": ""}
        delta = (chunk["choices"][0] if chunk.get("choices") else chunk).get("delta")
        if isinstance(delta, dict):
            text += delta.get("content") or delta.get("text") or ""
            if "partial_json" in delta and chunk["index"] in calls:
                calls[chunk["index"]]["arguments"] += delta["partial_json"]
            for part in delta.get("tool_calls") or ():
                call = calls.setdefault(part["index"], {"id": part.get("id"), "name": "", "arguments": ""})
                for field in ("name", "arguments"):
                    call[field] += part.get("function", {}).get(field) or ""
    return {"content": text, "tool_calls": [{"id": call.pop("id"), "function": call} for call in calls.values()]}


def usages(response: Any) -> Iterator[Any]:
    """The token counts in a stored response. A stream may give them in several parts."""
    for body in (response.get("json"), *(event["data"] for event in response.get("events", ()))):
        if isinstance(body, dict):
            yield (body.get("message") or body.get("response") or body).get("usage") or {}


def tokens_used(response: Any) -> int | None:
    counts: dict[str, int] = {}
    for usage in usages(response):
        counts |= {name: each for name, each in usage.items() if name.endswith("_tokens") and isinstance(each, int)}
    return counts.get("total_tokens", sum(counts.values())) if counts else None


def without_thinking(request: dict[str, Any], recorded: str) -> dict[str, Any]:
    """Claude's thinking is bound to the messages before it, so a fork drops the blocks that came from the recording."""

    def stale(block: Any) -> bool:
        thinks = isinstance(block, dict) and block.get("type") in ("thinking", "redacted_thinking")
        return thinks and json.dumps(block.get("signature", block.get("data"))) in recorded

    messages = [
        {**each, "content": [block for block in each["content"] if not stale(block)]}
        if isinstance(each.get("content"), list)
        else each
        for each in request.get("messages", ())
    ]
    return {**request, "messages": messages}


def made_up(protocol: str, request: dict[str, Any], reply: dict[str, Any], step: int) -> dict[str, Any]:
    """A stored response in which the model says `reply["text"]` and calls `reply["tools"]`."""
    calls = [{**each, "id": f"call_changed_{step}_{place}"} for place, each in enumerate(reply["tools"])]
    build = {"openai": _completion, "responses": _response, "anthropic": _anthropic_message}[protocol]
    body, *chunks = build({"id": f"changed_{step}", "model": request.get("model")}, reply["text"], calls)
    if not request.get("stream"):
        return {"status": 200, "headers": {"content-type": "application/json"}, "json": body}
    events = [{"event": each["type"], "data": each} if "type" in each else {"data": each} for each in chunks]
    return {"status": 200, "headers": {"content-type": "text/event-stream"}, "events": events}


# Each of these yields the whole reply, and then the same reply as a stream.
def _completion(head: dict[str, Any], text: str, calls: list[Any]) -> Iterator[Any]:
    message: dict[str, Any] = {"role": "assistant", "content": text or None}
    functions = [
        {
            "id": each["id"],
            "type": "function",
            "function": {"name": each["name"], "arguments": json.dumps(each["arguments"])},
        }
        for each in calls
    ]
    numbered = [{"index": place, **each} for place, each in enumerate(functions)]
    choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    head = {**head, "created": 0, "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}
    whole, delta = ({**message, "tool_calls": each} if calls else message for each in (functions, numbered))
    yield {**head, "object": "chat.completion", "choices": [{**choice, "message": whole}]}
    yield {**head, "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta}]}
    yield {**head, "object": "chat.completion.chunk", "choices": [{**choice, "delta": {}}]}


def _anthropic_message(head: dict[str, Any], text: str, calls: list[Any]) -> Iterator[Any]:
    blocks: list[Any] = [{"type": "text", "text": text}] * bool(text or not calls)
    blocks += [
        {"type": "tool_use", "id": each["id"], "name": each["name"], "input": each["arguments"]} for each in calls
    ]
    head = {**head, "type": "message", "role": "assistant", "usage": {"input_tokens": 0, "output_tokens": 0}}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {**head, **stop, "content": blocks}
    yield {"type": "message_start", "message": {**head, "content": []}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": text}
        else:
            empty, delta = (
                {**block, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 0}}
    yield {"type": "message_stop"}


def _response(head: dict[str, Any], text: str, calls: list[Any]) -> Iterator[Any]:
    part = {"type": "output_text", "text": text, "annotations": []}
    said = {"type": "message", "id": f"msg_{head['id']}", "role": "assistant", "status": "completed", "content": [part]}
    items: list[Any] = [said] * bool(text or not calls) + [
        {
            "type": "function_call",
            "call_id": each["id"],
            "name": each["name"],
            "arguments": json.dumps(each["arguments"]),
        }
        for each in calls
    ]
    whole = {**head, "object": "response", "created_at": 0, "status": "completed", "output": items}
    yield whole
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}}
    for index, item in enumerate(items):
        empty = {**item, "content": []} if item is said else item
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        if item is said:
            place = {"output_index": index, "content_index": 0, "item_id": said["id"]}
            yield {"type": "response.content_part.added", **place, "part": {**part, "text": ""}}
            yield {"type": "response.output_text.delta", **place, "delta": text, "logprobs": []}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": whole}
