"""How often the regression gate fails a harmless edit, and how often a harmful one. Both parts are simulations.

python benchmarks/gate.py procedure [TRIALS]       the statistics alone, on coin flips in memory
python benchmarks/gate.py whole [TRIALS [SEED]]    recorded episodes of a scripted agent on the real SDK, replayed
"""

import json
import random
import sys
import tempfile
from collections.abc import Callable, Generator
from statistics import fmean, median
from typing import Any

import httpx2
import openai

import agentcf
from agentcf.episodes.regression.sequential import Evidence, Pair, effect, weigh
from agentcf.stats import wilson_interval

EPISODES, BROKEN, SLIP = 100, 8, 0.05
GOOD = 1 - SLIP
Rates = list[tuple[float, float]]
"""For each episode, its chance to pass with the edit and without."""
CASES: dict[str, Callable[[random.Random], Rates]] = {
    "harmless": lambda _: [(GOOD, GOOD)] * EPISODES,
    "breaks 8": lambda _: [(0, GOOD)] * BROKEN + [(GOOD, GOOD)] * (EPISODES - BROKEN),
    "breaks 1": lambda _: [(0, GOOD)] + [(GOOD, GOOD)] * (EPISODES - 1),
    "breaks 8, fixes 20": lambda _: [(0, GOOD)] * BROKEN + [(GOOD, 0)] * 20 + [(GOOD, GOOD)] * (80 - BROKEN),
    "halves 8": lambda _: [(0.5, GOOD)] * BROKEN + [(GOOD, GOOD)] * (EPISODES - BROKEN),
    "all slip 15%, not 5%": lambda _: [(0.85, GOOD)] * EPISODES,
    "harmless, 25% slips": lambda _: [(0.75, 0.75)] * EPISODES,
    "harmless, any rates": lambda rng: [(rate := rng.random(), rate) for _ in range(EPISODES)],
    "harmless, 25% slips, chosen for passing": lambda _: [(0.75, 0.75)] * EPISODES,
}


def share(count: int, trials: int) -> str:
    low, high = wilson_interval(count, trials)
    return f"{count} of {trials} ({count / trials:.1%}, 95% interval {low:.1%} to {high:.1%})"


def procedure(trials: int) -> None:
    for name, rates_of in CASES.items():
        rng, failed, covered, runs, named, wrong = random.Random(0), 0, 0, [], [], 0
        count = trials if name in ("harmless", "breaks 8") else trials // 4
        for _ in range(count):
            rates = rates_of(rng)
            episodes = [coins(rng, new, old, "chosen" in name) for new, old in rates]
            worse = weigh(episodes)
            failed += worse or any(each.verdict in ("broken", "untested") for each in episodes)
            broken = [new < old for each, (new, old) in zip(episodes, rates, strict=True) if each.verdict == "broken"]
            named.append(sum(broken))
            wrong += not all(broken)
            runs.append(2 * fmean(len(each.pairs) for each in episodes))
            interval = effect(episodes).interval
            covered += bool(interval and interval.low <= fmean(new - old for new, old in rates) <= interval.high)
        print(
            f"{name}: fails {share(failed, count)}; rightly called broken {fmean(named):.2f} a trial, an innocent run "
            f"in {wrong}; interval covers {covered / count:.1%}; reruns an episode {median(runs):.1f}"
        )


def coins(rng: random.Random, new: float, old: float, chosen: bool) -> Evidence:
    def draw() -> Generator[Pair, None, None]:
        while True:
            yield float(rng.random() < new), float(rng.random() < old)

    return Evidence(draw, float(chosen or rng.random() < old))


RULES = "You handle refunds.\nLook the order up, then refund what was paid.\nBe brief."
EDITS = {"harmless": "Be brief and polite.", "breaks 8": "Be brief. Refund half for a gift."}


def support(rng: random.Random, folder: str, writes: list[int]) -> Callable[[str], Any]:
    """Makes an agent from its rules. It asks a scripted model twice, which slips in 5% of the runs."""

    def model(request: httpx2.Request) -> httpx2.Response:
        rules, *turns = (each["content"] for each in json.loads(request.content)["messages"])
        if len(turns) == 1:
            said = turns[0].split()[-1]
        else:
            order = json.loads(turns[-1])
            said = str(order["paid"] // (2 if order["gift"] and "half" in rules else 1) + (rng.random() < SLIP))
        return httpx2.Response(200, json={"choices": [{"index": 0, "message": {"role": "assistant", "content": said}}]})

    client = agentcf.wrap(
        openai.OpenAI(api_key="none", http_client=httpx2.Client(transport=httpx2.MockTransport(model)))
    )

    @agentcf.tool(read_only=True)
    def find_order(order: int) -> dict[str, int]:
        return {"paid": 20 + order, "gift": order < BROKEN}

    @agentcf.tool(simulate=lambda amount: amount, ignore=["writes"])
    def refund(amount: int) -> int:
        writes.append(amount)
        return amount

    def agent_with(rules: str) -> Any:
        @agentcf.record(folder=folder, score=lambda run: run.outcome == 20 + run.inputs["order"])
        def agent(order: int) -> int:
            def ask(*turns: str) -> str:
                roles = ("system", "user", "assistant", "user")
                messages: Any = [{"role": x, "content": y} for x, y in zip(roles, (rules, *turns), strict=False)]
                return str(
                    client.chat.completions.create(model="scripted", messages=messages).choices[0].message.content
                )

            number = ask(complaint := f"Please refund order {order}")
            return refund(int(ask(complaint, number, json.dumps(find_order(int(number))))))

        return agent

    return agent_with


def whole(trials: int, seed: int) -> None:
    """Each trial records its own episodes. In every other one the edit is in the code, and in the rest a `Change`."""
    found: dict[str, list[Any]] = {name: [] for name in EDITS}
    for trial in range(seed, seed + trials):
        with tempfile.TemporaryDirectory() as folder:
            writes: list[int] = []
            agent_with = support(random.Random(trial), folder, writes)
            agent = agent_with(RULES)
            for order in range(EPISODES):
                agent(order)
            for name, line in EDITS.items():
                change, edited = agentcf.Change.prompt("Be brief.", line), agent_with(RULES.replace("Be brief.", line))
                check = agentcf.replay_all(folder, *((edited,) if trial % 2 else (agent, change)), threads=1)
                found[name].append(check)
                print(f"{trial} {name}: {check.headline} {check.totals}", file=sys.stderr)
            assert len(writes) == EPISODES, "A replay made a real refund."
    for name, checks in found.items():
        print(
            f"{name}: fails {share(sum(not each.passed for each in checks), trials)}; called broken "
            f"{fmean(len(each.broken) for each in checks):.2f} a trial; model calls "
            f"{median(each.model_calls for each in checks):.0f}, for {2 * EPISODES} recorded"
        )


if __name__ == "__main__":
    numbers = [int(each) for each in sys.argv[2:]]
    if sys.argv[1:2] == ["whole"]:
        whole(*numbers, *(20, 0)[len(numbers) :])
    else:
        procedure(*numbers or [2000])
