"""Run arms over items. Replies are kept in a trace, so a run that was stopped resumes, and regrading is free."""

import time
from collections import UserDict
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

from agentcf.batch import run_batch
from agentcf.evals.arms import Arm
from agentcf.evals.items import Item, grade
from agentcf.evals.metrics import gold, scores
from agentcf.llm.client import LLM
from agentcf.llm.errors import BadKey, LLMError, NoChoice, Refused, Transient, Truncated
from agentcf.llm.exchange import Reply
from agentcf.llm.settings import read_settings
from agentcf.results import Attempt, Response

COMPILING_ARMS = ("tools", "agent")
MOST_REJECTED = 3
"""So many items rejected in a row put the fault with the language model, and not with the items."""


@dataclass(frozen=True)
class Job:
    arm: str
    item: Item
    answer: Arm
    style: str | None = None


class Runner:
    def __init__(self, client: LLM) -> None:
        self._client, self._settings = client, read_settings()
        self._has_replied = False
        self._rejected: set[str] = set()

    def run(self, jobs: Sequence[Job], executor: Executor, label: str) -> list[Attempt]:
        """The outcomes up to the first job that the budget cut short: those that finish after it are the cheap ones."""
        outcomes = run_batch(self._attempt, jobs, executor, label) if jobs else []
        return [each for each in outcomes[: [*outcomes, None].index(None)] if each]

    def _attempt(self, job: Job) -> Attempt | None:
        """An item that spends its own tokens has failed. One that meets the end of the run's was not finished."""
        item, budget, replies = (
            job.item,
            self._settings.budget(within=self._client.budget),
            _Watched(self._client.replies),
        )
        client = replace(self._client, budget=budget, replies=replies)
        start = time.perf_counter()
        try:
            response = job.answer(client, item)
            if client.waited:
                self._rejected.clear()
        except Exception as error:
            if self._ends_the_run(error, item):
                raise
            response = Response(status="abstained", reason=f"{type(error).__name__}: {error}", failed=True)
        own_time = time.perf_counter() - start - client.waited
        self._has_replied |= bool(client.received)
        if budget.cut_short:
            return None
        model_right, path_overlap = gold.compare(item, response) if job.arm in COMPILING_ARMS else (None, None)
        return Attempt(
            id=item.id,
            arm=job.arm,
            grade=grade(item, response),
            # A remembered reply counts for as long as it first took.
            seconds=round(own_time + sum(reply.seconds for reply in client.received), 2),
            tokens=sum(reply.tokens for reply in client.received),
            response=response,
            question=item.question,
            truth=item.truth,
            problem=item.problem,
            rung=item.rung,
            style=job.style,
            calls=len(client.received),
            exchanges=tuple(replies.asked),
            published_grade=grade(item.model_copy(update=dict(item.published)), response) if item.published else None,
            model_right=model_right,
            path_overlap=path_overlap,
            payoff=scores.payoff(item, response),
        )

    def _ends_the_run(self, error: Exception, item: Item) -> bool:
        """A model that cannot be reached says nothing about an item, and scoring it as a failure would mislead."""
        if not isinstance(error, LLMError) or isinstance(error, Refused | Truncated | NoChoice):
            return False
        self._rejected.add(item.id)
        return isinstance(error, BadKey | Transient) or not self._has_replied or len(self._rejected) >= MOST_REJECTED


class _Watched(UserDict[str, Reply]):
    """The run's replies, noting which of them one item asks for."""

    def __init__(self, replies: Any) -> None:
        self.data = replies
        self.asked: dict[str, None] = {}

    def get(self, key: str, default: Any = None) -> Any:
        self.asked[key] = None
        return self.data.get(key, default)
