"""OpenTelemetry's GenAI conventions, current and older, with the names that well-known SDKs use in their place."""

from typing import Any

from agentcf.episodes.importing.attributes import Attributes, nested
from agentcf.episodes.importing.spans import Span, Trace, keyword
from agentcf.episodes.messages import as_chat, as_tools, first, parsed, result_of, tokens_in

SpanEvent = tuple[str, dict[str, Any]]

_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "completion", "generation", "response"), "llm"),
    **{"responses": "llm", "execute_tool": "tool", "ai.toolcall": "tool", "invoke_agent": "agent"},
}
_SAYS_KIND = (
    *("gen_ai.operation.name", "traceloop.span.kind", "langfuse.observation.type", "langsmith.span.kind"),
    *("gen_ai.span.kind", "llm.request.type", "ai.operationId"),
)
_INPUTS = ("traceloop.entity.input", "langfuse.observation.input")
_OUTPUTS = ("traceloop.entity.output", "langfuse.observation.output")
_PROMPTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.prompts", "ai.prompt.messages")
_REPLIES = ("gen_ai.output.messages", "gen_ai.completion", "llm.completions")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gen_ai.tool.arguments", "gen_ai.tool.input", "tool_arguments")
_RESULTS = ("gen_ai.tool.call.result", "gen_ai.tool.result", "gen_ai.tool.output", "tool_response")
_SPEAKERS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def kind(attributes: Attributes, name: str) -> str:
    left = attributes.left
    if left.get("gen_ai.tool.name") == "(merged tools)":  # Google's ADK sums up parallel calls in one more span.
        return "span"
    if said := keyword(first(left, *_SAYS_KIND)):
        return "llm" if said.endswith((".dogenerate", ".dostream")) else _KINDS.get(said, said)
    if "gen_ai.tool.name" in left:
        return "tool"
    is_model = attributes.has("gen_ai.request.model", "gen_ai.response.model", *_PROMPTS, *_REPLIES)
    return "llm" if is_model and "embed" not in name.lower() else "span"


def read(span: Span, attributes: Attributes, events: list[SpanEvent], whole: Trace) -> list[SpanEvent]:
    """Fills in the span and the trace's scores, and gives the events that it had no use for."""
    if span.kind == "llm" and isinstance(listed := parsed(attributes.left.get("events")), list):
        events = events + [(each.get("event.name"), each) for each in listed]  # As Logfire keeps them.
        del attributes.left["events"]
    said, replies, unread = [], [], []
    for name, fields in events:
        fields = parsed(fields["gen_ai.event.content"]) if "gen_ai.event.content" in fields else fields
        if name in _SPEAKERS and span.kind in ("llm", "tool"):
            said.append({"role": _SPEAKERS[name], **fields, "content": _blocks(fields.get("content"))})
        elif name == "gen_ai.choice" and span.kind in ("llm", "tool"):
            message = _blocks(nested(fields).get("message"))
            message = message if isinstance(message, dict) else {"content": message}
            replies.append({"tool_calls": fields.get("tool_calls"), **message})
        elif name in (
            "gen_ai.client.inference.operation.details",
            "gen_ai.content.prompt",
            "gen_ai.content.completion",
        ):
            attributes.left |= fields
        else:
            if name == "gen_ai.evaluation.result":
                value = first(fields, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
                whole.add_score(fields.get("gen_ai.evaluation.name"), value)
            unread.append((name, fields))
    if span.kind == "llm":
        _model_call(span, attributes, said, replies)
    elif span.kind == "tool":
        _tool_call(span, attributes, said, replies)
    else:
        span.input = parsed(attributes.take(*_INPUTS, "gen_ai.input.messages", "pydantic_ai.all_messages"))
        span.output = parsed(attributes.take(*_OUTPUTS, "final_result", "gen_ai.output.messages"))
    return unread


def _model_call(span: Span, attributes: Attributes, said: list[Any], replies: list[Any]) -> None:
    take = attributes.take
    span.model = take("gen_ai.request.model", "langfuse.observation.model.name", "gen_ai.response.model", "ai.model.id")
    span.call_id = attributes.left.get("gen_ai.response.id")
    span.tools = as_tools(take("gen_ai.tool.definitions", "llm.request.functions", "ai.prompt.tools"))
    span.read_settings(take("gen_ai.request"))
    span.read_request(_indexed(take(*_PROMPTS)) or said or take("gcp.vertex.agent.llm_request", *_INPUTS))
    if system := as_chat(parsed(take("gen_ai.system_instructions")) or None, "system"):
        span.prompt = [each for each in system if each not in span.prompt[: len(system)]] + span.prompt
    if attributes.has("ai.response.text", "ai.response.toolCalls"):
        replies = [{"content": take("ai.response.text"), "tool_calls": take("ai.response.toolCalls")}]
    given = _indexed(take(*_REPLIES)) or replies
    # Each current output message is a choice. The older attributes also list the items of one response.
    are_choices = isinstance(given, list) and all(isinstance(x, dict) and "finish_reason" in x for x in given)
    span.read_response(({"choices": given} if are_choices else given) if given else None)
    span.read_response(take("gcp.vertex.agent.llm_response", *_OUTPUTS))
    usage = {
        key.rpartition(".")[2]: each
        for key, each in attributes.left.items()
        if key.rpartition(".")[0] in ("gen_ai.usage", "llm.usage", "ai.usage") and "cache" not in key
    }
    span.tokens = tokens_in(usage or parsed(attributes.left.get("langfuse.observation.usage_details")))


def _tool_call(span: Span, attributes: Attributes, said: list[Any], replies: list[Any]) -> None:
    take = attributes.take
    named = take("gen_ai.tool.name", "ai.toolCall.name", "traceloop.entity.name")
    span.name = str(named or span.name.removeprefix("execute_tool "))
    span.call_id = take("gen_ai.tool.call.id", "ai.toolCall.id")
    span.input = parsed(take(*_ARGUMENTS, "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", *_INPUTS))
    span.output = take(*_RESULTS, "gcp.vertex.agent.tool_response", "ai.toolCall.result", *_OUTPUTS)
    if span.input is None and said:
        span.input = parsed(said[0]["content"])
    if span.output is None and replies:
        span.output = result_of(replies[0].get("content"))


def _indexed(messages: Any) -> Any:
    """The older attributes hold a message's blocks as JSON text."""
    if not isinstance(messages := parsed(messages), list):
        return messages
    return [x | {"content": _blocks(x["content"])} if isinstance(x, dict) and "content" in x else x for x in messages]


def _blocks(content: Any) -> Any:
    """Text that only happens to be JSON stays text."""
    value = parsed(content)
    if isinstance(value, dict):
        return value if "role" in value and "content" in value else content
    is_listed = isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    kinds = ("text", "tool_use", "tool_result", "toolUse", "toolResult", "input_text", "output_text", "thinking")
    if is_listed and any(x.get("type") in kinds or (len(x) == 1 and next(iter(x)) in kinds) for x in value):
        return value
    return content
