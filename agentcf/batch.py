"""Many runs on an Executor."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, as_completed
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_batch(work: Callable[[Job], Result], jobs: Sequence[Job], executor: Executor, label: str) -> list[Result]:
    """The results in the jobs' order, with progress on standard error. An error cancels the jobs not yet begun."""
    futures = [executor.submit(work, job) for job in jobs]
    try:
        for future in tqdm(as_completed(futures), total=len(futures), desc=label, leave=False, disable=None):
            future.result()
    finally:
        for future in futures:
            future.cancel()
    return [future.result() for future in futures]
