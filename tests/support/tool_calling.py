"""A script for the loopback server: it calls some tools, then repeats their results. No model is behind it."""

import json

from support import ROOT
from support.scripted_server import Fails, Sends

RAIN = (ROOT / "examples" / "rain.causal").read_text("utf-8")
SLIP = {"model": RAIN, "query": "P(slippery[wet=0] | rain, wet, slippery)"}
SLIP_CHANCE = 0.5 / (1 - 0.1 * 0.5)
"""Of slipping on dry ground: the rain's own chance, given that one of the two ways to slip held."""


def calling(*turns):
    """Each turn is a list of (tool, arguments). The last reply is a JSON list of every result, in order."""

    def script(body):
        protocol = _responses if "input" in body else _anthropic if "input_schema" in body["tools"][0] else _chat
        asked, results = _exchanged(body)
        if sorted(asked) != sorted(results):
            return Fails(400, f"The calls {asked} and the results {list(results)} do not pair up.")
        turn = len({call.split("_")[1] for call in asked})
        calls = [(f"call_{turn}_{n}", *call) for n, call in enumerate(turns[turn])] if turn < len(turns) else []
        text = None if calls else json.dumps([results[call] for call in asked])
        return Sends(
            json.dumps({"id": f"reply_{turn}", "model": "scripted", **protocol(text, calls)}), "application/json"
        )

    return script


def _exchanged(body):
    asked, results = [], {}
    for message in body.get("input") or body["messages"]:
        blocks = message["content"] if isinstance(message.get("content"), list) else []
        asked += [call["id"] for call in message.get("tool_calls") or ()]
        asked += [block["id"] for block in blocks if block["type"] == "tool_use"]
        results |= {block["tool_use_id"]: block["content"] for block in blocks if block["type"] == "tool_result"}
        if message.get("role") == "tool":
            results[message["tool_call_id"]] = message["content"]
        elif message.get("type") == "function_call":
            asked.append(message["call_id"])
        elif message.get("type") == "function_call_output":
            results[message["call_id"]] = message["output"]
    return asked, results


def _encoded(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _chat(text, calls):
    made = [{"id": i, "type": "function", "function": {"name": n, "arguments": _encoded(a)}} for i, n, a in calls]
    message = {"role": "assistant", "content": text, **({"tool_calls": made} if made else {})}
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if made else "stop"}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 12, "total_tokens": 42},
    }


def _responses(text, calls):
    made = [
        {"type": "function_call", "id": f"fc_{i}", "call_id": i, "name": n, "arguments": _encoded(a)}
        for i, n, a in calls
    ]
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    return {"object": "response", "created_at": 1, "status": "completed", "output": made or [said]}


def _anthropic(text, calls):
    made = [{"type": "tool_use", "id": i, "name": n, "input": {} if isinstance(a, str) else a} for i, n, a in calls]
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text or "I will compute it."}, *made],
        "stop_reason": "tool_use" if made else "end_turn",
        "usage": {"input_tokens": 30, "output_tokens": 12},
    }
