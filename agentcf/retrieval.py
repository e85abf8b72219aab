"""The texts nearest to a query."""

from collections.abc import Sequence


class Index:
    def __init__(self, texts: Sequence[str]) -> None:
        raise NotImplementedError

    def search(self, query: str, k: int) -> list[tuple[int, float]]:
        """At most `k` (position, score) pairs, best first. A text that shares no word with the query is left out."""
        raise NotImplementedError
