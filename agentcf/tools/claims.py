"""The tools that read the claim ledger, and tell it how things turned out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from agentcf.tools.definition import ToolError
from agentcf.tools.results import Json

if TYPE_CHECKING:
    from agentcf.ledger import Claim, Ledger

LISTED = 10
_BRIEFLY = {"id", "created", "query", "route", "estimate", "interval", "bounds"}


@dataclass(frozen=True)
class ClaimTools:
    ledger: "Ledger | None"

    def claims(
        self, claim: Annotated[str | None, Field(description="One claim's id, to see it whole. May be empty.")] = None
    ) -> "Claim | Json":
        """See the latest claims that await an outcome, and how well resolved ones have scored by route, against
        predicting no effect. Each answer of these tools is kept as a claim. Call it to learn how far to trust a route,
        or to find a claim to resolve.
        """
        if claim:
            return self._kept.claim(claim)
        waiting = self._kept.claims(resolved=False, limit=LISTED)
        return {
            "calibration": self._kept.calibration(),
            "unresolved": [each.model_dump(mode="json", include=_BRIEFLY) for each in waiting],
        }

    def resolve_claim(
        self,
        claim: Annotated[str, Field(description="The id in an answer's `claim`.")],
        observed: Annotated[
            float | None, Field(description="What really happened: 1 or 0, a rate or an amount. Null if not yet known.")
        ] = None,
        trials: Annotated[int | None, Field(description="How many cases `observed` averages, if several.")] = None,
        decision: Annotated[
            str | None, Field(description="What you did differently because of the claim. Empty if nothing.")
        ] = None,
    ) -> "Claim":
        """Record how a claim turned out, so that it is scored, or that it changed a decision of yours. Call it when you
        see the real outcome of what an earlier answer predicted. Never give a guess: a claim is resolved only once.
        """
        if observed is None and not decision:
            raise ToolError("Give `observed`, or `decision`, or both.")
        if observed is not None:
            self._kept.resolve(claim, observed, trials=trials)
        return self._kept.mark_decision(claim, decision) if decision else self._kept.claim(claim)

    @property
    def _kept(self) -> "Ledger":
        if self.ledger is None:
            raise ToolError("No claims are kept, since the operator gave these tools no store. Do without this tool.")
        return self.ledger
