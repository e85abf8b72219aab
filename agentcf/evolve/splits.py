"""Part cases into training, validation and test, so that near-copies never fall on two sides.

No test label is read here. Changing one cannot change which cases a model is shown.
"""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from agentcf.errors import DataError
from agentcf.events import digest
from agentcf.evolve.cases import Case, Labelled
from agentcf.quoting import counted

Group = list[Labelled]
Family = list[Group]
"""Groups that have a case in common."""


@dataclass(frozen=True)
class Split:
    train: list[Labelled]
    validation: list[Labelled]
    test: list[Labelled]


def identity(case: Case) -> str:
    """What two copies of one case share, whatever their ids."""
    return digest([" ".join(text.casefold().split()) for text in (case.text, case.question, *sorted(case.options))])


def group_of(labelled: Labelled) -> str:
    return labelled.group or identity(labelled.case)


def split(
    cases: Sequence[Labelled],
    *,
    train: int,
    validation: int,
    test: int = 0,
    seed: int = 0,
    alike: Callable[[Case], Hashable] = identity,
) -> Split:
    """At most so many cases in each part. Groups with cases that are `alike` stay on one side.

    Validation and test take one case a group, and validation at most about a third of the groups that test leaves.
    A smaller part is the start of a larger one, so a trial run's replies are reused.
    """
    families = _families(cases, alike)
    random.Random(seed).shuffle(families)
    count = len(families)
    for_test: list[Group] = []
    while families and len(for_test) < test:
        for_test += families.pop()
    if len(families) < 2:
        taken = f"{test} test cases leave {len(families)}" if test else "that is too few"
        raise DataError(
            f"The cases form {counted(count, 'unrelated group')}, and {taken}: training and validation "
            f"need one each. {'Take fewer test cases, or add' if test else 'Add'} cases of other groups."
        )
    for_train: list[Group] = []
    for_validation: list[Group] = []
    for at, family in enumerate(families):
        (for_validation if at % 3 == 1 and len(for_validation) < validation else for_train).extend(family)
    # One case of every training group comes before a second of any.
    layers = [each for layer in zip_longest(*_turned(for_train)) for each in layer if each is not None]
    return Split(
        layers[:train],
        _balanced(_turned(for_validation))[:validation],
        [group[0] for group in _turned(for_test)][:test],
    )


def _families(cases: Sequence[Labelled], alike: Callable[[Case], Hashable]) -> list[Family]:
    from scipy.cluster.hierarchy import DisjointSet

    groups: dict[str, Group] = {}
    first_seen: dict[Hashable, str] = {}
    related = DisjointSet()
    for each in cases:
        name = group_of(each)
        groups.setdefault(name, []).append(each)
        related.add(name)
        related.merge(name, first_seen.setdefault(alike(each.case), name))
    families: dict[str, Family] = {}
    for name, group in groups.items():
        families.setdefault(related[name], []).append(group)
    return list(families.values())


def _turned(groups: Sequence[Group]) -> list[Group]:
    """Each group starts one member later than the last, so originals and each kind of edit come first equally often."""
    return [group[at % len(group) :] + group[: at % len(group)] for at, group in enumerate(groups)]


def _balanced(groups: Sequence[Group]) -> list[Labelled]:
    """From each group, a case with the label that is rarest so far. Then leaning to one answer gains nothing."""
    seen: Counter[str] = Counter()
    chosen = []
    for group in groups:
        chosen.append(min(group, key=lambda each: seen[each.label]))
        seen[chosen[-1].label] += 1
    return chosen
