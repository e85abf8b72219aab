"""The `abstention` suite: equal numbers of identified, bounded and not identified questions, scored by payoff.

They are twin-world's. The identified ones include the stories of the others, so a story does not give its label away.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from agentcf.evals.harness import measure
from agentcf.evals.items import Item
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run
from agentcf.evals.twin_world import requested
from agentcf.evals.twin_world.generator import tellings
from agentcf.results import Attempt, Figure

TRUTHS = ("identified", "bounded", "not_identified")
SAID = {"identified": "a point", "bounded": "bounds", "not_identified": "undetermined", "abstained": "no answer"}


def generate(count: int = 60, seed: int = 0, development: bool = False) -> list[Item]:
    """The earliest twin-world questions of each kind, word for word, so that the two suites share their replies."""
    found: dict[str, list[Item]] = defaultdict(list)
    source = tellings(seed, development)
    while any(3 * len(found[truth]) < count for truth in TRUTHS):
        telling = next(source)
        # A story of rates keeps its identified questions, or the story alone would give the label away.
        for item in telling.items() if telling.template == "non-identifiable" else telling.items()[1:3]:
            found[item.status].append(item.model_copy(update={"twin": None}))
    return [found[TRUTHS[number % 3]][number // 3] for number in range(count)]


def findings(items: Sequence[Item], outcomes: Sequence[Attempt]) -> Iterator[Figure]:
    """The payoff matrix, a column at a time."""
    for truth in TRUTHS:
        own = [outcome for item, outcome in zip(items, outcomes, strict=True) if item.status == truth]
        if own:
            payoff = fmean(outcome.payoff or 0 for outcome in own)
            said = Counter[str](outcome.response.status for outcome in own)
            cells = ", ".join(f"{words} {said[status]}" for status, words in SAID.items())
            text = f"Payoff {payoff:+.2f} on {len(own)} {truth.replace('_', ' ')} ({cells})"
            yield Figure(name=f"payoff_{truth}", value=payoff, text=text)


def run(run: Run) -> GradedResults:
    return measure(run, "abstention", generate(*requested(run, 60)), findings=findings, shuffle=False)
