"""The task: sort parcels into bins by 20 notes, of which 4 are false. A parcel's bin depends only on its item."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from string import ascii_uppercase

from agentcf.llm.choosing import choose
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Message
from agentcf.prompts import render

BINS = ("red", "blue", "green", "white")
ITEMS = ("lamp", "book", "clock", "drum", "coat", "mirror", "radio", "rug", "chair", "camera", "tent", "hammer")
TOWNS = ("Paris", "Rome", "Berlin", "Madrid", "London", "Vienna", "Boston", "Tokyo", "Sydney", "Chicago")
ITEM_FACTS = ("is fragile", "is heavy", "is insured", "is taxed", "needs a label", "needs a box")
TOWN_FACTS = ("is far away", "has a depot", "is served daily", "has a long queue", "is served by rail")
PASSES = 3


@dataclass(frozen=True)
class Note:
    id: str
    statement: str
    is_true: bool


@dataclass(frozen=True)
class Parcel:
    item: str
    town: str
    bin: str
    """The label. It only scores a decision that has been made."""

    @property
    def text(self) -> str:
        return f"A {self.item} for {self.town}"


@dataclass(frozen=True)
class Depot:
    notes: list[Note]
    stream: list[Parcel]
    """Three passes over every pair of an item and a town, each in an order of its own."""


def depot(seed: int) -> Depot:
    """Each of 8 items has a true rule, and 8 true notes have no bearing on the bin.

    Two false notes contradict an item's rule, so they are always consulted with it. Two are about a town, so they meet
    every rule, and are right by accident for a quarter of the items.
    """
    rng = random.Random(seed)
    items, towns = rng.sample(ITEMS, 8), rng.sample(TOWNS, 6)
    due = dict(zip(items, rng.sample(BINS * 2, 8), strict=True))
    true = [f"A {item} goes in the {due[item]} bin." for item in items]
    true += [f"A {item} {fact}." for item, fact in zip(items[2:6], rng.sample(ITEM_FACTS, 4), strict=True)]
    true += [f"{town} {fact}." for town, fact in zip(towns[2:], rng.sample(TOWN_FACTS, 4), strict=True)]
    wrong = {item: rng.choice([each for each in BINS if each != due[item]]) for item in items[:2]}
    false = [f"A {item} now goes in the {bin} bin." for item, bin in wrong.items()]
    false += [
        f"Anything for {town} goes in the {bin} bin." for town, bin in zip(towns[:2], rng.sample(BINS, 2), strict=True)
    ]
    statements = rng.sample(true + false, len(true + false))
    parcels = [Parcel(item, town, due[item]) for item, town in product(items, towns)]
    return Depot(
        [Note(id, each, each in true) for id, each in zip(ascii_uppercase, statements, strict=False)],
        [each for _ in range(PASSES) for each in rng.sample(parcels, len(parcels))],
    )


def sort_parcel(client: LLM, parcel: str, notes: Sequence[str]) -> str:
    """The bin that the model chooses."""
    messages = [
        Message(role="system", content=render("sort_parcel", bins=BINS).strip()),
        Message(role="user", content="\n".join([*notes, f"{parcel}?"])),
    ]
    return client.run(choose(messages, BINS, opening=f"{parcel} goes in the", samples=1)).best
