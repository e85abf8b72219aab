"""The ways to learn from a stream of parcels. Every arm consults its beliefs through `Learner.consult`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agentcf.agent.learning.learner import Learner
from agentcf.episodes.recording import last_episode, record
from agentcf.episodes.tools import tool
from agentcf.errors import AgentCFError
from agentcf.evals.learning.parcels import Depot, Parcel, sort_parcel
from agentcf.llm.client import LLM
from agentcf.llm.errors import LLMError

Sort = Callable[[Parcel], str]
"""Decides on a parcel's bin, and then learns from whether that was right."""


@dataclass(eq=False)
class Sorter:
    """One arm's agent, with beliefs of its own."""

    depot: Depot
    learner: Learner
    client: LLM
    folder: Path
    lessons_shown: int = 0
    _outage: list[LLMError] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._ids = {
            each.statement: self.learner.beliefs.add(each.statement, id=each.id).id for each in self.depot.notes
        }

    @tool(name="sort", llm=True, ignore=["self"])
    def decide(self, parcel: str, notes: Sequence[str]) -> str:
        try:
            return sort_parcel(self.client, parcel, notes)
        except LLMError as error:
            self._outage.append(error)
            raise

    def without_learning(self) -> Sort:
        return lambda parcel: self.decide(parcel.text, self.learner.consult(parcel.text))

    def by_weights(self, reported: bool) -> Sort:
        """Every outcome moves the beliefs: by the weights that the model reports, or else by equal ones."""
        beliefs = self.learner.beliefs

        def sort(parcel: Parcel) -> str:
            notes = self.learner.consult(parcel.text)
            chosen = self.decide(parcel.text, notes)
            if notes:
                made = beliefs.decide(chosen, [self._ids[each] for each in notes], context=parcel.text)
                if reported:
                    beliefs.reflect(made, self.client)
                else:
                    beliefs.attribute(made, [1 / len(notes)] * len(notes))
                beliefs.feedback(made, chosen == parcel.bin)
            return chosen

        return sort

    def by_postmortem(self, lessons: bool) -> Sort:
        due = {each.text: each.bin for each in self.depot.stream}

        @self.learner.watch(rerun=True, wait=True)
        @record(score=lambda run: run.outcome == due[run.inputs["parcel"]], folder=self.folder)
        def route(parcel: str) -> str:
            return self.decide(parcel, [each for each in self.learner.consult(parcel) if lessons or each in self._ids])

        def sort(parcel: Parcel) -> str:
            chosen = route(parcel.text)
            self.lessons_shown += not self._ids.keys() >= {*last_episode().calls[-1].input["notes"]}
            # A trigger keeps its faults from the agent, but a figure must not rest on a search that broke down.
            if self._outage:
                raise self._outage[0]
            if chosen != parcel.bin and (reasons := self.learner.ledger.audit().reasons):
                raise AgentCFError(f"A postmortem was not held: {next(iter(reasons))}")
            return chosen

        return sort


ARMS: dict[str, Callable[[Sorter], Sort]] = {
    "none": Sorter.without_learning,
    "uniform": partial(Sorter.by_weights, reported=False),
    "reported": partial(Sorter.by_weights, reported=True),
    "learner_no_lessons": partial(Sorter.by_postmortem, lessons=False),
    "learner": partial(Sorter.by_postmortem, lessons=True),
}
