"""Many resumable runs on an Executor: threads by default, or a Dask cluster."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from pydantic_core import PydanticSerializationError, to_jsonable_python
from tqdm import tqdm

from agentcf.errors import AgentCFError
from agentcf.events import digest

Job = TypeVar("Job")
Result = TypeVar("Result")

THREADS = 4
IN_FLIGHT = 2000
"""The most jobs that an executor holds at once."""
CONNECT_SECONDS = 10
WORKER_SECONDS = 60
_CANCELLED = "The executor cancelled a job: it was shut down, or its scheduler was lost. Start it, and run again."


def run_batch(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    executor: Executor | None = None,
    label: str = "",
    *,
    done: MutableMapping[str, Any] | None = None,
    key: Callable[[Job], str] | None = None,
) -> list[Result]:
    """The results in the jobs' order, with progress on standard error. An error cancels the jobs not yet begun.

    Each result goes into `done` as it arrives, and a job found there is not run again. Jobs are known by `key`,
    or else by their content as JSON.

    By default it runs on four threads. A result that goes into `done` must be JSON, and equal jobs count as separate
    samples.
    """
    jobs = list(jobs)
    keys = [] if done is None else _keys(jobs, key)
    results: dict[int, Result] = {at: done[name] for at, name in enumerate(keys) if done and name in done}
    waiting = [(at, job) for at, job in enumerate(jobs) if at not in results]
    with ExitStack() as stack:
        executor = executor or stack.enter_context(open_executor())
        progress = stack.enter_context(
            tqdm(total=len(jobs), initial=len(results), desc=label, leave=False, disable=None)
        )

        def keep(at: int, result: Result) -> None:
            if done is not None:
                done[keys[at]] = result
            results[at] = result
            progress.update()

        _drive(work, iter(waiting), executor, keep)
    return [results[at] for at in range(len(jobs))]


def _drive(
    work: Callable[[Job], Result],
    waiting: Iterator[tuple[int, Job]],
    executor: Executor,
    keep: Callable[[int, Result], None],
) -> None:
    flying: dict[Future[Result], int] = {}
    landed: SimpleQueue[Future[Result]] = SimpleQueue()
    failure: BaseException | None = None
    try:
        while True:
            for at, job in itertools.islice(waiting, 0 if failure else IN_FLIGHT - len(flying)):
                future = executor.submit(work, job)
                flying[future] = at
                future.add_done_callback(landed.put)
            if not flying:
                break
            future = landed.get()
            at = flying.pop(future)
            error = AgentCFError(_CANCELLED) if future.cancelled() else future.exception()
            if error is None:
                keep(at, future.result())
            elif not failure:
                # The jobs under way are already paid for, so their results are still awaited and kept.
                failure = error
                for other in reversed(flying):
                    other.cancel()
    finally:
        for other in reversed(flying):
            other.cancel()
    if failure:
        raise failure


def _keys(jobs: Sequence[Job], key: Callable[[Job], str] | None) -> list[str]:
    """Equal jobs are told apart by their occurrence, so that k samples of one job stay k samples."""
    seen: Counter[str] = Counter()
    keys = []
    for job in jobs:
        name = str(key(job)) if key else fingerprint(job)
        if name is None:
            raise AgentCFError(f"A {type(job).__name__} has no JSON form to know its job by on resuming. Give `key`.")
        keys.append(f"{name}#{seen[name]}")
        seen[name] += 1
    return keys


def fingerprint(value: object) -> str | None:
    """A digest of a value's JSON form, or None if it has none. Arrays count as lists."""
    try:
        return digest(to_jsonable_python(value, bytes_mode="base64", fallback=lambda each: each.tolist()))
    except (PydanticSerializationError, AttributeError, TypeError, ValueError):
        return None


@contextmanager
def open_executor(scheduler: str | None = None, workers: int | None = None) -> Iterator[Executor]:
    """The Dask cluster whose scheduler has this address, or else `workers` threads."""
    if scheduler is None:
        with ThreadPoolExecutor(workers or THREADS) as threads:
            yield threads
        return
    with _connect(scheduler) as client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise AgentCFError(f"The scheduler {scheduler} has no worker. Run `dask worker {scheduler}`.") from None
        # Dask would otherwise run equal jobs once, and samples of a stochastic job would all be the same.
        executor = client.get_executor(pure=False)
        try:
            yield executor
        finally:
            executor.shutdown(wait=False)


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise AgentCFError(
            "A scheduler needs the `dask` extra: run `pip install '.[dask]'` in agentcf's folder."
        ) from None
    try:
        if not scheduler.strip():
            raise ValueError("the address is empty")
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise AgentCFError(
            f"Cannot reach a Dask scheduler at `{scheduler}`: {str(error).rstrip('.')}. "
            "Start one with `dask scheduler`, and give its address as tcp://HOST:PORT."
        ) from None
