"""The contexts with which each arm reconsiders a case. No label of that case is within reach here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentcf.evolve.adoption import shifted
from agentcf.evolve.cases import Case, Labelled
from agentcf.evolve.context import draft_note, example_note
from agentcf.evolve.embeddings import embedder
from agentcf.evolve.memory import Retrieval
from agentcf.evolve.recall import CANDIDATES, MemoryIndex, Search, VectorIndex, search_text, within_budget
from agentcf.evolve.solver import Decision
from agentcf.evolve.team import Team, notes_for
from agentcf.retrieval import Index

CONTROLS = ("zero_shot", "calibrated", "examples", "second_look")
ARMS = (*CONTROLS, "proposal", "memory", "both")


@dataclass(frozen=True)
class Answers:
    draft: Decision
    revised: dict[str, Decision | None]
    """By arm. None where an arm had no context."""


class Examples:
    """Plain training cases with their labels, found as memories are and under the same limits."""

    def __init__(self, train: Sequence[Labelled], retrieval: Retrieval) -> None:
        self._train, self._retrieval = train, retrieval
        texts = [search_text(each.case) for each in train]
        self._index: Search
        if retrieval.retriever == "bm25":
            self._index = Index(texts)
        else:
            embed = embedder(retrieval.retriever)
            self._index = VectorIndex(embed(texts), embed)

    def notes(self, case: Case) -> list[str]:
        found = self._index.search(search_text(case), CANDIDATES * self._retrieval.memories)
        notes = [example_note(self._train[at].case, self._train[at].label) for at, _ in found]
        return within_budget(notes, str, self._retrieval)


@dataclass(frozen=True)
class Arms:
    names: Sequence[str]
    team: Team
    offsets: Mapping[str, float]
    """The drafts' label bias."""
    examples: Examples
    indexes: Mapping[str, MemoryIndex]
    """For `memory`, `both`, and each round's arm."""

    def answer(self, case: Case) -> Answers | None:
        """All arms at once, since their prompts start alike. None if the Solver would give no draft."""
        if (draft := self.team.draft(case)) is None:
            return None
        proposal = self.team.look(case, draft).accepted if {"proposal", "both"} & {*self.names} else None

        def revised(arm: str) -> Decision | None:
            if arm in self.indexes:
                notes = notes_for(case, proposal if arm == "both" else None, self.indexes[arm].recall(case))
            elif arm == "proposal":
                notes = notes_for(case, proposal, ())
            elif arm == "examples":
                notes = self.examples.notes(case)
            elif arm == "second_look":
                notes = [draft_note(draft)]
            else:
                return shifted(draft, self.offsets) if arm == "calibrated" else None
            return self.team.reconsider(case, notes)

        return Answers(draft, {arm: revised(arm) for arm in self.names})
