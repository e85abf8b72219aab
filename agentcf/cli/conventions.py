"""What every command shares: the `--json` flag, how an answer and progress are shown, and where its trace goes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from agentcf.language.answer import Answer
from agentcf.report.terminal import describe

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value instead of text.")]
PATIENCE = 1.0
"""Seconds before work counts as long."""


def written(answer: Answer, as_json: bool, query: str | None = None) -> str:
    """It can take as long as the answer did, since an answer's working is found when first read."""
    return answer.model_dump_json(indent=2) if as_json else describe(answer, query)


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


def todays_trace(prefix: str = "") -> Path:
    from agentcf.llm.settings import read_settings

    return read_settings().home / "traces" / f"{prefix}{date.today()}.jsonl"
