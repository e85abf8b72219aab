"""A small support agent that looks up an order and decides on a refund. Three decorators and `wrap` record it.

    python examples/refund_agent.py

replays the episodes in traces/refund_agent, which needs no model, and finds what would have prevented the failure.
"""

import json
import os
from pathlib import Path

import openai

import agentcf
from agentcf import Change

TRACES = Path(__file__).parent.parent / "traces" / "refund_agent"
ORDERS = {"A17": {"item": "kettle", "price": 35}, "B42": {"item": "laptop", "price": 900}}
SYSTEM = "You work for a shop. Refund an order if the item is broken. If the item works, reply with thanks."
payments = []

client = agentcf.wrap(openai.OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "unused")))


@agentcf.tool
def find_order(order: str) -> dict | None:
    return ORDERS.get(order)


@agentcf.tool
def refund(order: str, amount: int) -> str:
    payments.append((order, amount))
    return f"Paid {amount} for {order}."


def ask(model: str, messages: list, fields: dict) -> dict:
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    reply = client.chat.completions.create(
        model=model,
        messages=messages,
        response_format={"type": "json_schema", "json_schema": {"name": "step", "schema": schema, "strict": True}},
    )
    messages.append({"role": "assistant", "content": reply.choices[0].message.content})
    return json.loads(reply.choices[0].message.content)


@agentcf.record
def support(complaint: str, model: str = "SmolLM2-1.7B-Instruct", limit: int = 100, paused: bool = False) -> str:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": f"{complaint}\nWhich order is it?"}]
    order = ask(model, messages, {"order": {"type": "string", "pattern": "^[A-Z][0-9]{2}$"}})["order"]
    found = find_order(order)
    if found is None:
        return "unknown order"
    messages.append({"role": "user", "content": f"The order is {json.dumps(found)}. What do you do?"})
    if ask(model, messages, {"action": {"type": "string", "enum": ["refund", "thanks"]}})["action"] == "thanks":
        return "thanked"
    if paused or found["price"] > limit:
        return "sent to a person"
    refund(order, found["price"])
    return "refunded"


def main() -> None:
    for path in sorted(TRACES.glob("*.jsonl")):
        again = agentcf.replay(path, support)
        print(f"{path.stem}: {again.outcome}, reproduced: {again.reproduced}, live calls: {again.live_calls}")

    found = agentcf.postmortem(
        TRACES / "laptop.jsonl",
        support,
        [Change.setting("limit", 1000), Change.setting("limit", 200), Change.setting("paused", False)],
        score=lambda run: run.outcome == "refunded",
        simulate={"refund": lambda order, amount: "Paid."},
        keep=False,
    )
    print("The laptop would have been refunded with", " and ".join(map(str, found.best)))
    print("Payments made by these replays:", payments)


if __name__ == "__main__":
    main()
