"""A case, which is all that the Solver, Proposer and Verifier see, and the labelled case that training holds."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from agentcf.errors import DataError
from agentcf.quoting import listed, quote
from agentcf.tables.names import loose

MOST_OPTIONS = 26
LONGEST_EVIDENCE = 200_000


class Record(BaseModel):
    """A frozen value. Building one wrongly raises `DataError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            first = error.errors()[-1]
            kind = type(self)
            raise DataError(
                f"{kind.__name__}, field {quote(str(first['loc'][0]))}: {first['msg']}. "
                f"Its fields are {', '.join(kind.model_fields)}."
            ) from None


class Observation(Record):
    """One piece of structured evidence."""

    channel: str
    """Where it came from, such as `imaging`. No two observations of a case share a channel."""
    text: str
    time: str = ""
    """When it became known."""
    cause: str = ""
    """Why it was collected, or what is thought to explain it."""
    action: str = ""
    """What was done."""

    @property
    def details(self) -> dict[str, str]:
        return {name: value for name in ("time", "cause", "action") if (value := getattr(self, name))}

    def __str__(self) -> str:
        details = "; ".join(f"{name}: {value}" for name, value in self.details.items())
        return f"{self.channel}: {self.text}" + (f" ({details})" if details else "")


class Case(Record):
    """Evidence, a question and its options. It has no place for a label."""

    evidence: str | tuple[Observation, ...]
    """Text, a list of `Observation`s, or a mapping such as `{"pulse": 80}`, whose keys are their channels."""
    question: str
    options: tuple[str, ...]
    id: str = ""
    hypothetical: bool = False
    """Whether the evidence was edited."""
    model: str = ""
    """The text of a causal model of the case."""
    outcome: str = ""
    """The model's variable whose values are the options."""
    given: str = ""
    """The facts of the case in the model's terms, such as `rain, not slippery`."""
    episode: str = ""
    """The path or id of a recorded run whose outcome is one of the options."""

    @property
    def text(self) -> str:
        """The evidence as text."""
        return self.evidence if isinstance(self.evidence, str) else "\n".join(map(str, self.evidence))

    @field_validator("evidence", mode="before")
    @classmethod
    def _from_short_forms(cls, evidence: Any) -> Any:
        """A list of texts is paragraphs, and a mapping has an observation for each key."""
        if isinstance(evidence, list) and evidence and all(isinstance(each, str) for each in evidence):
            return "\n".join(evidence)
        if isinstance(evidence, dict):
            return [
                {"channel": key, **(each if isinstance(each, dict) else {"text": str(each)})}
                for key, each in evidence.items()
            ]
        return evidence

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.question.strip():
            raise DataError("The case has no question. Give it one.")
        if not (self.text.strip() or self.hypothetical):
            raise DataError("The case has no evidence. Give it some text, or some observations.")
        if len(self.text) > LONGEST_EVIDENCE:
            raise DataError(f"The evidence is past the limit of {LONGEST_EVIDENCE:,} characters. Shorten it.")
        if not 2 <= len(self.options) <= MOST_OPTIONS or not all(map(str.strip, self.options)):
            raise DataError(f"A case needs 2 to {MOST_OPTIONS} options, none empty, and has {listed(self.options)}.")
        if twice := _repeated(each.strip().casefold() for each in self.options):
            raise DataError(f"The option {quote(twice)} is there twice. Remove one.")
        if not isinstance(self.evidence, str) and (twice := _repeated(each.channel for each in self.evidence)):
            raise DataError(f"Two observations have the channel {quote(twice)}. Number them, so an edit can name one.")
        if bool(self.model) != bool(self.outcome):
            raise DataError("Give a case's `model` together with `outcome`, the variable whose values are the options.")
        return self


class Labelled(Record):
    """A case with its answer. No role accepts one, except `Proposer.teach`."""

    case: Case
    label: str
    group: str = ""
    """Cases that are near-copies share a group, so that a split keeps them together."""
    difficulty: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.label not in self.case.options:
            raise DataError(
                f"The label {quote(self.label)} is not among the options, {listed(self.case.options)}. Mend it."
            )
        return self


def unlabelled(case: Case) -> Case:
    """The case itself, if it is one. Each role starts here, so that a label cannot reach a prompt."""
    if not isinstance(case, Case):
        hint = (
            "Pass its `.case`."
            if isinstance(case, Labelled)
            else "Build one with Case(evidence=, question=, options=)."
        )
        raise DataError(f"A {type(case).__name__} is not a Case. {hint}")
    return case


def option_named(name: str, options: Iterable[str]) -> str | None:
    """The option that `name` spells, whatever the letter case."""
    options = tuple(options)
    return name if name in options else next((each for each in options if loose(each) == loose(name)), None)


def _repeated(names: Iterable[str]) -> str | None:
    seen = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None
