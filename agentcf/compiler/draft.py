"""What a language model makes of a text. Hosted models write it as JSON, and the embedded one as short lines."""

from pydantic import BaseModel

from agentcf.errors import AgentCFError


class CannotCompile(AgentCFError):
    """The text could not be made into a model and a query. The message says what is missing."""


class Rejected(Exception):
    """A draft fails the checks. Each argument is one problem."""


class Cited(BaseModel):
    sentences: list[int] = []
    text: str


class Conversion(BaseModel):
    written: str
    value: str


class Asked(BaseModel):
    sentences: list[int] = []
    supposed: list[Cited] = []
    target: str
    yes_no: bool = False
    unit: str = ""
    in_general: bool = False


class Draft(BaseModel):
    about: str = ""
    new_story: bool = False
    conversions: list[Conversion] = []
    lines: list[Cited] = []
    dropped: list[Cited] = []
    forgotten: list[Cited] = []
    observed: list[Cited] = []
    questions: list[Asked] = []
    unused_sentences: list[int] = []
    unused_numbers: list[str] = []
    cannot_answer: str = ""


def parts_of(draft: Draft) -> list[Cited]:
    """Everything that the draft writes in the notation."""
    asked = [Cited(sentences=each.sentences, text=each.target) for each in draft.questions]
    supposed = [change for each in draft.questions for change in each.supposed]
    return [*draft.lines, *draft.dropped, *draft.forgotten, *draft.observed, *supposed, *asked]


def source_of(numbers: list[int], sentences: list[str]) -> str:
    return " ".join(sentences[number - 1] for number in sorted({*numbers}))
