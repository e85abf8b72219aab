"""The texts nearest to a query."""

import logging
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc"
_JOINED = r"\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[{_IDEOGRAPHS}]|(?P<joined>[[{_JOINED}]--\p{{P}}]+)"
    rf"|(?:[[\p{{L}}\p{{N}}]--[{_IDEOGRAPHS}{_JOINED}]][\p{{M}}--\p{{Variation_Selector}}]*)+",
    regex.VERSION1,
)
_JOINERS = dict.fromkeys(map(ord, "\u200c\u200d\u00ad"))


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
        return [word for word in _terms(text) if word not in self._ignored]


def _terms(text: str) -> Iterator[str]:
    """Words, where spaces mark them. A Chinese or Japanese character is one.

    Korean joins particles to its words, and Thai and its neighbours join the words, so these go by pairs of characters.
    """
    for word in _WORD.finditer(unicodedata.normalize("NFKC", text).casefold().translate(_JOINERS)):
        if word["joined"]:
            characters = regex.findall(r"\X", word[0])
            yield characters[0]  # A Korean noun may be one syllable.
            yield from map("".join, pairwise(characters))
        else:
            yield word[0]


def best(scores: NDArray[np.float32], k: int) -> list[tuple[int, float]]:
    """The `k` highest positive scores with their positions. Of equal scores the earliest comes first."""
    if k <= 0:
        return []
    positions = np.flatnonzero(scores > 0)
    if len(positions) > k:
        positions = positions[scores[positions] >= np.partition(scores[positions], -k)[-k]]
    return [(int(at), float(scores[at])) for at in positions[np.argsort(-scores[positions], kind="stable")[:k]]]
