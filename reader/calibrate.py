"""Read the corpus's held-out examples with the adapter, and show what each limit on surprisal would let through.

    python -m reader.calibrate [--limit N]

Replies are kept in a trace, so a stopped run resumes. The limit that it suggests goes in `compiler/embedded.py`.
"""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from agentcf.compiler.embedded import EmbeddedReader
from agentcf.compiler.outcome import Outcome, outcome_of
from agentcf.compiler.repair_loop import Unsure, read_by
from agentcf.compiler.transcript import DECLINES, read_reply
from agentcf.events import Trace, digest
from agentcf.language.answer import Answer, Distribution
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.embedded import Server
from agentcf.llm.exchange import Completion, Reply, Request
from agentcf.llm.settings import read_settings
from agentcf.llm.weights import ADAPTER, MODEL, default_weights
from reader.corpus import Example, examples

MOST_WRONG = 0.05
"""Of all questions, the share that may get a wrong answer."""
LIMITS = (0.3, 0.5, 0.7, 0.9, 1.2, 1.6)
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


def graded(client: LLM, example: Example, limit: float) -> str:
    sentences, context, label = example.sentences, example.context, read_reply(example.reply)
    try:
        found = client.run(read_by(EmbeddedReader(sentences, context, limit), sentences, context))
    except Unsure as why:
        return "right" if label.cannot_answer and str(why) in DECLINES.values() else "abstained"
    if _nameless(found).agrees_with(_nameless(outcome_of(label, sentences, context))):
        return "right"
    is_unsettled = found.answers and all(each.status not in ("identified", "bounded") for each in found.answers)
    return "abstained" if is_unsettled else "wrong"


def _nameless(outcome: Outcome) -> Outcome:
    """The label has names of its own, so a list of causes or a ranking cannot be held against it."""

    def bare(answer: Answer) -> Answer:
        result = answer.result if isinstance(answer.result, Distribution) else None
        return answer.model_copy(update={"result": result, "others": tuple(map(bare, answer.others))})

    return replace(outcome, answer=outcome.answer and bare(outcome.answer))


def main(limit: int | None, trace: Path) -> None:
    held_out = sorted((each for each in examples() if each.held_out), key=lambda each: digest(each.prompt))[:limit]
    provider = Together(Server(default_weights(read_settings().cache), ADAPTER, 3600, SLOTS))
    replies, log = recorded_replies(trace) if trace.exists() else {}, Trace(trace)

    def grades(example: Example) -> list[str]:
        return [graded(LLM(provider, None, log, replies), example, each) for each in LIMITS]

    with ThreadPoolExecutor(SLOTS) as pool:
        counts = dict(zip(LIMITS, map(Counter, zip(*pool.map(grades, held_out), strict=True)), strict=True))
    print(f"{len(held_out)} held-out examples\nlimit  right  wrong  abstained")
    for most, count in counts.items():
        print(f"{most:5}  {count['right']:5}  {count['wrong']:5}  {count['abstained']:9}")
    safe = [most for most, count in counts.items() if count["wrong"] <= MOST_WRONG * len(held_out)]
    print(f"The highest limit with at most {MOST_WRONG:.0%} wrong is {max(safe, default=None)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, help="Read only this many.")
    parser.add_argument("--trace", type=Path, default=Path("build/calibration.jsonl"))
    main(**vars(parser.parse_args()))
