"""How far two phrases say the same."""

from dataclasses import dataclass

from agentcf.compiler.english.lexicon import LABELS, stem
from agentcf.compiler.english.meanings import (
    denies,
    differ_in_welcome,
    is_lesser,
    is_same_word,
    is_state,
    is_unwelcome,
    relation,
)
from agentcf.compiler.english.phrases import Phrase, Word

_AVERTS = frozenset(map(stem, ("survive", "save", "dodge", "fix", "cure", "withstand")))


@dataclass(frozen=True)
class Match:
    """A phrase held against an earlier one, word by word."""

    phrase: Phrase
    earlier: Phrase
    pairs: tuple[tuple[Word, Word], ...]
    strength: float
    flips: int
    """How many of the pairs are opposites."""

    @property
    def shared(self) -> list[Word]:
        """The phrase's words that have a partner. Its others are the `rest`, and the earlier one's are `missed`."""
        return [own for own, _ in self.pairs]

    @property
    def rest(self) -> list[Word]:
        return [word for word in self.phrase.words if all(word is not own for own, _ in self.pairs)]

    @property
    def missed(self) -> list[Word]:
        return [word for word in self.earlier.words if all(word is not theirs for _, theirs in self.pairs)]

    @property
    def has_key(self) -> bool:
        return any(theirs in self.earlier.key for _, theirs in self.pairs)

    @property
    def is_literal(self) -> bool:
        """Whether some word is shared, and not only a meaning."""
        return any(is_same_word(own.stem, theirs.stem) for own, theirs in self.pairs)

    @property
    def is_exact(self) -> bool:
        """Whether the two differ at most by opposites, or by a word for working or failing."""
        return all(is_state(word.stem) for word in (*self.rest, *self.missed))

    @property
    def is_part(self) -> bool:
        """Whether the phrase only repeats some of the earlier one, as "it freezes" does "the pipe freezes"."""
        says_more = [word for word in self.rest if not is_state(word.stem) or not self.has_key]
        return not says_more and (self.has_key or not self.phrase.key[0].is_said)

    @property
    def is_whole(self) -> bool:
        """Whether the phrase repeats all of the earlier one."""
        return all(is_state(word.stem) for word in self.missed) and (self.has_key or self._is_state_of_it)

    @property
    def _is_state_of_it(self) -> bool:
        return any(is_state(word.stem) for word in self.rest)

    @property
    def denied(self) -> bool | None:
        """Whether the phrase denies the earlier one, or None if the words do not settle that."""
        flipped = (self.flips + self.phrase.negated + self.earlier.negated) % 2 == 1
        own = [word.stem for word in self.rest if not word.is_label]
        theirs = [word.stem for word in self.missed if word in self.earlier.key]
        if self.has_key or not own or not theirs or (all(map(is_state, theirs)) and any(map(is_state, own))):
            averts = any(map(is_unwelcome, self.earlier.stems)) and bool(_AVERTS & {*own})
            return flipped ^ (averts or _is_a_lack(own, theirs)) ^ _is_a_lack(theirs, own)
        if (differ := differ_in_welcome(own, theirs)) is not None:
            return flipped ^ differ
        return not flipped if any(map(denies, own)) else None


def _is_a_lack(own: list[str], theirs: list[str]) -> bool:
    """Whether one side's extra stems take the thing away: "power is out", or "low status" against "status"."""
    return any(map(denies, own)) or (not theirs and any(map(is_lesser, own)))


def compare(phrase: Phrase, earlier: Phrase) -> Match | None:
    """None if they share nothing, or carry different labels, as "pump A" and "pump B" do."""
    own_labels, labels = ({word.text for word in each.words if word.is_label} for each in (phrase, earlier))
    if own_labels and labels and not own_labels & labels:
        return None
    possible = [
        (found, own, theirs)
        for own in phrase.words
        for theirs in earlier.words
        if (found := relation(own.stem, theirs.stem))
    ]
    pairs: list[tuple[Word, Word]] = []
    strength, flips = 0.0, 0
    for found, own, theirs in sorted(possible, key=lambda each: -each[0].strength):
        if all(own is not one and theirs is not other for one, other in pairs):
            pairs.append((own, theirs))
            strength += found.strength * (0.5 if is_state(own.stem) and is_state(theirs.stem) else 1)
            flips += found.opposite
    match = Match(phrase, earlier, tuple(pairs), strength, flips)
    return match if pairs and (own_labels & labels or not _is_of_another_thing(match)) else None


def _is_of_another_thing(match: Match) -> bool:
    """As "the pump is down" and "the link is down" are, which share only a state."""
    only_states = all(is_state(own.stem) or own.text in LABELS for own in match.shared)
    return only_states and any(not word.is_said for word in match.rest) and bool(match.missed)
