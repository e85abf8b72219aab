"""`--scheduler`: send a command's model calls to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Annotated

import typer

from agentcf.errors import AgentCFError

if TYPE_CHECKING:
    from agentcf.llm.exchange import Provider, Reply, Request

SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler, as tcp://HOST:PORT.")
]
CLUSTER_CALLS = 32
"""The most calls that wait on a cluster at once."""
_OPENING = Lock()


@dataclass(frozen=True)
class ClusterProvider:
    """Only requests and replies travel. The trace, retries and budget stay here, and keys stay on the workers."""

    name: str
    completes: bool
    executor: Executor

    def send(self, request: "Request") -> "Reply":
        try:
            return self.executor.submit(_send, self.name, request).result()
        except CancelledError:
            raise AgentCFError("The Dask scheduler was lost. Start it, and run the command again to resume.") from None

    async def send_async(self, request: "Request") -> "Reply":
        import asyncio

        return await asyncio.to_thread(self.send, request)


@contextmanager
def open_provider(llm: str | None, scheduler: str | None) -> Iterator["Provider"]:
    """The chosen provider, in this process or on a cluster's workers."""
    from agentcf.batch import open_executor
    from agentcf.llm.providers import choose_provider
    from agentcf.llm.settings import read_settings

    settings = read_settings()
    if scheduler is None:
        yield choose_provider(llm, settings)
        return
    with open_executor(scheduler) as executor:
        name, completes = executor.submit(_describe, llm or settings.llm).result()
        yield ClusterProvider(name, completes, executor)


def _describe(llm: str | None) -> tuple[str, bool]:
    provider = _provider(llm)
    return provider.name, provider.completes


def _send(llm: str, request: "Request") -> "Reply":
    # A worker's threads must share one provider, or each would load the embedded model.
    with _OPENING:
        provider = _provider(llm)
    return provider.send(request)


@cache
def _provider(llm: str | None) -> "Provider":
    from agentcf.llm.providers import choose_provider

    return choose_provider(llm)
