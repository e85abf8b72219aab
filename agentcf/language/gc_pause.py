"""Pauses Python's cycle collector while many small objects are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Syntax trees and plans hold no cycles, yet rescanning them as they grow takes a third of a large model's time."""
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
