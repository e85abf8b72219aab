"""Events as clauses in any tense, and the sentence patterns that a wording is made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self


@dataclass(frozen=True)
class Clause:
    """`f"{clause:had}"` reads "the alarm had rung". The forms are listed in `__format__`."""

    subject: str
    verb: str
    """The infinitive, with the past and the participle after slashes if they are irregular: "ring/rang/rung"."""
    rest: str = ""
    true: bool = True

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "the ground: be wet"."""
        subject, predicate = text.split(": ")
        verb, _, rest = predicate.partition(" ")
        return cls(subject, verb, rest)

    def being(self, true: bool) -> Self:
        return replace(self, true=true)

    @property
    def name(self) -> str:
        """An identifier for the gold model."""
        words = re.findall(r"\w+", f"{self.being(True):present}".lower())
        return "_".join(word for word in words if word not in ("the", "a", "an", "is"))

    def __format__(self, form: str) -> str:
        subject, no = self.subject, "" if self.true else "not"
        verb, *irregular = self.verb.split("/")
        if verb == "be":
            present, past, participle = f"is {no}", f"was {no}", "been"
        else:
            past, participle = irregular or [verb.removesuffix("e") + "ed"] * 2
            present = verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")
            if not self.true:
                present, past = f"does not {verb}", f"did not {verb}"
        text = {
            "present": f"{subject} {present}",
            "past": f"{subject} {past}",
            "will": f"{subject} will {no} {verb}",
            "would": f"{subject} would {no} {verb}",
            "to": f"{subject} {no} to {verb}",
            "had": f"{subject} had {no} {participle}",
            "had_first": f"had {subject} {no} {participle}",
            "would_have": f"{subject} would {no} have {participle}",
            "would_first": f"would {subject} {no} have {participle}",
        }[form]
        return " ".join(f"{text} {self.rest}".split())


@dataclass(frozen=True)
class All:
    """Clauses that hold together: "a and b", or "a, b and c". A subject that all share is said once."""

    clauses: Sequence[Clause]

    def __format__(self, form: str) -> str:
        opening, *others = self.clauses
        if all(clause.subject == opening.subject for clause in others):
            others = [replace(clause, subject="") for clause in others]
        *first, last = (format(clause, form) for clause in (opening, *others))
        return f"{', '.join(first)} and {last}" if first else last


@dataclass(frozen=True)
class AnyOf:
    """Alternatives. The format gives what stands between them, so that "and" cannot be read across it."""

    alternatives: Sequence[All]

    def __format__(self, between: str) -> str:
        return between.join(f"{alternative:present}" for alternative in self.alternatives)


@dataclass(frozen=True)
class Wording:
    """One way of putting every kind of sentence, as `str.format` patterns over clauses."""

    name: str
    numbers: Literal["decimal", "percent", "frequency"]
    prior: str
    independent: str
    rule: str
    route: str
    """A cause that works only by chance."""
    no_other_route: str
    only_causes: str
    """Gives the structure that a table of rates leaves unsaid."""
    rate: str
    unconfounded: str
    confounded: str
    experiment: str
    nothing_else: str
    seeing: str
    doing: str
    observed: str
    imagining: str
    yes_or_no: str
    held: str
    """Follows the supposition, as `{held}`."""

    def say(self, pattern: str, chance: float = 0, **parts: object) -> str:
        """The pattern as sentences. `{p}` is the chance, and `{a}` the article that goes before it."""
        percent = round(chance * 100)
        count, total = (percent, 100) if percent % 10 else (percent // 10, 10)
        frequency = f"{count} {'time' if count == 1 else 'times'} out of {total}"
        number = {"decimal": f"{chance:g}", "percent": f"{percent}%", "frequency": frequency}[self.numbers]
        text = pattern.format(p=number, a="an" if number.startswith("8") else "a", **parts)
        return re.sub(r"(?:^|(?<=[.?] ))[a-z]", lambda letter: letter[0].upper(), text)


@dataclass(frozen=True)
class Theme:
    """Events that common sense relates as the templates do, each written "subject: predicate"."""

    z: str
    """Promotes x and y."""
    v: str
    """Promotes x."""
    x: str
    """Promotes y."""
    w: str
    """Promotes y."""
    b: str
    """Prevents y."""
    y: str
    opposite: str
    """Stands for y under anti-sensible names, which turns every effect on it against common sense."""


@dataclass(frozen=True)
class Phrasebook:
    wordings: tuple[Wording, ...]
    themes: tuple[Theme, ...]
