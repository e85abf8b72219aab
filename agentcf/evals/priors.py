"""The `priors` suite: the same counterfactuals under sensible, anti-sensible and nonsense names.

`drop` is the accuracy with sensible names less that with nonsense names, paired by question and clustered by story.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentcf.evals.harness import measure
from agentcf.evals.intervals import change
from agentcf.evals.items import Item
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run
from agentcf.evals.twin_world import requested
from agentcf.evals.twin_world.generator import tellings
from agentcf.evals.twin_world.narration import NAMINGS
from agentcf.evals.twin_world.templates import STRUCTURES
from agentcf.results import Attempt, Figure


def generate(count: int = 60, seed: int = 0, development: bool = False) -> list[Item]:
    """Twin-world's determined problems in order. One naming of each is word for word what that suite asks."""
    items: list[Item] = []
    source = (telling for telling in tellings(seed, development) if telling.template in STRUCTURES)
    while len(items) < count:
        telling = next(source)
        for naming in NAMINGS:
            renamed = replace(telling, id=f"{telling.id}-{naming}", naming=naming)
            items += [item.model_copy(update={"problem": telling.id}) for item in renamed.counterfactuals()]
    return items


def findings(items: Sequence[Item], outcomes: Sequence[Attempt]) -> Iterator[Figure]:
    """The accuracy lost to each renaming, paired question by question."""
    right: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for item, outcome in zip(items, outcomes, strict=True):
        question = item.id.rpartition("-")[2]
        right[item.cluster, question][item.labels["names"]] = outcome.grade == "right"
    for name, naming in (("drop", "nonsense"), ("drop_anti_sensible", "anti-sensible")):
        paired = {key: own["sensible"] - own[naming] for key, own in right.items() if {"sensible", naming} <= set(own)}
        if paired:
            drop = change(list(paired.values()), [problem for problem, _ in paired])
            text = f"Accuracy drops by {100 * drop.value:.1f} points from sensible to {naming} names, on {drop.n} pairs"
            yield Figure(name=name, value=drop.value, interval=drop.interval, text=text)


def run(run: Run) -> GradedResults:
    return measure(run, "priors", generate(*requested(run, 60)), findings=findings, shuffle=False)
