"""The `discriminator` suite: pairs of counterfactuals that only abduction tells apart.

The two answers and the interventional value are all more than 0.1 apart, and an answer is right within 0.05. With six
pairs, a rule is falsified by fewer than 10 right answers (`accuracy_rule`), more than 1 pair that gets the same answer
twice (`evidence_rule`), or more than 2 answers at the interventional value (`interventional_rule`). `--set pairs=N`
gives up to 30 pairs. The `agent` arm runs by default.
"""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentcf.errors import AgentCFError
from agentcf.evals.harness import measure, settings
from agentcf.evals.intervals import share
from agentcf.evals.items import Item
from agentcf.evals.results import GradedResults
from agentcf.evals.suites import Run
from agentcf.evals.twin_world.generator import phrasebook
from agentcf.evals.twin_world.narration import Telling, draw_names
from agentcf.evals.twin_world.oracle import Mechanism, Question, Route, Survey
from agentcf.evals.twin_world.templates import STRUCTURES, Problem, draw_problem, is_table
from agentcf.results import Attempt, Figure, Response

TOLERANCE = 0.05
MOST_PAIRS = 30
TEMPLATES = ("chain", "overdetermination", "probabilistic", "mediation", "collider", "fork", "temporal")

_DRY = Question("y", do={"x": False})
SLIPPERY = Problem(
    known=(
        *(Mechanism(root, (Route({}, chance),)) for root, chance in {"z": 0.3, "v": 0.1, "w": 0.9, "b": 0.5}.items()),
        Mechanism("x", (Route({"z": True}), Route({"v": True}))),
        Mechanism("y", (Route({"x": True, "w": True}), Route({"z": True, "b": True}))),
    ),
    seeing=Question("y", {"x": False}),
    doing=_DRY,
    twins=(
        replace(_DRY, evidence={"z": True, "x": True, "y": True}),
        replace(_DRY, evidence={"z": True, "x": True, "y": False}),
    ),
)
"""Rain (z) wets the ground (x), and each can make it slippery (y): 10/19 and 0, against 0.15 for the intervention."""


def _discriminates(problem: Problem) -> bool:
    """The mechanisms are given, no answer is close to two of the three values, and a flat yes or no fails one twin."""
    if isinstance(problem.known, Survey) or any(map(is_table, problem.known)):
        return False
    first, second, interventional = (problem.answer(question)[0] for question in (*problem.twins, problem.doing))
    apart = all(abs(a - b) > 2 * TOLERANCE for a, b in itertools.combinations((first, second, interventional), 2))
    return apart and any(2 * TOLERANCE < answer < 1 - 2 * TOLERANCE for answer in (first, second))


def _problems(rng: random.Random) -> Iterator[tuple[str, Problem]]:
    yield "fork", SLIPPERY
    for template in itertools.cycle(TEMPLATES):
        while True:
            problem = draw_problem(rng.choice([each for each in STRUCTURES[template] if not each.held]), rng)
            if _discriminates(problem):
                yield template, problem
                break


def generate(pairs: int = 6, seed: int = 0, development: bool = False) -> list[Item]:
    book, rng = phrasebook(development), random.Random(f"discriminator {seed} {development}")
    items = []
    for number, (template, problem) in enumerate(itertools.islice(_problems(rng), pairs)):
        wording = book.wordings[(seed + number) % len(book.wordings)]
        telling = Telling(f"pair-{number + 1}", template, problem, wording, "nonsense", draw_names(book.themes[0], rng))
        items += [item.model_copy(update={"tolerance": TOLERANCE}) for item in telling.counterfactuals()]
    return items


def _close(said: float | None, other: float | None) -> bool:
    return said is not None and other is not None and round(abs(said - other), 9) <= TOLERANCE


def _same(one: Response, other: Response) -> bool:
    """Calling both undetermined is giving the same answer. Failing on both is giving none."""
    undetermined = one.status in ("bounded", "not_identified")
    return _close(one.value, other.value) or (undetermined and (one.status, one.bounds) == (other.status, other.bounds))


def findings(items: Sequence[Item], outcomes: Sequence[Attempt]) -> Iterator[Figure]:
    """The three rules that falsify the claim to reason counterfactually, each stated for 12 answers and scaled."""
    n, right = len(items), [outcome.grade == "right" for outcome in outcomes]
    accuracy = share(right, [item.problem for item in items])
    said = f"{sum(right)} of {n} answers are within {TOLERANCE} of the truth"
    yield Figure(name="right", value=accuracy.value, interval=accuracy.interval, text=said)

    by_id = {outcome.id: outcome for outcome in outcomes}
    pairs = [(by_id[item.id], by_id[item.twin]) for item in items if item.twin in by_id and item.id > item.twin]
    if not pairs:
        return
    both = sum(one.grade == other.grade == "right" for one, other in pairs)
    yield Figure(name="pairs_right", value=both / len(pairs), text=f"{both} of {len(pairs)} pairs have both right")

    same = sum(_same(one.response, other.response) for one, other in pairs)
    lower = sum(_close(by_id[item.id].response.value, item.interventional) for item in items)
    for name, count, total, fault in (
        ("accuracy_rule", n - sum(right), n, "answers are wrong or missing"),
        ("evidence_rule", same, len(pairs), "pairs got the same answer twice"),
        ("interventional_rule", lower, n, "answers are the interventional value"),
    ):
        text = f"{count} of {total} {fault} (at most {total // 6} allowed)"
        yield Figure(name=name, value=count / total, text=text, passed=count <= total // 6)


def run(run: Run) -> GradedResults:
    own = settings(run, pairs=min(math.ceil((run.limit or 12) / 2), MOST_PAIRS), development=0)
    if not 1 <= own["pairs"] <= MOST_PAIRS:
        raise AgentCFError(f"The setting `pairs` runs from 1 to {MOST_PAIRS}, as in --set pairs=6.")
    items = generate(own["pairs"], run.seed, bool(own["development"]))
    arms = ("tools", "llm_only", "agent", "gold_model")
    return measure(run, "discriminator", items, findings=findings, default_arms=arms, shuffle=False)
