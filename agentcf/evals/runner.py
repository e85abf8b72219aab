"""Run arms over items. Replies are kept in a trace, so a run that was stopped resumes, and regrading is free."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial

from agentcf.batch import run_batch
from agentcf.errors import QueryError
from agentcf.evals.arms import Arm
from agentcf.evals.items import Item, Response, grade
from agentcf.evals.results import Outcome
from agentcf.events import Trace
from agentcf.llm.budget import TokenBudget
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.errors import OverBudget, Refused, Truncated
from agentcf.llm.exchange import Provider


def run_arms(
    items: Sequence[Item], arms: Mapping[str, Arm], provider: Provider, trace: Trace, budget: int, executor: Executor
) -> list[Outcome]:
    """`budget` is in tokens, for each question."""
    replies = recorded_replies(trace.path)

    def attempt(name: str, item: Item) -> Outcome:
        client = LLM(provider, TokenBudget(budget), trace, replies)
        start = time.perf_counter()
        try:
            response = arms[name](client, item.question)
        except (Refused, Truncated, OverBudget, QueryError) as error:
            response = Response(status="abstained", reason=str(error))
        own_time = time.perf_counter() - start - client.waited
        return Outcome(
            id=item.id,
            arm=name,
            grade=grade(item, response),
            # A remembered reply counts for as long as it first took.
            seconds=round(own_time + sum(reply.seconds for reply in client.received), 2),
            tokens=sum(reply.tokens for reply in client.received),
            response=response,
        )

    return [outcome for name in arms for outcome in run_batch(partial(attempt, name), items, executor, name)]
