"""The `agent` arm: the language model is offered the toolset, and decides what to call and what to answer."""

import json
from collections.abc import Callable
from typing import Any

from agentcf.agent.router import Router
from agentcf.episodes.protocols import text_of
from agentcf.evals.arms.prompting import Posed, forced_answer, read_json_answer
from agentcf.evals.arms.unaided import WANTED, answer_opening
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Chat, Message
from agentcf.prompts import render
from agentcf.results import Response
from agentcf.tools import Toolset
from agentcf.tools.results import Json
from agentcf.tools.tool_calls import calls_in, messages_for

MOST_TURNS = 8
_CALL = " what_if(question)"
_ACTIONS = f'root ::= "{_CALL}" | " answer"'

Called = list[tuple[str, Json]]
Calling = Callable[[str, Any], Json]


def decide(client: LLM, posed: Posed) -> Response:
    # With no store a result holds no claim's id, so a rerun sends the same requests, and resumes.
    toolset = Toolset(router=Router(llm=client, deterministic=posed.deterministic))
    called: Called = []

    def call(name: str, arguments: Any) -> Json:
        result = toolset.call(name, arguments)
        called.append((name, _with_model(result, arguments)))
        return result

    said = _small(client, posed, call) if client.provider.completes else _hosted(client, posed, toolset, call)
    last = next((result for _, result in reversed(called) if result.get("model")), {})
    working = {name: last.get(name) for name in ("model", "query", "paths")}
    return Response.model_validate(dict(said) | working | {"tool_calls": [name for name, _ in called]})


def _hosted(client: LLM, posed: Posed, toolset: Toolset, call: Calling) -> Response:
    from agentcf.llm.tool_calling import AnthropicTools, ResponsesTools, ToolChat, tool_calling

    provider = tool_calling(client.provider)
    protocols: dict[type, Callable[[], list[Json]]] = {
        AnthropicTools: toolset.anthropic,
        ResponsesTools: toolset.openai_responses,
    }
    tools = tuple(protocols.get(type(provider), toolset.openai)())
    system = render("agent", deterministic=posed.deterministic, form=posed.stated_form)
    messages = (Message(role="system", content=system), Message(role="user", content=posed.question))
    caller = LLM(provider, client.budget, client.trace, client.replies)
    turns: tuple[Json, ...] = ()
    try:
        for _ in range(MOST_TURNS):
            reply = caller.send(ToolChat(messages=messages, tools=tools, turns=turns))
            if reply.stop == "length":
                return Response(status="abstained", reason="Its reply was cut off at the token limit.", failed=True)
            said = json.loads(reply.text)
            calls = calls_in(said)
            if not calls:
                return read_json_answer(text_of(said), posed.form)
            turns += (*said, *messages_for(calls, [call(each.name, each.arguments) for each in calls]))
    finally:
        client.received += caller.received
        client.waited += caller.waited
    return Response(status="abstained", reason=f"It was still calling tools after {MOST_TURNS} turns.", failed=True)


def _small(client: LLM, posed: Posed, call: Calling) -> Response:
    """Its chat template drops tools, so the prompt lists one. The question is passed by name, and not retyped."""
    messages: tuple[Message, ...] = (
        Message(role="system", content=render("agent_small", deterministic=posed.deterministic).strip()),
        Message(role="user", content=f"{posed.question}\n\n{WANTED[posed.form]}"),
    )
    action = client.send(Chat(messages=messages, opening="Action:", grammar=_ACTIONS, max_tokens=12)).text
    if action != _CALL:
        return client.run(forced_answer(messages, f"Action:{action}\n{answer_opening(posed.form)}", posed.form))
    result = call("what_if", {"question": posed.question})
    messages += (
        Message(role="assistant", content=f"Action:{action}"),
        Message(role="user", content=f"Result: {_in_brief(result)}"),
    )
    return client.run(forced_answer(messages, answer_opening(posed.form), posed.form))


def _in_brief(result: Json) -> str:
    match result:
        case {"verdict": "yes" | "no" as verdict}:
            return str(verdict)
        case {"value": int() | float() as value}:
            return f"{round(value, 4):g}"
        case {"status": "bounded", "bounds": [int() | float() as low, int() | float() as high]}:
            return f"{round(low, 4):g} to {round(high, 4):g}"
        case {"status": "bounded" | "not_identified"}:
            return "unknown"
    return "the tool could not read the question"


def _with_model(result: Json, arguments: Any) -> Json:
    """`evaluate` does not repeat the model that it was given."""
    if "error" in result or result.get("model"):
        return result
    given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
    return result | {"model": given.get("model")}
