"""The texts nearest to a query."""

import logging
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")


class Index:
    """BM25 over the words of some texts, whatever their letter case. The commonest English words are ignored."""

    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        # On import it turns its own debugging on, which would then reach the user's log.
        logging.getLogger("bm25s").setLevel(logging.NOTSET)
        self._ignored = frozenset(bm25s.stopwords.STOPWORDS_EN)
        self._vocabulary: dict[str, int] = {}
        documents = [
            [self._vocabulary.setdefault(word, len(self._vocabulary)) for word in self._words(text)] for text in texts
        ]
        self._bm25 = bm25s.BM25()
        if self._vocabulary:
            self._bm25.index((documents, self._vocabulary), create_empty_token=False, show_progress=False)

    def search(self, query: str, k: int) -> list[tuple[int, float]]:
        """At most `k` (position, score) pairs, best first. A text that shares no word with the query is left out."""
        known = [self._vocabulary[word] for word in self._words(query) if word in self._vocabulary]
        return best(self._bm25.get_scores_from_ids(known), k) if known else []

    def _words(self, text: str) -> list[str]:
        words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
        return [word for word in words if word not in self._ignored]


def best(scores: NDArray[np.float32], k: int) -> list[tuple[int, float]]:
    """The `k` highest positive scores with their positions. Of equal scores the earliest comes first."""
    if k <= 0:
        return []
    positions = np.flatnonzero(scores > 0)
    if len(positions) > k:
        positions = positions[scores[positions] >= np.partition(scores[positions], -k)[-k]]
    return [(int(at), float(scores[at])) for at in positions[np.argsort(-scores[positions], kind="stable")[:k]]]
