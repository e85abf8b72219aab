"""The tools with which an agent consults its beliefs, and learns which of them to trust."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agentcf.agent.learning.beliefs import Beliefs
from agentcf.tools.definition import CHECKED, ToolError
from agentcf.tools.results import Json


class Influence(BaseModel):
    model_config = CHECKED

    belief: Annotated[str, Field(description="Its id.")]
    weight: Annotated[float, Field(description="Its share in driving the decision, from 0 to 1. Not its strength.")]


@dataclass(frozen=True)
class BeliefTools:
    beliefs: Beliefs

    def consult_beliefs(self, situation: Annotated[str, Field(description="What you face, in plain words.")]) -> Json:
        """Fetch the beliefs that bear on a situation, each with a strength from 0 to 1 that past outcomes have moved.
        Call it before you decide something, and record_decision once you have.
        """
        found = self.beliefs.consult(situation)
        return {"beliefs": [each.model_dump(include={"id", "statement", "strength"}) for each in found]}

    def record_decision(
        self,
        situation: str,
        action: Annotated[str, Field(description="What you decided to do.")],
        reasoning: str,
        influences: Annotated[
            list[Influence],
            Field(
                description="Every belief that you consulted. The weights sum to 1; give 0 to those you did not use."
            ),
        ],
    ) -> Json:
        """Record a decision with the beliefs that drove it, so that its outcome later moves those beliefs and no
        others. Call it as you decide, before the outcome is known. Keep the id that it returns for report_outcome.
        """
        weights = {each.belief: each.weight for each in influences}
        if len(weights) < len(influences):
            raise ToolError("A belief is listed twice in `influences`. Give each one weight.")
        bundle = self.beliefs.decide(
            action, list(weights), context=situation, reasoning=reasoning, weights=weights, source="reported"
        )
        return {"decision": bundle.id, "weights": bundle.weights}

    def report_outcome(
        self,
        decision: Annotated[str, Field(description="The id from record_decision.")],
        outcome: Literal["success", "failure", "neutral"],
        note: Annotated[str | None, Field(description="How you know. May be empty.")] = None,
    ) -> BaseModel:
        """Say how a recorded decision turned out, and see which beliefs moved. Call it once you know. Repeating it
        changes nothing, and giving another outcome corrects the first.
        """
        return self.beliefs.feedback(decision, outcome, note=note or "")

    def explain_belief(self, belief: Annotated[str, Field(description="Its id.")]) -> Json:
        """Show why a belief has its strength: the decisions and outcomes that moved it, newest first. Call it when a
        strength surprises you.
        """
        history = self.beliefs.why(belief)
        return {**dict(history), "moves": history.moves[::-1]}
