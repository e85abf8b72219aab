"""The true model and query of a CLadder question, from its metadata alone. No text is read here."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, JsonValue

from agentcf.evals.published import Text

Rung = Annotated[Literal[1, 2, 3], BeforeValidator(lambda cell: int(cell) if cell in ("1", "2", "3") else cell)]
SMALLEST_EFFECT = 0.005
"""CLadder's labels count anything smaller as no effect."""


class Story(BaseModel):
    """One entry of a file of models. Only some files have the fields after `background`."""

    model_id: int
    story_id: Text
    graph_id: Text
    background: Text
    equation_type: str | None = None
    anticommonsense: JsonValue = None
    params: dict[str, JsonValue] | None = None
    """Tables such as `p(Y | X, V2)`, nested in the order of the parents."""

    @property
    def sense(self) -> str:
        return "anticommonsense" if self.anticommonsense else "commonsense" if self.params else ""


class Meta(BaseModel):
    model_id: int
    story_id: Text
    graph_id: Text
    query_type: Text
    rung: Rung
    treatment: str = "X"
    outcome: str = "Y"
    polarity: bool = True
    """False if the question asks the opposite: less likely, a decrease, not happening."""
    treated: bool = True
    result: bool = True
    baseline: bool = True
    action: int | None = None
    collider: str | None = None
    mediators: list[str] = []
    given_info: JsonValue = None


def true_model_and_query(story: Story, meta: Meta) -> tuple[str, str] | None:
    if not story.params or (query := _query(meta)) is None:
        return None
    lines = []
    for table, chances in story.params.items():
        name, *parents = re.findall(r"\w+", table)[1:] or [""]
        try:
            chance = _by_parents(chances, parents)
        except (TypeError, ValueError):
            return None
        is_rule = parents and story.equation_type == "deterministic"
        lines.append(f"{name} = {chance}" if is_rule else f"{name} {'~' if parents else '='} bernoulli({chance})")
    return "\n".join(lines), query


def _by_parents(chances: Any, parents: list[str]) -> str:
    if not parents:
        (chance,) = chances if isinstance(chances, list) else [chances]
        return f"{float(chance):.17g}"
    absent, present = (_by_parents(each, parents[1:]) for each in chances)
    return f"({present} if {parents[0]} else {absent})"


def _query(meta: Meta) -> str | None:
    """None for a form that the published samples do not have, whose meaning could only be guessed."""
    if not (meta.treated and meta.result and meta.baseline):
        return None
    x, y, mediators = meta.treatment, meta.outcome, ", ".join(meta.mediators)
    more = ">" if meta.polarity else "<"
    rises, falls = f"> {SMALLEST_EFFECT}", f"< -{SMALLEST_EFFECT}"
    asked, opposite = (rises, falls) if meta.polarity else (falls, rises)
    match meta.query_type, meta.given_info:
        case "marginal", _:
            return f"P({y}) {more} 0.5"
        case "correlation", _:
            return f"P({y} | {x}) - P({y} | not {x}) {asked}"
        case "exp_away", _:
            return f"P({y} | {x}, {meta.collider}) {more} P({y} | {meta.collider})"
        case "ate", _:
            return f"average_effect({x}, {y}) {asked}"
        case "collider_bias", _:
            return f"average_effect({x}, {y}) {'!=' if meta.polarity else '='} 0"
        case "backadj", [list() as first, list() as second] if meta.polarity and bool(first) != bool(second):
            # One method adjusts and one does not. CLadder prefers the first only if the plain comparison is biased.
            return f"P({y} | {x}) != P({y} | do({x}=1))" if first else f"adjusts({x}, {y}, {{}})"
        case "ett", _:
            # The question is about the treated had they not been, which is the effect's opposite.
            return f"effect_on_treated({x}, {y}) {opposite}"
        case "nde", _:
            return f"direct_effect({x}, {y}, {{{mediators}}}) {asked}"
        case "nie", _:
            return f"indirect_effect({x}, {y}, {{{mediators}}}) {asked}"
        case "det-counterfactual", dict() as seen:
            evidence = ", ".join(f"{name}={value}" for name, value in seen.items())
            return f"P({y}[{x}={meta.action}] = {int(meta.polarity)}{f' | {evidence}' * bool(seen)}) > 0.5"
    return None
