"""A provider with retries, a budget, a trace and remembered replies around it."""

import asyncio
import time
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import tenacity
from pydantic import ValidationError

from agentcf.budget import Budget
from agentcf.events import Trace, digest, read_events
from agentcf.llm.errors import LLMError, Refused, TimedOut, Transient, Truncated
from agentcf.llm.exchange import Chat, Completion, Dialogue, Provider, Reply, Request
from agentcf.llm.weights import MODEL

T = TypeVar("T")

TRIES = 4
LONGEST_WAIT = 60.0
BACKOFF = tenacity.wait_random_exponential(multiplier=1, max=LONGEST_WAIT)


@dataclass
class LLM:
    provider: Provider
    budget: Budget | None = None
    trace: Trace | None = None
    replies: MutableMapping[str, Reply] | None = None
    """Replies by request key. A request found here is not sent, and new replies are added."""
    received: list[Reply] = field(default_factory=list, init=False)
    """Every reply so far, remembered ones included."""
    waited: float = field(default=0.0, init=False)
    """Seconds spent on the provider, loading included."""

    @property
    def is_tuned(self) -> bool:
        """Whether it is the model that the reader's adapter fits."""
        return self.provider.name == f"embedded:{MODEL}"

    def send(self, request: Request) -> Reply:
        reply = self._remembered(request)
        if reply is None:
            for attempt in tenacity.Retrying(**_RETRY_POLICY):
                with attempt, self._exchange(request) as replies:
                    replies.append(self.provider.send(request))
            reply = replies[0]
        return self._accept(request, reply)

    async def send_async(self, request: Request) -> Reply:
        reply = self._remembered(request)
        if reply is None:
            async for attempt in tenacity.AsyncRetrying(**_RETRY_POLICY):
                with attempt, self._exchange(request) as replies:
                    replies.append(await self.provider.send_async(request))
            reply = replies[0]
        return self._accept(request, reply)

    def run(self, dialogue: Dialogue[T]) -> T:
        step = _advance(dialogue, None)
        while isinstance(step, Chat | Completion):
            step = _advance(dialogue, self.send(step))
        return step[0]

    async def run_async(self, dialogue: Dialogue[T]) -> T:
        # Between requests a dialogue runs the engine, which must not hold up the event loop.
        step = await asyncio.to_thread(_advance, dialogue, None)
        while isinstance(step, Chat | Completion):
            step = await asyncio.to_thread(_advance, dialogue, await self.send_async(step))
        return step[0]

    def _key(self, request: Request) -> str:
        return digest([self.provider.name, request.content()])

    def _remembered(self, request: Request) -> Reply | None:
        return None if self.replies is None else self.replies.get(self._key(request))

    @contextmanager
    def _exchange(self, request: Request) -> Iterator[list[Reply]]:
        """Account for one try, whose reply the caller puts in the list."""
        reserved = request.most_tokens()
        if self.budget:
            self.budget.reserve(reserved)
        replies: list[Reply] = []
        used = 0
        start = time.perf_counter()
        try:
            yield replies
        except LLMError as error:
            # The provider may bill for a reply that came too late to be read.
            used = reserved if isinstance(error, TimedOut) else 0
            self._record(request, error=f"{type(error).__name__}: {error}", seconds=time.perf_counter() - start)
            raise
        else:
            used = replies[0].tokens
            output = replies[0].model_dump(mode="json", exclude={"seconds"}, exclude_none=True)
            self._record(request, output=output, seconds=replies[0].seconds)
            if self.replies is not None:
                self.replies[self._key(request)] = replies[0]
        finally:
            self.waited += time.perf_counter() - start
            if self.budget:
                self.budget.settle(reserved, used)

    def _record(self, request: Request, **outcome: Any) -> None:
        if self.trace is None:
            return
        self.trace.record("llm", self.provider.name, key=self._key(request), input=request.content(), **outcome)

    def _accept(self, request: Request, reply: Reply) -> Reply:
        self.received.append(reply)
        if reply.stop == "refusal":
            raise Refused(f"{self.provider.name} declined to reply. {reply.text}".strip())
        # Cut-off free text is still worth having, and `stop` marks it. Cut-off JSON is not.
        if reply.stop == "length" and isinstance(request, Chat) and request.shape:
            raise Truncated(
                f"The reply of {self.provider.name} was cut off after {reply.output_tokens:,} tokens. "
                "Shorten the question, or use a model with a longer context."
            )
        return reply


def recorded_replies(trace: Path) -> dict[str, Reply]:
    """The replies in a trace, by request key. Any trace can serve as a cache."""
    replies = {}
    for event in read_events(trace):
        if event.kind == "llm" and event.key and isinstance(event.output, dict):
            with suppress(ValidationError):  # What is not a whole reply is simply asked for again.
                replies[event.key] = Reply.model_validate(event.output | {"seconds": event.seconds})
    return replies


def _advance(dialogue: Dialogue[T], reply: Reply | None) -> Request | tuple[T]:
    """The dialogue's next request, or its result in a tuple: StopIteration cannot cross into a future."""
    try:
        return next(dialogue) if reply is None else dialogue.send(reply)
    except StopIteration as finished:
        return (finished.value,)


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, Transient) and (error.retry_after or 0) <= LONGEST_WAIT


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, Transient) and error.retry_after is not None:
        return error.retry_after
    return BACKOFF(state)


_RETRY_POLICY: dict[str, Any] = {
    "retry": tenacity.retry_if_exception(_worth_retrying),
    "stop": tenacity.stop_after_attempt(TRIES),
    "wait": _wait,
    "reraise": True,
}
