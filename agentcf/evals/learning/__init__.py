"""The `learning` suite: does an agent that learns from its outcomes make a model's later decisions better?

The model sorts a seeded stream of parcels by 20 notes, of which 4 are false. The arms are `none`, `uniform`, which
updates every consulted belief, `reported`, which takes the model's own weights, `learner` and `learner_no_lessons`.
Accuracy is over the last third, with intervals clustered by item.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from agentcf.agent.learning.learner import FLOOR, Learner
from agentcf.agent.router import Router
from agentcf.errors import AgentCFError
from agentcf.evals.intervals import change, share
from agentcf.evals.learning.arms import ARMS, Sorter
from agentcf.evals.learning.parcels import Depot, Note, depot
from agentcf.evals.results import with_interval
from agentcf.evals.suites import Run
from agentcf.llm.client import LLM
from agentcf.report.figures import aligned
from agentcf.results import Arm, CaseAnswers, Figure, Lift, Results
from agentcf.store import Store

BASELINE, LEARNER = "none", "learner"
RIVALS = (BASELINE, "uniform", "reported")
AIM = 0.1


class Learnt(Arm):
    """Its `accuracy` is over the last third of the stream."""

    whole_stream: float
    false_retired: int
    """False beliefs that end under the floor of `Learner.consult`, and so reach no prompt."""
    true_harmed: int
    """The same for true ones."""
    retired: tuple[str, ...]
    lessons_shown: int
    """Decisions whose prompt had a lesson."""
    model_calls: int
    """As made, though a request that was made before is answered from the trace."""


class LearningResults(Results[Learnt]):
    beliefs: int
    false_beliefs: int

    def as_table(self) -> str:
        rows = [("arm", "last third (95% interval)", f"less {BASELINE}", "false retired", "true harmed", "model calls")]
        for name, arm in self.arms.items():
            lift = self.lifts.get(name)
            rows.append(
                (
                    name,
                    with_interval(arm.accuracy or 0, arm.interval),
                    with_interval(lift.accuracy, lift.interval, "+.0%") if lift else "",
                    f"{arm.false_retired} of {self.false_beliefs}",
                    f"{arm.true_harmed} of {self.beliefs - self.false_beliefs}",
                    f"{arm.model_calls:,}",
                )
            )
        title = f"learning: {self.n} decisions by {self.llm}, seed {self.seed}"
        return "\n".join([title, "", *aligned(rows), "", *(each.text for each in self.findings)]).rstrip()


@dataclass(frozen=True)
class _Played:
    bins: list[str]
    retired: list[Note]
    lessons_shown: int
    calls: int


def run(run: Run) -> LearningResults:
    arms = run.chosen_arms(list(ARMS))
    run.chosen_settings()
    if run.data:
        raise AgentCFError("The `learning` suite makes its own stream from --seed. Leave --data out.")
    task = depot(run.seed)
    task = replace(task, stream=task.stream[: run.limit])
    with run.connect() as (client, _):
        played = {arm: _play(arm, task, replace(client)) for arm in arms}

    start = len(task.stream) * 2 // 3
    # One rule sorts all the parcels of an item, so they rise and fall together.
    items = [each.item for each in task.stream[start:]]
    right = {
        arm: [bin == each.bin for bin, each in zip(own.bins, task.stream, strict=True)] for arm, own in played.items()
    }

    def lift(arm: str, other: str) -> Lift:
        found = change([a - b for a, b in zip(right[arm][start:], right[other][start:], strict=True)], items)
        return Lift(accuracy=found.value, interval=found.interval, n=found.n)

    findings = []
    if LEARNER in arms and (rivals := [arm for arm in RIVALS if arm in arms]):
        best = max(rivals, key=lambda arm: sum(right[arm][start:]))
        findings.append(_lead("lead", best, lift(LEARNER, best), AIM))
    if {LEARNER, "learner_no_lessons"} <= {*arms}:
        findings.append(_lead("lessons", "learner_no_lessons", lift(LEARNER, "learner_no_lessons")))
    return LearningResults(
        suite="learning",
        llm=client.provider.name,
        n=len(task.stream),
        seed=run.seed,
        beliefs=len(task.notes),
        false_beliefs=sum(not each.is_true for each in task.notes),
        arms={arm: _learnt(own, right[arm], items) for arm, own in played.items()},
        baseline=BASELINE,
        lifts={arm: lift(arm, BASELINE) for arm in arms if BASELINE in arms and arm != BASELINE},
        findings=tuple(findings),
        outcomes=tuple(
            CaseAnswers(id=f"{at}: {each.text}", label=each.bin, answers={arm: played[arm].bins[at] for arm in arms})
            for at, each in enumerate(task.stream)
        ),
    )


def _play(arm: str, task: Depot, client: LLM) -> _Played:
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "store.db")) as store:
        sorter = Sorter(task, Learner(Router(store)), client, Path(folder))
        bins = list(map(ARMS[arm](sorter), tqdm(task.stream, arm, leave=False, disable=None, delay=1)))
        retired = [each for each in task.notes if sorter.learner.beliefs.get(each.id).strength < FLOOR]
    return _Played(bins, retired, sorter.lessons_shown, len(client.received))


def _learnt(played: _Played, right: Sequence[bool], last_items: Sequence[str]) -> Learnt:
    last = share(right[-len(last_items) :], last_items)
    return Learnt(
        n=last.n,
        accuracy=last.value,
        interval=last.interval,
        whole_stream=sum(right) / len(right),
        false_retired=sum(not each.is_true for each in played.retired),
        true_harmed=sum(each.is_true for each in played.retired),
        retired=tuple(each.statement for each in played.retired),
        lessons_shown=played.lessons_shown,
        model_calls=played.calls,
    )


def _lead(name: str, other: str, lift: Lift, aim: float | None = None) -> Figure:
    is_shown = bool(lift.interval and not lift.interval[0] <= 0 <= lift.interval[1])
    text = f"{LEARNER} less {other}: {with_interval(lift.accuracy, lift.interval, '+.0%')}"
    return Figure(
        name=name,
        value=lift.accuracy,
        interval=lift.interval,
        text=text + ("." if is_shown else ", which cannot be told from no difference."),
        passed=None if aim is None else is_shown and lift.accuracy >= aim,
        arm=LEARNER,
    )
