"""How commands print: results on standard output, and messages and progress on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from agentcf.quoting import printable

T = TypeVar("T")
PATIENCE = 1.0
"""Seconds before work counts as long."""


def render(result: T, as_json: bool, describe: Callable[[T], str]) -> str:
    """A result as words, or as JSON. The JSON is ASCII, so that it stays valid whatever the terminal's encoding."""
    from pydantic_core import to_json

    if as_json:
        return to_json(result, indent=2, ensure_ascii=True, inf_nan_mode="null").decode()
    return printable(describe(result))


def show(result: T, as_json: bool, describe: Callable[[T], str]) -> None:
    print(render(result, as_json, describe))


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def working(label: str) -> Iterator[None]:
    """For work that has no steps to count: after a second, a terminal shows what is going on and for how long."""
    from tqdm import tqdm

    done = threading.Event()
    # The cursor goes back to the line's start, so that a message from the work replaces the clock.
    with tqdm(desc=label, bar_format="{desc}: {elapsed}\r", delay=PATIENCE, leave=False, disable=None) as clock:

        def tick() -> None:
            while not done.wait(PATIENCE / 2):
                clock.update()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
