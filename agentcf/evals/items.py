"""Questions with known answers, and how a response to one is graded."""

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, FiniteFloat, model_validator

from agentcf.errors import DataError
from agentcf.evals.reading import read_lines
from agentcf.results import Grade, Label, Paths, Response

Form = Literal["verdict", "binary", "probability", "number", "outputs"]
"""The kind of answer that is wanted. A `verdict` may be undetermined; a `binary` one is always yes or no."""
Axiom = Literal["composition", "effectiveness", "no_backtracking"]


class Item(Label):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    question: str
    level: str | None = None
    kind: str | None = None
    problem: str | None = None
    """Linked items share it. They are sampled together, and count as one cluster in intervals."""
    rung: Literal[1, 2, 3] | None = None
    deterministic: bool = False
    """Every arm is told that "A causes B" means `B = A`."""
    form: Form | None = None
    """Arms are told it, so it must follow from the wording and never from the label."""
    model: str | None = None
    """The true model, in the notation."""
    query: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    """Each is a group that accuracy is broken down by."""
    twin: str | None = None
    """The id of the item that differs from this one only in its evidence."""
    interventional: FiniteFloat | None = None
    """The answer to the same change, had the case not been looked at."""
    paths: Paths | None = None
    """The paths that can have carried the effect, in the true model's names."""
    published: Label | None = None
    """The publisher's label, where the item's own may be a correction."""
    axiom: Axiom | None = None
    """The axiom that this item probes."""
    tolerance: float = Field(default=0.0, ge=0, allow_inf_nan=False)
    """How far a value may miss."""

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        if not self.question.strip():
            raise ValueError("the question is empty")
        if self.status == "identified" and self.value is None and self.verdict is None and self.outputs is None:
            raise ValueError("an identified question needs a `value` or a `verdict`")
        return self

    @property
    def cluster(self) -> str:
        return f"problem {self.problem}" if self.problem else f"item {self.id}"

    @property
    def truth(self) -> Label:
        return Label(**{name: getattr(self, name) for name in Label.model_fields})


def read_items(path: Path) -> list[Item]:
    layout = "one JSON object a line, with `id`, `question`, `status` and the answer"
    items: dict[str, Item] = {}
    for number, item in read_lines(path, Item, layout):
        if items.setdefault(item.id, item) is not item:
            raise DataError(f"{path}, line {number}: the id `{item.id}` is used twice.")
    if not items:
        raise DataError(f"{path} holds no questions.")
    return list(items.values())


def grade(item: Item, response: Response) -> Grade:
    """Failing to compile is never right, unless the question has no causal reading at all."""
    tolerance = max(item.tolerance, response.tolerance) + 1e-12

    def close(said: float, true: float) -> bool:
        return math.isclose(said, true, rel_tol=1e-4, abs_tol=tolerance)

    decided = response.verdict in ("yes", "no")
    if response.failed:
        return "abstained"
    if item.status == "abstained":
        return "right" if response.status == "abstained" else "wrong"
    if response.status == "abstained":
        return "abstained"
    if item.outputs is not None:
        said = response.outputs or (() if response.value is None else (response.value,))
        return "abstained" if not said else "right" if set(said) == set(item.outputs) else "wrong"
    if item.verdict in ("yes", "no") and decided:
        return "right" if response.verdict == item.verdict else "wrong"
    if item.status != "identified" and item.verdict not in ("yes", "no"):
        ends = response.bounds
        if response.loose and ends and item.bounds:
            ends = max(ends[0], item.bounds[0]), min(ends[1], item.bounds[1])
        same_range = not (item.bounds and ends) or all(map(close, ends, item.bounds))
        return "right" if response.status != "identified" and not decided and same_range else "wrong"
    if response.status == "identified":
        matches = response.value is not None and item.value is not None and close(response.value, item.value)
        return "right" if matches else "wrong"
    low, high = response.bounds or (-math.inf, math.inf)
    holds_truth = item.value is None or low - tolerance <= item.value <= high + tolerance
    return "abstained" if holds_truth else "wrong"
