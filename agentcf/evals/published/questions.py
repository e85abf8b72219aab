"""A benchmark's yes-or-no questions, and an even sample of them."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, StringConstraints

from agentcf.evals.items import Item, Label

YesOrNo = Annotated[Literal["yes", "no"], BeforeValidator(lambda cell: str(cell).strip().lower())]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@dataclass(frozen=True)
class Question:
    file: str
    """Its name, without the folder."""
    number: int
    """The publisher's id, which is unique only within a file."""
    text: str
    """All that an arm is shown."""
    published: YesOrNo
    problem: str
    """Questions of one problem differ in little but names and numbers, so they are not independent."""
    rung: Literal[1, 2, 3]
    query_type: str
    tags: Mapping[str, str]
    """What else the results are broken down by."""
    gold: tuple[str, str] | None = None
    """The true model and query, where the metadata gives them."""
    audit: Literal["wrong", "doubtful"] | None = None

    @property
    def id(self) -> str:
        return f"{self.file.rpartition('.')[0]}/{self.number}"

    @property
    def corrected(self) -> YesOrNo:
        return self.published if self.audit != "wrong" else "no" if self.published == "yes" else "yes"

    def as_item(self) -> Item:
        """Every question is marked deterministic, since marking only some would give their type away."""
        model, query = self.gold or (None, None)
        standing = {"wrong": "corrected", "doubtful": "in doubt", None: "as published"}[self.audit]
        return Item(
            id=self.id,
            question=self.text,
            status="identified",
            verdict=self.corrected,
            published=Label(status="identified", verdict=self.published),
            problem=self.problem,
            rung=self.rung,
            kind=self.query_type,
            deterministic=True,
            form="binary",
            model=model,
            query=query,
            labels={"query": self.query_type, **self.tags, "label": standing},
        )


def prompt(*parts: str) -> str:
    return " ".join(" ".join(parts).split())


def sample(questions: Sequence[Question], limit: int | None, seed: int) -> list[Question]:
    """Query types and problems in about their true proportions, every type at least once if `limit` allows.

    It never looks at a label, and a smaller sample is the start of a larger one with the same seed.
    """
    chance = random.Random(seed)
    ordered = sorted(questions, key=lambda each: (each.file.casefold(), each.number))
    chance.shuffle(ordered)
    types = _grouped(ordered, lambda each: each.query_type)
    spread = [_interleaved(_grouped(own, lambda each: each.problem), chance.random) for own in types]
    return _interleaved(spread, lambda: 0.0)[:limit]


def _grouped(questions: Iterable[Question], key: Callable[[Question], str]) -> list[list[Question]]:
    groups = defaultdict(list)
    for each in questions:
        groups[key(each)].append(each)
    return list(groups.values())


def _interleaved(groups: Sequence[Sequence[Question]], start: Callable[[], float]) -> list[Question]:
    """Each group's members at even steps along one line, from its own start."""
    placed: list[tuple[float, Question]] = []
    for group in groups:
        first = start()
        placed += [((first + at) / len(group), each) for at, each in enumerate(group)]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]
