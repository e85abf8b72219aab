"""Questions with known answers, and how a response to one is graded."""

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, FiniteFloat, ValidationError, model_validator

from agentcf.errors import DataError
from agentcf.language.answer import Bounds, Part, Status, Verdict

Grade = Literal["right", "wrong", "abstained"]


class Item(Part):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    question: str
    status: Status
    value: FiniteFloat | None = None
    bounds: Bounds | None = None
    verdict: Verdict | None = None
    level: str | None = None
    kind: str | None = None

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        if not self.question.strip():
            raise ValueError("the question is empty")
        if self.status == "identified" and self.value is None and self.verdict is None:
            raise ValueError("an identified question needs a `value` or a `verdict`")
        return self


class Response(Part):
    """What an arm said. It has no `bounds` if it only said that the answer is not determined."""

    status: Status
    value: float | None = None
    bounds: Bounds | None = None
    verdict: Verdict | None = None
    tolerance: float = 5e-4
    warnings: tuple[str, ...] = ()
    reason: str | None = None
    model: str | None = None
    query: str | None = None


def read_items(path: Path) -> list[Item]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    items: dict[str, Item] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            item = Item.model_validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]
            field = f"`{problem['loc'][0]}`: " if problem["loc"] else ""
            raise DataError(
                f"{path}, line {number}: {field}{problem['msg'].removeprefix('Value error, ')}. Each line is one JSON "
                "object with `id`, `question`, `status` and the answer."
            ) from None
        if items.setdefault(item.id, item) is not item:
            raise DataError(f"{path}, line {number}: the id `{item.id}` is used twice.")
    if not items:
        raise DataError(f"{path} holds no questions.")
    return list(items.values())


def grade(item: Item, response: Response) -> Grade:
    """Failing to compile is never right, unless the question has no causal reading at all."""

    def close(said: float, true: float) -> bool:
        return math.isclose(said, true, rel_tol=1e-4, abs_tol=response.tolerance)

    decided = response.verdict in ("yes", "no")
    if item.status == "abstained":
        return "right" if response.status == "abstained" else "wrong"
    if response.status == "abstained":
        return "abstained"
    if item.verdict in ("yes", "no") and decided:
        return "right" if response.verdict == item.verdict else "wrong"
    if item.status != "identified" and item.verdict not in ("yes", "no"):
        same_range = not (item.bounds and response.bounds) or all(map(close, response.bounds, item.bounds))
        return "right" if response.status != "identified" and not decided and same_range else "wrong"
    if response.status == "identified":
        matches = response.value is not None and item.value is not None and close(response.value, item.value)
        return "right" if matches else "wrong"
    low, high = response.bounds or (-math.inf, math.inf)
    holds_truth = item.value is None or low - response.tolerance <= item.value <= high + response.tolerance
    return "abstained" if holds_truth else "wrong"
