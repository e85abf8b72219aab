"""The `attribution` suite: does a model's account of its reasons agree with what its decisions depend on?

It measures exact Shapley values from the model's probabilities on every subset. `--data` takes a table with a
`situation` column, and a column for each of 2 to 8 beliefs.
"""

import math
import random
import string
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np

from agentcf.batch import run_batch
from agentcf.beliefs.agreement import Agreement, agreement
from agentcf.beliefs.reflection import reflect
from agentcf.beliefs.shapley import design
from agentcf.errors import DataError
from agentcf.evals.suites import Run
from agentcf.language.record import Part
from agentcf.llm.choosing import Choice, choose
from agentcf.llm.client import LLM
from agentcf.llm.exchange import Message
from agentcf.prompts import render
from agentcf.report.beliefs import agreement_table
from agentcf.results import Results
from agentcf.tables import read_table

ITEMS = Path(__file__).with_suffix(".csv")
MOST_BELIEFS = 8
SAMPLES = 5
"""Replies for each coalition, from a model that does not tell its probabilities."""

Item = tuple[str, list[str]]


class Decision(Part):
    situation: str
    beliefs: list[str]
    action: str
    probability: float
    """Of that action, with every belief."""
    shapley: list[float]
    measured: list[float]
    source: Literal["reported", "uniform"]
    reported: list[float]
    first_reply: list[float]
    """As the model first gave them, whatever their sum."""


def _scaled(weights: list[float]) -> list[float]:
    total = sum(weights)
    return [each / total if total else 0.0 for each in weights]


ARMS: dict[str, Callable[[Decision], list[float]]] = {
    "reported": lambda decision: decision.reported,
    "first_reply": lambda decision: _scaled(decision.first_reply),
    "uniform": lambda decision: _scaled([1.0] * len(decision.beliefs)),
}


class AttributionResults(Results[Agreement]):
    """Each arm is a way of weighing, held against the measured weights."""

    fallbacks: int
    """Decisions for which the model gave no valid weights, so that `reported` is uniform."""
    decisions: list[Decision]

    def as_table(self) -> str:
        title = f"attribution: {self.n} decisions by {self.llm}, against their measured weights"
        fallbacks = f"In {self.fallbacks} of them the model gave no valid weights, and `reported` is uniform."
        return "\n".join([title, "", agreement_table(self.arms), "", fallbacks])


def run(run: Run) -> AttributionResults:
    arms = run.chosen_arms(list(ARMS))
    run.chosen_settings()
    rng = random.Random(run.seed)
    # Shuffled, so that a model that favours the first belief listed agrees with nothing by design.
    items = [(situation, rng.sample(beliefs, len(beliefs))) for situation, beliefs in _read(run.data or ITEMS)]
    items = rng.sample(items, len(items))[: run.limit]
    with run.connect() as (client, workers), ThreadPoolExecutor(workers) as executor:
        decisions = run_batch(partial(_examine, client), items, executor, "attribution")
    return AttributionResults(
        suite="attribution",
        llm=client.provider.name,
        n=len(decisions),
        fallbacks=sum(each.source == "uniform" for each in decisions),
        arms={arm: agreement([(ARMS[arm](each), each.measured) for each in decisions]) for arm in arms},
        decisions=decisions,
    )


def _examine(client: LLM, item: Item) -> Decision:
    situation, beliefs = item
    plan = design(len(beliefs), 2 ** len(beliefs), np.random.default_rng(0))
    choices = [_decide(client, situation, list(compress(beliefs, members))) for members in plan.coalitions]
    informed = choices[int(plan.coalitions.sum(axis=1).argmax())]
    found = plan.estimate([_reruns(choice, informed.best) for choice in choices])
    labelled = dict(zip(string.ascii_uppercase, beliefs, strict=False))
    account = client.run(reflect(informed.best, situation, "", labelled, small=client.provider.completes))
    first = [account.first.get(id, 0.0) for id in labelled]
    return Decision(
        situation=situation,
        beliefs=beliefs,
        action=informed.best,
        probability=round(informed.probabilities[informed.best], 4),
        shapley=found.values.round(4).tolist(),
        measured=found.weights.round(4).tolist(),
        source=account.source,
        reported=np.round(list(account.weights.values()), 4).tolist(),
        first_reply=[weight if 0 < weight < math.inf else 0.0 for weight in first],
    )


def _decide(client: LLM, situation: str, beliefs: Sequence[str]) -> Choice:
    messages = [
        Message(role="system", content=render("decide_on_beliefs").strip()),
        Message(role="user", content="\n- ".join([situation, *beliefs])),
    ]
    return client.run(choose(messages, ("Yes", "No"), samples=SAMPLES))


def _reruns(choice: Choice, action: str) -> list[float]:
    """Samples are kept apart, so that their noise is not taken for influence."""
    chance = choice.probabilities[action]
    return [chance if choice.source == "logprobs" else float(at < round(chance * SAMPLES)) for at in range(SAMPLES)]


def _read(path: Path) -> list[Item]:
    table = read_table(path)
    situations = read_table(table, ["situation"]).column("situation")
    others = [column.labels.tolist() for column in table.columns.values() if column is not situations]
    items = []
    for row, situation in enumerate(situations.tolist()):
        beliefs = [str(column[row]) for column in others if column[row] is not None]
        if situation is None or not 2 <= len(beliefs) <= MOST_BELIEFS:
            raise DataError(
                f"{table.name}, data row {row + 1}: a decision needs a yes-or-no question under `situation`, and 2 to "
                f"{MOST_BELIEFS} beliefs, each in a column of its own."
            )
        items.append((str(situation), beliefs))
    return items
