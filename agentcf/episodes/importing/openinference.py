"""OpenInference's attributes, which Phoenix and Arize use."""

from typing import Any

from agentcf.episodes.importing.attributes import Attributes, nested
from agentcf.episodes.importing.spans import Span, keyword
from agentcf.episodes.messages import as_chat, as_tools, first, parsed, prompt_of, tokens_in

_MASK = "__REDACTED__"


def kind(attributes: Attributes, span: dict[str, Any]) -> str | None:
    said = keyword(attributes.take("openinference.span.kind") or span.get("span_kind"))
    return None if said in ("", "unknown", "internal", "client", "server") else said


def read(span: Span, attributes: Attributes) -> None:
    """Fills in what the span still lacks."""
    take = attributes.take
    given, made = (None if (value := take(f"{side}.value")) == _MASK else value for side in ("input", "output"))
    take("input.mime_type")
    is_json = take("output.mime_type") == "application/json"
    if span.kind != "llm":
        span.input = parsed(given) if span.input is None else span.input
        if is_json and isinstance(made, str) and span.output in (None, made):
            span.output = values[0] if isinstance(values := parsed(f"[{made}]"), list) and len(values) == 1 else made
        span.output = made if span.output is None else span.output
        if span.kind == "tool":
            span.name, span.call_id = str(take("tool.name") or span.name), span.call_id or take("tool.id")
        return
    span.tools = span.tools or as_tools([each["json_schema"] for each in _listed(take("llm.tools"), "tool")])
    span.read_settings(take("llm.invocation_parameters"))
    span.model = span.model or take("llm.model_name")
    span.prompt = span.prompt or as_chat([_message(each) for each in _listed(take("llm.input_messages"), "message")])
    # The request itself is whole, where a limit on attributes may have dropped messages.
    request = parsed(given)
    if (
        isinstance(request, dict)
        and first(request, "messages", "contents")
        and len(prompt_of(request)) > len(span.prompt)
    ):
        span.prompt = []
    if not span.prompt:
        span.read_request(request)
    if not (isinstance(response := parsed(made), dict) and len(response.get("choices") or ()) > 1):
        span.read_response([_message(each) for each in _listed(take("llm.output_messages"), "message")])
    span.read_response(response)
    counts = {side: attributes.left.get(f"llm.token_count.{side}") for side in ("prompt", "completion")}
    span.tokens = span.tokens or tokens_in(counts)


def _listed(items: Any, name: str) -> list[dict[str, Any]]:
    return [nested(each).get(name, each) for each in parsed(items) or ()]


def _message(message: dict[str, Any]) -> dict[str, Any]:
    contents = [nested(each) for each in parsed(message.get("contents")) or ()]
    parts = [{"type": "text", **each.get("message_content", each)} for each in contents if "tool_call" not in each]
    text = message.get("content")
    if parts and text and all(each.get("text") != text for each in parts):
        parts.insert(0, {"type": "text", "text": text})
    calls = _listed(message.get("tool_calls"), "tool_call") or [x["tool_call"] for x in contents if "tool_call" in x]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": first(message, "function_call_arguments_json")})
    # Anthropic's results come as the user's messages.
    role = "tool" if message.get("tool_call_id") and not calls else message.get("role")
    return {**message, "role": role, "content": parts or text, "tool_calls": calls}
