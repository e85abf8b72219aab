"""Arm B's mean as a language model forecasts it, from the same history that the tools have."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel, ValidationError

from agentcf.batch import run_batch
from agentcf.budget import BudgetSpent
from agentcf.episodes.changes import brief
from agentcf.evals.logged.forecasts import Abstention, Forecast
from agentcf.evals.logged.pairs import Briefing, Pair, drawn
from agentcf.evals.suites import Run
from agentcf.experiments.arms import Arm
from agentcf.experiments.pairing import flattened
from agentcf.llm.client import LLM
from agentcf.llm.errors import Refused, Truncated
from agentcf.llm.exchange import Chat, Message
from agentcf.prompts import render
from agentcf.redaction import names_a_secret, redact
from agentcf.store.claim_tables import LARGEST

EMBEDDED_PAIRS = 30
"""The embedded model is asked about this many pairs, unless `--set llm_only=N` says otherwise."""
SHOWN = {True: 3, False: 20}
"""Earlier experiments in a prompt, by whether the model is the embedded one."""


class Guess(BaseModel):
    estimate: float
    low: float
    high: float


class Reasoned(BaseModel):
    reasoning: str
    estimate: float
    low: float
    high: float


def ask_unaided(
    run: Run, suite: str, cases: Sequence[Sequence[Briefing]], most: int
) -> tuple[str, dict[int, list[Forecast | Abstention]]]:
    """The model's name, and its forecasts for a sample of the lists of cases, by their place.

    `most` is the sample's size, or 0 for the default. Those that the run's budget did not reach are left out.
    """
    with run.connect() as (client, workers), ThreadPoolExecutor(workers) as executor:
        chosen = drawn(len(cases), most or (EMBEDDED_PAIRS if client.provider.completes else None), run.seed)

        def answer(at: int) -> list[Forecast | Abstention]:
            try:
                return [by_llm(case, client) for case in cases[at]]
            except BudgetSpent:
                return []

        said = zip(chosen, run_batch(answer, chosen, executor, suite), strict=True)
        return client.provider.name, {at: forecasts for at, forecasts in said if forecasts}


def by_llm(case: Briefing, client: LLM) -> Forecast | Abstention:
    small = client.provider.completes
    messages = (
        Message(role="system", content=render("forecast", reasoning=not small).strip()),
        Message(role="user", content=describe(case, SHOWN[small])),
    )
    request = Chat(messages=messages, shape=Guess, max_tokens=64) if small else Chat(messages=messages, shape=Reasoned)
    try:
        said = Guess.model_validate_json(client.send(request).text)
    except (Refused, Truncated) as error:
        return Abstention(str(error))
    except ValidationError:
        return Abstention("The reply held no forecast.")
    if not all(abs(each) <= LARGEST for each in (said.estimate, said.low, said.high)):
        return Abstention("The reply's numbers are too large to score.")
    return Forecast(said.estimate, (min(said.low, said.high), max(said.low, said.high)))


def describe(case: Briefing, most: int) -> str:
    """An experiment's name is left out, since it may tell how it ended."""

    def kinship(pair: Pair) -> int:
        known = [each.config or each.name for each in (case.a, case.b)]
        return sum((side.arm.config or side.arm.name) in known for side in (pair.a, pair.b))

    nearest = sorted(sorted(case.alike, key=kinship)[-most:], key=lambda pair: pair.entry.created)
    lines = [f"Metric: mean {brief(case.metric)}.", *["Earlier experiments:"] * bool(nearest)]
    for each in nearest:
        first, second = _told_apart(each.a.arm, each.b.arm)
        lines.append(f"- {first} got {each.a.mean:.4g}; {second} got {each.b.mean:.4g}")
    first, second = _told_apart(case.a, case.b)
    shared = {"gold": "the same items and seeds", "silver": "the same items"}.get(case.tier, "different items")
    lines += [
        f"New experiment, on {case.items} items. The arms run on {shared}.",
        f"Arm A, {first}, " + (f"got {case.seen.mean:.4g}." if case.seen else "has not been seen."),
        f"What will arm B, {second}, get?",
    ]
    return redact("\n".join(lines))


def _told_apart(a: Arm, b: Arm) -> list[str]:
    first, second = flattened(a.config), flattened(b.config)
    names = [name for name in first | second if first.get(name) != second.get(name)]
    names = [name for name in names if not names_a_secret(name.rpartition(".")[2])]
    return [
        brief({name: config.get(name) for name in names} or arm.name, 300) for arm, config in ((a, first), (b, second))
    ]
