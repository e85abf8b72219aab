"""How sure the embedded reader was of a reply, counting only the choices that could have changed its answer."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from agentcf.compiler.grammar import KEYWORDS
from agentcf.llm.exchange import Reply

RULED_OUT = 0.25
"""What is left of a choice's probability if its reading fails the checks. The reader may still be lost there."""
_WORD = re.compile(r"[^\W\d]\w*")
_OPEN_WORD = re.compile(r"[^\W\d]\w*\Z")
_QUOTED = re.compile(r'"[^"\n]*"')
_COPIED = re.compile(r'(?<= in ")[^"\n]*"$|(?<=\[)[^\[\]\n]+(?=: )', re.MULTILINE)
"""A unit, and the words of a conversion."""
_NEW_NAME, _DETOUR = "<a new name>", "<more of a citation or of a new name>"


class Token(NamedTuple):
    text: str
    """Empty for the one that ends a reply."""
    probability: float = 1.0
    others: tuple[tuple[str, float], ...] = ()


class Fork(NamedTuple):
    """A token that the reader might have written in the place of another."""

    at: int
    text: str
    probability: float
    """With that of the tokens which would come to the same."""


class Choice(NamedTuple):
    taken: float
    """The probability of the token that was written, with that of those which would come to the same."""
    forks: tuple[Fork, ...]
    unlisted: float


Findings = Mapping[Fork, bool | None]
"""Whether a fork leads to the same answer. None if its reading fails the checks."""


def tokens_of(reply: Reply) -> list[Token]:
    odds = [each for each in reply.odds or () if each.length]
    starts = [*accumulate((each.length for each in odds[:-1]), initial=0), len(reply.text)]
    texts = (reply.text[start:end] for start, end in pairwise(starts))
    tokens = [Token(text, *each[1:]) for text, each in zip(texts, odds, strict=False) if text]
    ending = next((each[1:] for each in (reply.odds or ())[-1:] if not each.length), ())
    return [*tokens, Token("", *ending)] if reply.stop == "end" else tokens


def surprisal(choices: Sequence[Choice], findings: Findings) -> float:
    """Minus the log-probability of the answer, for independent choices. A fork not followed counts against it."""
    total = 0.0
    for choice in choices:
        found = [(findings.get(fork, False), fork.probability) for fork in choice.forks]
        same = choice.taken + sum(chance for agrees, chance in found if agrees)
        other = sum(chance * (RULED_OUT if agrees is None else 1) for agrees, chance in found if not agrees)
        total += math.log1p((other + choice.unlisted) / max(same, 1e-9))
    return total


def choices_in(tokens: Sequence[Token], background: str) -> Iterator[Choice]:
    """One for each token. `background` holds the names that the reader was given."""
    text = "".join(token.text for token in tokens)
    copied = {place for found in _COPIED.finditer(text) for place in range(*found.span())}
    ends = accumulate(len(token.text) for token in tokens)
    for at, (token, end) in enumerate(zip(tokens, ends, strict=True)):
        before = text[: end - len(token.text)]
        names = {*_WORD.findall(f"{background} {_QUOTED.sub('', _OPEN_WORD.sub('', before))}")}
        # A new name may start like an old one, which only its end shows.
        rest_of_word = re.match(r"\w*", text[end:])
        taken = _kind(before, token.text + (rest_of_word[0] if rest_of_word else ""), names)
        taken = taken if taken == _NEW_NAME else _kind(before, token.text, names)
        if taken == _DETOUR or (token.text and end - 1 in copied):
            yield Choice(1.0, (), 0.0)
            continue
        kinds: dict[str, dict[str, float]] = {}
        for other, chance in token.others:
            kinds.setdefault(_kind(before, other, names), {})[other] = chance
        kinds.pop(_DETOUR, None)
        same = token.probability + sum(kinds.pop(taken, {}).values())
        forks = tuple(Fork(at, max(each, key=each.__getitem__), sum(each.values())) for each in kinds.values())
        unlisted = max(0.0, 1 - token.probability - sum(chance for _, chance in token.others))
        # Where a name is coined, the long tail is other names.
        yield Choice(same + unlisted, forks, 0.0) if taken == _NEW_NAME else Choice(same, forks, unlisted)


def _kind(before: str, token: str, names: set[str]) -> str:
    """Tokens of one kind come to the same."""
    line = before.rpartition("\n")[2]
    if re.fullmatch(r"[\d,]+", line + token) and token:
        return _DETOUR if line else "<a citation>"
    if token.strip() in ("->", "=>"):
        return "<an arrow>"
    if not re.fullmatch(r" ?\w+", token) or not line or line.count('"') % 2:
        return token
    start = found[0] if (found := _OPEN_WORD.search(line)) and not token.startswith(" ") else ""
    if start and _is_new(start, names) and not any(each.startswith(start + token) for each in KEYWORDS):
        return _DETOUR
    word = start + token.strip()
    return _NEW_NAME if _WORD.fullmatch(word) and _is_new(word, names) else token


def _is_new(start: str, names: set[str]) -> bool:
    """A letter or two are more often a new name's start than a keyword's."""
    is_keyword = any(each == start or (len(start) > 2 and each.startswith(start)) for each in KEYWORDS)
    return not is_keyword and not any(each.startswith(start) for each in names)
