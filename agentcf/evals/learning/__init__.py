"""The `learning` suite: does an agent that learns from its outcomes make a model's later decisions better?

The model sorts a seeded stream of parcels by 20 notes, of which 4 are false. The arms are `none`, `uniform`, which
updates every consulted belief, `reported`, which takes the model's own weights, `learner` and `learner_no_lessons`.
Accuracy is over the last third, with intervals clustered by item.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from agentcf.agent.learning.learner import FLOOR, Learner
from agentcf.agent.router import Router
from agentcf.errors import AgentCFError
from agentcf.evals.intervals import change, share
from agentcf.evals.learning.arms import ARMS, Sorter
from agentcf.evals.learning.parcels import Depot, Note, Parcel, depot
from agentcf.evals.suites import Run
from agentcf.llm.client import LLM
from agentcf.report.figures import aligned, with_interval
from agentcf.results import Accuracy, Arm, CaseAnswers, Figure, Lift, Results
from agentcf.store import Store

BASELINE, LEARNER, NO_LESSONS = "none", "learner", "learner_no_lessons"
RIVALS = (BASELINE, "uniform", "reported")
AIM = 0.1
MOST_SEEDS = 100


class Learnt(Arm):
    """Its `accuracy` is over the last third of each stream."""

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
        seeds = ", ".join(next(iter(self.arms.values())).groups)
        title = f"learning: {self.n} decisions by {self.llm} ({seeds})"
        return "\n".join([title, "", *aligned(rows), "", *(each.text for each in self.findings)]).rstrip()


@dataclass(frozen=True)
class _Sorted:
    """One arm's decision on one parcel."""

    seed: int
    parcel: Parcel
    bin: str
    is_late: bool

    @property
    def is_right(self) -> bool:
        return self.bin == self.parcel.bin

    @property
    def cluster(self) -> tuple[int, str]:
        """One rule sorts all the parcels of an item, so they rise and fall together."""
        return self.seed, self.parcel.item


@dataclass
class _Played:
    decisions: list[_Sorted] = field(default_factory=list)
    retired: list[Note] = field(default_factory=list)
    lessons_shown: int = 0
    calls: int = 0

    @property
    def late(self) -> list[_Sorted]:
        return [each for each in self.decisions if each.is_late]


def run(run: Run) -> LearningResults:
    arms, settings = run.chosen_arms(list(ARMS)), run.chosen_settings(seeds=1)
    if run.data or not 1 <= settings["seeds"] <= MOST_SEEDS:
        raise AgentCFError(f"The `learning` suite makes its own streams. Give 1 to {MOST_SEEDS} seeds, and no --data.")
    depots = {seed: depot(seed) for seed in range(run.seed, run.seed + settings["seeds"])}
    with run.connect() as (client, _):
        played = {arm: _play(arm, depots, run.limit, replace(client)) for arm in arms}
    learnt = {arm: _learnt(each) for arm, each in played.items()}
    notes = [note for each in depots.values() for note in each.notes]
    return LearningResults(
        suite="learning",
        llm=client.provider.name,
        n=len(played[arms[0]].decisions),
        seed=run.seed,
        settings=settings,
        beliefs=len(notes),
        false_beliefs=sum(not each.is_true for each in notes),
        arms=learnt,
        baseline=BASELINE,
        lifts={arm: _lift(played[arm], played[BASELINE]) for arm in arms if BASELINE in arms and arm != BASELINE},
        findings=tuple(_findings(played)) if LEARNER in arms else (),
        outcomes=tuple(
            CaseAnswers(
                id=f"{at}: {each.parcel.text}",
                label=each.parcel.bin,
                answers={arm: played[arm].decisions[at].bin for arm in arms},
            )
            for at, each in enumerate(played[arms[0]].decisions)
        ),
    )


def _play(arm: str, depots: Mapping[int, Depot], limit: int | None, client: LLM) -> _Played:
    """Each seed's agent starts afresh."""
    played = _Played()
    for seed, task in depots.items():
        with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "store.db")) as store:
            sorter, stream = Sorter(task, Learner(Router(store)), client, Path(folder)), task.stream[:limit]
            sort = ARMS[arm](sorter)
            for at, parcel in enumerate(tqdm(stream, arm, leave=False, disable=None, delay=1)):
                played.decisions.append(_Sorted(seed, parcel, sort(parcel), is_late=at >= len(stream) * 2 // 3))
            played.retired += [each for each in task.notes if sorter.learner.beliefs.get(each.id).strength < FLOOR]
            played.lessons_shown += sorter.lessons_shown
    return replace(played, calls=len(client.received))


def _learnt(played: _Played) -> Learnt:
    by_seed = groupby(played.late, lambda each: each.seed)
    return Learnt(
        **dict(_accuracy(played.late)),
        groups={f"seed {seed}": _accuracy(list(own)) for seed, own in by_seed},
        whole_stream=fmean(each.is_right for each in played.decisions),
        false_retired=sum(not each.is_true for each in played.retired),
        true_harmed=sum(each.is_true for each in played.retired),
        retired=tuple(each.statement for each in played.retired),
        lessons_shown=played.lessons_shown,
        model_calls=played.calls,
    )


def _accuracy(decisions: Sequence[_Sorted]) -> Accuracy:
    found = share([each.is_right for each in decisions], [each.cluster for each in decisions])
    return Accuracy(n=found.n, accuracy=found.value, interval=found.interval)


def _lift(arm: _Played, other: _Played) -> Lift:
    differences = [a.is_right - b.is_right for a, b in zip(arm.late, other.late, strict=True)]
    found = change(differences, [each.cluster for each in arm.late])
    return Lift(accuracy=found.value, interval=found.interval, n=found.n)


def _findings(played: Mapping[str, _Played]) -> Iterator[Figure]:
    """The learner against the best arm that holds no postmortem, and against itself without lessons."""
    learner = played[LEARNER]
    if leads := {arm: _lift(learner, played[arm]) for arm in RIVALS if arm in played}:
        best = min(leads, key=lambda arm: leads[arm].accuracy)
        yield _lead("lead", best, leads[best], AIM)
    if not learner.lessons_shown:
        yield Figure(name="lessons", text="No lesson reached a prompt, so lessons were not tested.", arm=LEARNER)
    elif NO_LESSONS in played:
        yield _lead("lessons", NO_LESSONS, _lift(learner, played[NO_LESSONS]))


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
