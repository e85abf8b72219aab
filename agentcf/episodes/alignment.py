"""Compare runs by what the agent did: its tool calls and their arguments. Rewording is no difference."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal

from agentcf.episodes.transcripts import Action

Key = tuple[str, str]
Pair = tuple[Action | None, Action | None]

_CODE = re.compile(r"[=|{}<>*`\\]|&&|\s--?\w|\w\(|\bselect\b.*\bfrom\b", re.IGNORECASE | re.DOTALL)
_WORD = re.compile(r"[(\"']?[^\W\d_]+(?:['\u2019-][^\W\d_]+)*[.,;:!?)\"']*")
_SENTENCE_END = re.compile(r"[^\W\d_)]{2}[.!?](?:\s+[^\W\d_]|\s*$)")


@dataclass(frozen=True)
class Parting:
    """The action at which a run leaves those that it is compared with."""

    kind: Literal["different", "extra", "missing", "reordered"]
    action: Action | None
    """What the run did. None if it is `missing`."""
    instead: Action | None
    """What the others did. None if it is `extra`."""

    @property
    def name(self) -> str:
        action = self.action or self.instead
        assert action
        return action.name

    def arguments(self) -> dict[str, tuple[Any, Any]]:
        """Those in which a `different` call differs: the others' value, and then this run's."""
        if not (self.kind == "different" and self.action and self.instead):
            return {}
        theirs, own = (x.arguments if isinstance(x.arguments, dict) else {"input": x.arguments} for x in self._both())
        pairs = {name: (theirs.get(name), own.get(name)) for name in theirs | own}
        return {name: pair for name, pair in pairs.items() if gist_of(pair[0]) != gist_of(pair[1])}

    def _both(self) -> list[Action]:
        return [each for each in (self.instead, self.action) if each]


def key_of(action: Action) -> Key:
    """Equal for calls that differ only in wording."""
    return action.name, json.dumps(gist_of(action.arguments), sort_keys=True, default=str)


def gist_of(value: Any) -> Any:
    """Without prose, null fields, spare spaces, or the difference between 98 and 98.0."""
    if isinstance(value, dict):
        return {name: gist_of(each) for name, each in value.items() if each is not None}
    if isinstance(value, list):
        return [gist_of(each) for each in value]
    if isinstance(value, str):
        return "…" if is_prose(value) else " ".join(unicodedata.normalize("NFC", value).split())
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_prose(text: str) -> bool:
    """By its shape alone: mostly words in lower case. Names, addresses, queries and commands are not."""
    text = text[:2000]
    if sum(each.isalpha() and each.lower() == each.upper() for each in text[:200]) >= 20:
        return True  # A script with no case, which may have no spaces either.
    tokens = text.split()
    words = sum(bool(_WORD.fullmatch(each)) and each == each.lower() for each in tokens)
    if _CODE.search(text):
        return words >= 8 and tokens[0].istitle() and _ends(text)
    return words >= 4 and words >= 0.4 * len(tokens) and (len(tokens) >= 8 or _ends(text) or text[:1].isupper())


def _ends(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def aligned(first: Sequence[Action], second: Sequence[Action]) -> list[Pair]:
    """The actions side by side. Equal ones are paired first, and then those of one tool."""
    rows: list[Pair] = []
    for _, a, b, c, d in _matched(list(map(key_of, first)), list(map(key_of, second))):
        left, right = first[a:b], second[c:d]
        for kind, e, f, g, h in _matched([x.name for x in left], [x.name for x in right]):
            apart = [*zip_longest(left[e:f], ()), *zip_longest((), right[g:h])]
            rows += zip(left[e:f], right[g:h], strict=True) if kind == "equal" else apart
    return rows


def _matched(first: Sequence[Any], second: Sequence[Any]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, first, second, autojunk=len(second) > 2000).get_opcodes()


def parting(
    others: Sequence[Sequence[Action]], run: Sequence[Action], varying: Collection[str] | None = None
) -> Parting | None:
    """The first action that none of the others takes, or that all of them take and the run does not.

    Given `varying`, its tools and calls that returned an error count only if nothing else differs. Order counts last.
    """
    keys = Counter(map(key_of, run))
    nearest = min(others, key=lambda other: _distance(Counter(map(key_of, other)), keys))

    def worked(actions: Sequence[Action]) -> list[Action]:
        return [each for each in actions if not each.error]

    def steady(actions: Sequence[Action]) -> list[Action]:
        return [each for each in worked(actions) if each.name not in (varying or ())]

    for group in (others, [nearest]):
        for kept in (steady, worked, list) if varying is not None else (list,):
            if found := next(_partings([kept(each) for each in group], kept(nearest), kept(run)), None):
                failed = [each for each in run if each.error and each.name == found.name]
                if found.kind == "missing" and found.instead and failed and key_of(failed[0]) != key_of(found.instead):
                    return Parting("different", failed[0], found.instead)
                return found
    # Calls that one reply asks for together have no order.
    ordered = (
        sorted(each, key=lambda x: (x.step if x.asked_at is None else x.asked_at, key_of(x))) for each in (nearest, run)
    )
    pairs = zip(*ordered, strict=True)
    return next((Parting("reordered", own, theirs) for theirs, own in pairs if key_of(own) != key_of(theirs)), None)


def _distance(one: Counter[Key], other: Counter[Key]) -> int:
    return (one - other).total() + (other - one).total()


def _partings(others: list[list[Action]], nearest: list[Action], run: list[Action]) -> Iterator[Parting]:
    in_any, in_all = Counter[Key](), Counter(map(key_of, nearest))
    for counts in (Counter(map(key_of, each)) for each in others):
        in_any, in_all = in_any | counts, in_all & counts
    extra, missing = _beyond(run, in_any), _beyond(nearest, Counter(map(key_of, run)), in_all)
    for theirs, own in aligned(nearest, run):
        is_extra, is_missing = any(own is x for x in extra), any(theirs is x for x in missing)
        if own and theirs and (is_extra or is_missing) and key_of(own) != key_of(theirs):
            yield Parting("different", own, theirs)
        elif own and is_extra:
            like = next((x for x in missing if x.name == own.name), None)
            yield Parting("different" if like else "extra", own, like)
        elif theirs and is_missing:
            like = next((x for x in extra if x.name == theirs.name), None)
            yield Parting("different" if like else "missing", like, theirs)


def _beyond(actions: list[Action], counts: Counter[Key], within: Counter[Key] | None = None) -> list[Action]:
    """Those that come after `counts` of their like, and no later than `within`."""
    seen: Counter[Key] = Counter()
    found = []
    for action in actions:
        seen[key := key_of(action)] += 1
        if counts[key] < seen[key] and (within is None or seen[key] <= within[key]):
            found.append(action)
    return found
