"""The tool that uses a memory bank on a new case."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from agentcf.agent.router import Router
from agentcf.evolve.bank import Bank
from agentcf.evolve.cases import Case
from agentcf.evolve.solving import solve_with
from agentcf.evolve.team import Team
from agentcf.tools.results import Json

_SHOWN = {"answer", "probabilities", "reasoning", "revised", "counterfactual", "memories", "warnings"}


@dataclass(frozen=True)
class MemoryTools:
    router: Router
    bank: Bank

    def solve_case(
        self,
        evidence: Annotated[str, Field(description="All the facts of the case, as text.")],
        question: str,
        options: Annotated[list[str], Field(description="The possible answers, two or more.")],
    ) -> Json:
        """Choose among options on the evidence, then reconsider with counterfactuals remembered from earlier cases.
        Call it for a close judgement of the kind that the operator's memory bank was built on. `answer` is the final
        choice and `draft_answer` the first. `counterfactual` and `memories` are never facts of this case.
        """
        case = Case(evidence=evidence, question=question, options=tuple(options))
        solution = solve_with(Team.of(self.router.connect()), case, self.bank)
        return solution.model_dump(include=_SHOWN) | {"draft_answer": solution.draft.answer}
