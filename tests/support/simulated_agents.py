"""Seeded agents with a planted fault, on the real SDKs. A function stands in for the model, so this is a simulation.

An agent makes 4 to 8 tool calls and then answers. It needs 2 to 4 lines of its prompt, and some fields of its tools'
results. Without one it gives up, errs in a way of its own, or makes the very mistake of the fault, which masks it. It
varies its wording and a harmless argument, and slips in some runs.
"""

import json
import mmap
import random
from dataclasses import dataclass

import agentcf
from support.fake_providers import Provider

KINDS = ("line", "two lines", "result", "description", "luck", "unfixable")
READS = ("find_customer", "get_order", "read_policy", "check_stock", "track_parcel", "list_payments")
WRITES = ("issue_refund", "send_voucher", "change_address", "cancel_order")
VERBS = ("Confirm", "Quote", "Mention", "Check", "Record", "Explain", "Summarise", "Verify", "Repeat", "Note")
THINGS = ("order number", "delivery date", "price paid", "returns window", "account tier", "shipping method")
WHENS = ("before you act", "in every reply", "when asked", "if it has changed", "at the end", "for new customers")
RULES = [f"{verb} the {thing} {when}." for verb in VERBS for thing in THINGS for when in WHENS]
WORDINGS = ("Let me see.", "One moment, please.", "I will do that now.", "Working on it.")


@dataclass(frozen=True)
class Verdict:
    right: bool
    innocent: bool
    """Whether it named a piece that is not guilty."""
    said_luck: bool
    calls: int
    multiple: float
    writes: int


class Agent:
    """`strength` is how often the fault misleads, `slips` the share of runs with a slip, and `flips` the share of
    edits that change a harmless argument.
    """

    def __init__(self, seed, kind, *, lines=None, strength=1.0, slips=0.05, flips=0.0):
        self.rng = rng = random.Random(seed)
        self.kind, self.strength, self.flips = kind, strength, flips
        self.protocol = rng.choice(("openai", "openai", "responses", "anthropic"))
        self.plan = rng.sample(READS + WRITES, rng.randint(4, 8))
        self.slip = 1 - (1 - slips) ** (1 / len(self.plan))
        self.at = rng.randrange(1, len(self.plan))
        *rules, stale, misleading = rng.sample(RULES, (lines or rng.randint(10, 25)) + 2)
        first, second, *needed = rng.sample(rules, rng.randint(4, 6))
        self.needs = [(each, rng.randrange(len(self.plan)), rng.choice(("stop", "other", "wrong"))) for each in needed]
        self.guilty = {"line": [first], "two lines": [first, second], "result": [stale], "description": [misleading]}
        self.guilty = self.guilty.get(kind, [])
        layout = rng.choice(("{rule}\n", "{n}. {rule}\n", "- {rule}\n", "{rule} "))
        self.system = "".join(layout.format(n=n, rule=rule) for n, rule in enumerate(rules, 1)).strip()
        self.descriptions = {name: f"Use it to {name.replace('_', ' ')}." for name in self.plan}
        self.results = [{"ref": f"R{rng.randrange(1000, 9999)}", "total": rng.randrange(900)} for _ in self.plan]
        self.uses_ref = [at > 0 and rng.random() < 0.5 for at in range(len(self.plan))]
        if kind == "description":
            self.descriptions[self.plan[self.at]] += f" {misleading}"
        if kind == "result":
            self.results[rng.randrange(self.at)]["note"] = stale
        self.as_json = rng.random() < 0.7
        self.provider = Provider(self._reply)
        self._writes = mmap.mmap(-1, 8)  # Shared with a forked worker, so a real write there would show.
        self.pipeline = self._pipeline()

    def fail(self):
        """An episode that fails by the planted fault."""
        slip, strength = self.slip, self.strength
        self.slip, self.strength = 0.3 * (self.kind == "luck"), 1
        while self.pipeline("Please sort out order 1182."):
            pass
        self.slip, self.strength = slip, strength
        self.provider.requests.clear()
        self._writes[0] = 0
        return agentcf.last_episode()

    def examine(self, **options):
        found = agentcf.postmortem(self.fail(), self.pipeline, progress=lambda _: None, **options)
        kind = {"result": "tool_result", "description": "tool_description"}.get(self.kind, "prompt")
        planted = {(kind, self.plan[self.at] if self.kind == "description" else each) for each in self.guilty}
        named = {(each.kind, each.text) for each in found.causes if each.kind != "luck"}
        said_luck = any(each.kind == "luck" for each in found.causes)
        right, calls = named == planted and said_luck == (self.kind == "luck"), len(self.provider.requests)
        assert calls == found.calls
        size = len(self.plan) + 1
        return found, Verdict(right, bool(named - planted), said_luck, calls, calls / size, self._writes[0])

    def _reply(self, body):
        text, rng = json.dumps(body), self.rng
        at = sum(text.count(each) for each in ('"tool_call_id"', '"tool_use_id"', '"function_call_output"'))
        lacks = [how for line, step, how in self.needs if step == at and line not in text]
        if "stop" in lacks:
            return "Sorry, I cannot help with that."
        if at == len(self.plan):
            return f"{rng.choice(WORDINGS)} It is all sorted."
        is_misled = at == self.at and (self.kind == "unfixable" or any(each in text for each in self.guilty))
        mode = lacks[0] if lacks else "wrong" if is_misled and rng.random() < self.strength else "right"
        mode = rng.choice(("wrong", "other")) if rng.random() < self.slip else mode
        ref = self.results[at - 1]["ref"] if self.uses_ref[at] else "1182"
        edit = [line in text for line in RULES] if self.flips else None
        urgent = random.Random(f"{at} {edit}").random() < self.flips
        arguments = {"ref": ref if ref in text else "unknown", "mode": mode, "urgent": urgent}
        return [(self.plan[at], arguments | {"comment": rng.choice(WORDINGS), "tries": rng.randint(1, 3)})]

    def _tool(self, name, result):
        shown = (
            json.dumps(result)
            if self.as_json
            else "\n".join(v if k == "note" else f"{k}: {v}" for k, v in result.items())
        )
        writes = self._writes

        def real(**arguments):
            writes[0] |= name in WRITES
            return shown

        if name in READS:
            return agentcf.tool(name=name, read_only=True, ignore=["writes"])(real)
        return agentcf.tool(name=name, simulate=lambda **arguments: shown, ignore=["writes"])(real)

    def _pipeline(self):
        tools = {name: self._tool(name, result) for name, result in zip(self.plan, self.results, strict=True)}
        client = agentcf.wrap(self.provider.anthropic() if self.protocol == "anthropic" else self.provider.openai())
        turn = {"openai": _chat, "responses": _responses, "anthropic": _messages}[self.protocol]
        system, descriptions, size = self.system, self.descriptions, len(self.plan)

        @agentcf.record(name="support")
        def support(request):
            history, done = [{"role": "user", "content": request}], []

            def call(name, arguments):
                done.append(arguments["mode"] == "right" and arguments["ref"] != "unknown")
                return tools[name](**arguments)

            while turn(client, system, descriptions, history, call):
                pass
            return len(done) == size and all(done)

        return support


# One turn in each protocol. The history goes in `extra_body`, which spares the SDK from checking it each time.
def _chat(client, system, descriptions, history, call):
    tools = [{"type": "function", "function": {"name": k, "description": v}} for k, v in descriptions.items()]
    body = {"messages": [{"role": "system", "content": system}, *history], "tools": tools}
    reply = client.chat.completions.create(model="simulated", messages=[], extra_body=body).choices[0].message
    history.append(reply.to_dict())
    for each in reply.tool_calls or ():
        result = call(each.function.name, json.loads(each.function.arguments))
        history.append({"role": "tool", "tool_call_id": each.id, "content": result})
    return reply.tool_calls


def _responses(client, system, descriptions, history, call):
    tools = [{"type": "function", "name": k, "description": v} for k, v in descriptions.items()]
    raw = client.responses.with_raw_response.create(
        model="simulated", instructions=system, extra_body={"input": history, "tools": tools}
    )
    history += (output := raw.http_response.json()["output"])
    for each in (calls := [x for x in output if x["type"] == "function_call"]):
        result = call(each["name"], json.loads(each["arguments"]))
        history.append({"type": "function_call_output", "call_id": each["call_id"], "output": result})
    return calls


def _messages(client, system, descriptions, history, call):
    tools = [{"name": k, "description": v, "input_schema": {"type": "object"}} for k, v in descriptions.items()]
    body = {"messages": history, "tools": tools}
    reply = client.messages.create(model="simulated", max_tokens=99, system=system, messages=[], extra_body=body)
    history.append({"role": "assistant", "content": [each.to_dict() for each in reply.content]})
    results = [
        {"type": "tool_result", "tool_use_id": each.id, "content": call(each.name, each.input)}
        for each in reply.content
        if each.type == "tool_use"
    ]
    history.append({"role": "user", "content": results})
    return results
