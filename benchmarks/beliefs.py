"""What learning costs.

python benchmarks/beliefs.py [BELIEFS]      Updates with many beliefs stored, beside a bare SQLite transaction
python benchmarks/beliefs.py blame [SEEDS]  Model calls to find a bad belief among 5, in a simulated agent of 7 calls
"""

import json
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx2
import openai

import agentcf

DECISIONS = 1000
WEIGHTS = [0.4, 0.35, 0.25] + [0] * 9


def milliseconds(function, *args, **kwargs):
    started = time.perf_counter()
    function(*args, **kwargs)
    return 1000 * (time.perf_counter() - started)


def bare_store(path, ids):
    peer = sqlite3.connect(path)
    peer.execute("pragma journal_mode = wal")
    with peer:
        peer.execute("create table beliefs (id text primary key, strength real)")
        peer.execute("create table outcomes (decision text primary key)")
        peer.executemany("insert into beliefs values (?, 0.5)", zip(ids))
    return peer


def bare_update(peer, decision, drivers):
    with peer:
        peer.execute("insert into outcomes values (?)", [decision])
        rows = zip(WEIGHTS, drivers, strict=False)
        peer.executemany("update beliefs set strength = min(1, strength + 0.15 * ?) where id = ?", rows)


def updates(count):
    rng, ids = random.Random(0), [f"b{at}" for at in range(count)]
    statements = [" ".join(f"word{rng.randrange(20_000)}" for _ in range(8)) for _ in ids]
    with (
        tempfile.TemporaryDirectory() as folder,
        agentcf.Store(Path(folder, "store.db")) as store,
        closing(bare_store(Path(folder, "bare.db"), ids)) as peer,
    ):
        beliefs = agentcf.Beliefs(store)
        times = {"import": [milliseconds(beliefs.import_table, {"id": ids, "statement": statements})]}
        times["first consult"] = [milliseconds(beliefs.consult, statements[0])]
        times["consult"] = [milliseconds(beliefs.consult, each) for each in statements[:100]]
        times |= {"decide": [], "update": [], "bare transaction": []}
        for decision in map(str, range(DECISIONS)):
            # The first belief drives every decision, so that a correction has a long history to learn again.
            consulted = [ids[0], *rng.sample(ids[1:], len(WEIGHTS) - 1)]
            times["decide"].append(milliseconds(beliefs.decide, "pay", consulted, weights=WEIGHTS, id=decision))
            times["update"].append(milliseconds(beliefs.feedback, decision, "success"))
            times["bare transaction"].append(milliseconds(bare_update, peer, decision, consulted[:3]))
        times[f"correction, {DECISIONS:,} outcomes back"] = [
            milliseconds(beliefs.feedback, str(at), "failure") for at in range(20)
        ]
    print(f"{count:,} beliefs, 12 consulted and 3 weighted in each decision")
    for name, each in times.items():
        tail = f", 99th percentile {statistics.quantiles(each, n=100)[-1]:.2f} ms" if len(each) >= 100 else ""
        print(f"  {name}: {statistics.median(each):,.2f} ms{tail}")
    ratio = statistics.median(times["update"]) / statistics.median(times["bare transaction"])
    print(f"An update takes {ratio:.1f} times as long as the bare transaction.")


STEPS = {
    "find_customer": ("email", "name"),
    "find_order": ("number", "date"),
    "check_policy": ("current", "archived"),
    "check_payment": ("card", "invoice"),
    "refund": ("full", "partial"),
    "notify": ("mail", "text"),
}
"""Each tool of the simulated agent, in the order of use, with its right argument and a wrong one."""


class SimulatedModel:
    """A rule behind the real SDK. It needs two of the true beliefs, obeys the bad one, and varies its words."""

    def __init__(self, seed, slips):
        self.rng, self.calls = random.Random(seed), 0
        self.slips = 1 - (1 - slips) ** (1 / len(STEPS))
        misled, *needed = self.rng.sample(list(STEPS), 3)
        self.needs = {tool: f"For a refund, {tool} goes by {STEPS[tool][0]}." for tool in needed}
        self.bad = misled, f"For a refund, {misled} must use {STEPS[misled][1]}."
        idle = ["A refund takes three days.", "A refund is never paid in cash."]
        self.beliefs = self.rng.sample([*self.needs.values(), self.bad[1], *idle], 5)

    def reply(self, request):
        self.calls += 1
        messages = json.loads(request.content)["messages"]
        prompt, done = messages[0]["content"], sum(each["role"] == "tool" for each in messages)
        message = {"role": "assistant", "content": self.rng.choice(["One moment.", "Let me see.", "Right.", "On it."])}
        for tool in list(STEPS)[done : done + 1]:
            is_misled = tool == self.bad[0] and self.bad[1] in prompt
            errs = is_misled or self.needs.get(tool, "") not in prompt or self.rng.random() < self.slips
            function = {"name": tool, "arguments": json.dumps({"how": STEPS[tool][errs]})}
            message["tool_calls"] = [{"id": f"call{self.calls}", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if done < len(STEPS) else "stop"}
        return httpx2.Response(200, json={"id": "c", "created": 1, "model": "simulated", "choices": [choice]})


def learn_from_one_failure(seed, folder, slips=0.05):
    """Whether the bad belief weakened, how many others did, and the model calls, the failed run's included."""
    model = SimulatedModel(seed, slips)
    http = httpx2.Client(transport=httpx2.MockTransport(model.reply))
    client = agentcf.wrap(openai.OpenAI(api_key="unused", base_url="http://simulated.invalid", http_client=http))
    tools = {name: agentcf.tool(name=name, simulate=lambda how: "ok")(lambda how: "ok") for name in STEPS}
    schema = {"type": "object", "properties": {"how": {"type": "string"}}}
    offered = [{"type": "function", "function": {"name": name, "parameters": schema}} for name in STEPS]
    with agentcf.Store(Path(folder, f"{seed}.db")) as store:
        learner = agentcf.Learner(agentcf.Router(store))
        for statement in model.beliefs:
            learner.beliefs.add(statement)

        @learner.watch(rerun=True, wait=True)
        @agentcf.record(score=lambda run: run.outcome == [right for right, _ in STEPS.values()], folder=folder)
        def desk(ticket):
            system = "\n".join(["You work at a shop's help desk.", "Be brief and polite.", *learner.consult(ticket)])
            messages, used = [{"role": "system", "content": system}, {"role": "user", "content": ticket}], []
            while True:
                said = (
                    client.chat.completions.create(model="simulated", messages=messages, tools=offered)
                    .choices[0]
                    .message
                )
                if not said.tool_calls:
                    return used
                call = said.tool_calls[0]
                used.append(json.loads(call.function.arguments)["how"])
                result = {"role": "tool", "tool_call_id": call.id, "content": tools[call.function.name](used[-1])}
                messages += [said.model_dump(exclude_none=True), result]

        desk("I would like a refund.")
        weakened = {each.statement for each in learner.beliefs.all() if each.strength < 0.5}
    return model.bad[1] in weakened, len(weakened - {model.bad[1]}), model.calls


def blame(seeds):
    with tempfile.TemporaryDirectory() as folder:
        found, innocent, calls = zip(*(learn_from_one_failure(seed, folder) for seed in range(seeds)), strict=True)
    print(f"A simulation: {seeds} agents of 7 model calls, each with 5 beliefs, that slip in 5% of runs")
    print(f"  bad belief weakened: {sum(found)}; true beliefs weakened: {sum(innocent)}")
    print(f"  model calls: median {statistics.median(calls):g}, from {min(calls)} to {max(calls)}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["blame"]:
        blame(int(sys.argv[2]) if sys.argv[2:] else 20)
    else:
        updates(int(sys.argv[1]) if sys.argv[1:] else 100_000)
