"""What replays cost: the latency of a server whose failures are examined, an episode's size, and a rerun's time.

python benchmarks/replay.py server [REQUESTS_A_SECOND [MODEL_MILLISECONDS]]
python benchmarks/replay.py size
python benchmarks/replay.py reruns
"""

import asyncio
import itertools
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import httpx2
import openai

import agentcf
from agentcf import Change

FAILURES, EVERY = 200, 3
PER_SECOND = int(sys.argv[2]) if sys.argv[2:] else 6
MODEL_SECONDS = int(sys.argv[3]) / 1000 if sys.argv[3:] else 0.25
REPLY = {"id": "c", "choices": [{"index": 0, "message": {"role": "assistant", "content": "refund"}}]}


async def served(folder: Path, examines: bool) -> list[float]:
    """A simulation: the real SDK over a transport that answers after a fixed time. Half the requests run on threads."""
    paid: Counter[int] = Counter()
    asked: list[int] = []

    def reply(request: httpx2.Request) -> httpx2.Response:
        asked.append(1)
        return httpx2.Response(200, json=REPLY)

    def slowly(request: httpx2.Request) -> httpx2.Response:
        time.sleep(MODEL_SECONDS)
        return reply(request)

    async def slowly_async(request: httpx2.Request) -> httpx2.Response:
        await asyncio.sleep(MODEL_SECONDS)
        return reply(request)

    transports = httpx2.MockTransport(slowly), httpx2.MockTransport(slowly_async)
    client = agentcf.wrap(openai.OpenAI(api_key="none", http_client=httpx2.Client(transport=transports[0])))
    other = agentcf.wrap(openai.AsyncOpenAI(api_key="none", http_client=httpx2.AsyncClient(transport=transports[1])))
    store = agentcf.Store(folder / "store.db")
    triggers = agentcf.Triggers(agentcf.Router(store), daily_budget=10**6)
    watch = triggers.watch(candidates=[Change.setting("limit", 500)], rerun=True) if examines else lambda each: each
    record = agentcf.record(folder=folder, store=store)

    @agentcf.tool(simulate=lambda number: True)
    def pay(number: int) -> bool:
        paid.update([number])
        return True

    @watch
    @record
    def on_a_thread(number: int, amount: int, limit: int = 100) -> bool:
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": str(number)}])
        return amount <= limit and pay(number)

    @watch
    @record
    async def on_the_loop(number: int, amount: int, limit: int = 100) -> bool:
        await other.chat.completions.create(model="m", messages=[{"role": "user", "content": str(number)}])
        return amount <= limit and await asyncio.to_thread(pay, number)

    async def request(number: int, amount: int, due: float) -> float:
        await (on_the_loop(number, amount) if number % 2 else asyncio.to_thread(on_a_thread, number, amount))
        return time.perf_counter() - due

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(16))
    for number in (-1, -2):
        await request(number, 20, 0)
    tasks, amounts, start = [], {-1: 20, -2: 20}, time.perf_counter()
    for number in itertools.count():
        if number >= FAILURES * EVERY + PER_SECOND and triggers.wait(0):
            break
        await asyncio.sleep((due := start + number / PER_SECOND) - time.perf_counter())
        amounts[number] = 300 if number < FAILURES * EVERY and number % EVERY == 0 else 20
        tasks.append(asyncio.create_task(request(number, amounts[number], due)))
    seconds = await asyncio.gather(*tasks)
    whole = paid == Counter(number for number, amount in amounts.items() if amount <= 100) and len(asked) == len(
        amounts
    )
    mended = sum(claim.estimate == 1 for claim in triggers.ledger.claims(trigger="failure"))
    print(
        f"{len(seconds)} requests, {mended} failures explained, every real call made once: {whole}, "
        f"median {1000 * median(seconds):.0f} ms, 99th percentile {1000 * quantiles(seconds, n=100)[-1]:.0f} ms"
    )
    return seconds


def server(folder: Path) -> None:
    plain, examined = (asyncio.run(served(folder / str(each), each)) for each in (False, True))
    print(f"the 99th percentile grows {quantiles(examined, n=100)[-1] / quantiles(plain, n=100)[-1]:.2f} times")


def size(folder: Path) -> None:
    def words(seed: str) -> str:
        return random.Random(seed).randbytes(500).hex()

    model = agentcf.tool(name="model", llm=True)(lambda messages: words(f"reply {len(messages)}"))

    @agentcf.record(folder=folder)
    def converse(turns: int) -> None:
        messages = []
        for turn in range(turns):
            messages.append({"role": "user", "content": words(str(turn))})
            messages.append({"role": "assistant", "content": model(messages)})

    for turns in (200, 2000):
        converse(turns)
        episode = agentcf.load_episode(path := agentcf.last_episode().path)
        last = len(episode._steps[-1].input["messages"])
        print(f"{turns} turns of 1 kB each way: {path.stat().st_size / 1e6:.2f} MB, read back with {last} messages")


def reruns(folder: Path) -> None:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    look = agentcf.tool(name="look")(lambda step: step)
    model = agentcf.tool(name="model", llm=True)(lambda model: True)
    run = agentcf.record(folder=folder)(lambda: [look(step) for step in range(5)] and model("small"))
    run()
    costs = []
    with ThreadPoolExecutor(1) as pool:
        for k in (2, 2, 502):
            before = used()
            agentcf.replay(agentcf.last_episode(), run, Change.model("large"), k=k, executor=pool)
            costs.append(1000 * (used() - before))
    print(
        f"CPU time: {costs[1]:.0f} ms for a replay of 7 runs, and {(costs[2] - costs[1]) / 1000:.1f} ms for each more"
    )


if __name__ == "__main__":
    for name in sys.argv[1:2] or ("server", "size", "reruns"):
        with tempfile.TemporaryDirectory() as temporary:
            {"server": server, "size": size, "reruns": reruns}[name](Path(temporary))
