"""Read the corpus's held-out examples with the adapter, and show what each limit on surprisal would let through.

    python -m reader.calibrate [--limit N]

Replies are kept in a trace, so a stopped run resumes. The limit that it suggests goes in `compiler/embedded.py`.
"""

import argparse
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from agentcf.compiler import embedded
from agentcf.compiler.context import Interpretation
from agentcf.compiler.draft import Draft, parts_of
from agentcf.compiler.repair_loop import Unsure, compile_text
from agentcf.compiler.transcript import read_reply
from agentcf.events import Trace, digest
from agentcf.language import Answer
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.embedded import Server
from agentcf.llm.exchange import Completion, Reply, Request
from agentcf.llm.settings import read_settings
from agentcf.llm.weights import ADAPTER, MODEL, default_weights
from reader.check import answers_to, outcome
from reader.corpus import Example, examples

MOST_WRONG = 0.05
"""Of all questions, the share that may get a wrong answer."""
LIMITS = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, math.inf)
SLOTS = 6


@dataclass
class Together:
    """The embedded model, reading several examples at once, which takes half the time."""

    server: Server
    name: str = f"embedded:{MODEL}"
    completes: bool = True

    def send(self, request: Request) -> Reply:
        assert isinstance(request, Completion)
        return self.server.complete(request)

    async def send_async(self, request: Request) -> Reply:
        return self.send(request)


@dataclass(frozen=True)
class Graded:
    right: bool
    surprisal: float | None
    """None if it gave no answer at any limit."""


def graded(client: LLM, example: Example) -> Graded:
    label = outcome(example, example.reply)
    found: list[Draft | list[Answer]] = []

    def accept(draft: Draft, read: Interpretation | None) -> None:
        found.append(answers_to(read, example.context) if read else draft)

    try:
        client.run(compile_text("\n\n".join(example.sentences), example.context, True, accept))
    except Unsure as why:
        if not isinstance(why.__cause__, embedded.Improbable):
            return Graded(bool(read_reply(example.reply).cannot_answer), None)
        right = _same(found[-1], label)
        settled = isinstance(found[-1], Draft) or all(each.status in ("identified", "bounded") for each in found[-1])
        return Graded(right, why.__cause__.surprisal if right or settled else None)
    raise AssertionError("With a limit below zero, every reading is too improbable.")


def _same(found: Draft | list[Answer], label: Draft | list[Answer]) -> bool:
    if isinstance(found, Draft) or isinstance(label, Draft):
        return isinstance(found, Draft) and isinstance(label, Draft) and _gist(found) == _gist(label)
    return len(found) == len(label) and all(map(_same_answer, found, label))


def _gist(draft: Draft) -> object:
    return draft.about, {each for part in parts_of(draft) for each in part.text.split(", ")}


def _same_answer(found: Answer, label: Answer) -> bool:
    if label.verdict in ("yes", "no") and found.verdict in ("yes", "no"):
        return found.verdict == label.verdict
    ends = [(each.value,) if each.value is not None else each.bounds or () for each in (found, label)]
    results = [each.result and (each.result.kind, getattr(each.result, "possible", None)) for each in (found, label)]
    close = all(math.isclose(*pair, rel_tol=1e-3, abs_tol=1e-3) for pair in zip(*ends, strict=False))
    return found.status == label.status and close and (bool(ends[1]) or results[0] == results[1])


def main(limit: int | None, trace: Path) -> None:
    embedded.MOST_SURPRISAL = -1
    held_out = sorted((each for each in examples() if each.held_out), key=lambda each: digest(each.prompt))[:limit]
    provider = Together(Server(default_weights(read_settings().cache), ADAPTER, 3600, SLOTS))
    replies, log = recorded_replies(trace) if trace.exists() else {}, Trace(trace)
    with ThreadPoolExecutor(SLOTS) as pool:
        grades = list(pool.map(lambda each: graded(LLM(provider, None, log, replies), each), held_out))
    print(f"{len(grades)} held-out examples\nlimit  right  wrong  abstained")
    suggested = 0.0
    for most in LIMITS:
        answered = [each.right for each in grades if each.surprisal is not None and each.surprisal <= most]
        right = sum(answered) + sum(each.right for each in grades if each.surprisal is None)
        wrong = len(answered) - sum(answered)
        suggested = most if wrong <= MOST_WRONG * len(grades) else suggested
        print(f"{most:5}  {right:5}  {wrong:5}  {len(grades) - right - wrong:9}")
    print(f"The highest limit with at most {MOST_WRONG:.0%} wrong is {suggested}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, help="Read only this many.")
    parser.add_argument("--trace", type=Path, default=Path("build/calibration.jsonl"))
    main(**vars(parser.parse_args()))
