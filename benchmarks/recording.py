"""What recording adds to a call, and how often a postmortem names the faults that were planted.

python benchmarks/recording.py
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx2
import openai

import agentcf

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.planted_faults import generate

CALLS, ROUNDS = 200, 9
TEXT = "The parcel left the depot on Monday and has not been seen since. " * 8
REPLY = {"id": "c", "choices": [{"index": 0, "message": {"role": "assistant", "content": TEXT}}]}


def added(plain: Callable[[], object], recorded: Callable[[], object], calls: int = CALLS) -> float:
    """Milliseconds of CPU time a call: the median over rounds of the recorded time less the plain time."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return median(seconds(recorded) - seconds(plain) for _ in range(ROUNDS)) / calls * 1000


def client() -> openai.OpenAI:
    """The real SDK over a transport that answers at once."""
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=REPLY))
    return openai.OpenAI(api_key="unused", http_client=httpx2.Client(transport=transport))


def search(query: str, limit: int) -> list[dict[str, object]]:
    return [{"id": number, "text": TEXT[:200]} for number in range(limit)]


def overheads(folder: str) -> dict[str, float]:
    record, tool = agentcf.record(folder=folder), agentcf.tool(search)
    found = {
        "tool call, 1 kB result": added(
            lambda: [search(str(n), 5) for n in range(CALLS)],
            record(lambda: [tool(str(n), 5) for n in range(CALLS)] and None),
        )
    }
    for count in (2, 20, 100):
        messages = [{"role": "user", "content": TEXT}] * count

        def chat(sdk: openai.OpenAI, body: object = messages) -> Callable[[], None]:
            def work() -> None:
                for _ in range(CALLS // 4):
                    # Through extra_body, or the noise of the SDK's own checks would drown the difference.
                    sdk.chat.completions.create(model="m", messages=[], extra_body={"messages": body})

            return work

        label = f"model call, {count} messages, {len(json.dumps(messages)) / 1000:.0f} kB"
        found[label] = added(chat(client()), record(chat(agentcf.wrap(client()))), CALLS // 4)
    empty = record(lambda: None)
    found["opening and closing an episode"] = added(lambda: None, lambda: [empty() for _ in range(CALLS)])
    return found


def main() -> None:
    # One thread keeps the erratic judge's seeded draws in order.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        for label, milliseconds in overheads(folder).items():
            print(f"{label}: {milliseconds:.2f} ms")
        for noisy in (False, True):
            named, runs = 0, []
            for seed in range(100):
                pipeline, episode, candidates, planted = generate(seed, folder, noisy)
                found = agentcf.postmortem(
                    episode, pipeline, candidates, max_runs=3000 if noisy else 500, executor=pool
                )
                named += set(map(str, found.best)) == planted
                runs.append(found.runs)
            kind = "with an erratic judge" if noisy else "deterministic"
            print(f"postmortem, {kind}: {named} of 100 planted sets named, in a median of {median(runs):.0f} runs")


if __name__ == "__main__":
    main()
