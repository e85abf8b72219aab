"""Corrections to published labels, from a `label_audit.csv` beside the data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from agentcf.errors import DataError
from agentcf.evals.published.files import named, read_rows
from agentcf.evals.published.questions import Question, YesOrNo

AUDIT = "label_audit.csv"
CONTRADICTION = "label-contradicts-text"
_LAYOUT = "a table with the columns file, id (or question_id), label and recomputed"
_Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class Finding(BaseModel):
    """A question whose label differs from a recomputation."""

    file: _Word
    id: int | None = None
    question_id: int | None = None
    label: YesOrNo
    recomputed: _Word
    kind: _Word = CONTRADICTION

    @property
    def shows_an_error(self) -> bool:
        """A tie, a rounded number, a missing one or an impossible observation does not make the other label right."""
        return self.kind == CONTRADICTION and {self.label, self.recomputed} == {"yes", "no"}


def audited(questions: Sequence[Question], folder: Path) -> list[Question]:
    findings: dict[tuple[str, int], Finding] = {}
    for path in named(folder, AUDIT):
        for row, each in enumerate(read_rows(path, Finding, _LAYOUT), 1):
            if (number := each.question_id if each.id is None else each.id) is None:
                raise DataError(f"{path.name}, data row {row}: there is no id. Give {_LAYOUT}.")
            findings[each.file, number] = each

    def checked(question: Question) -> Question:
        if (found := findings.get((question.file.lower(), question.number))) is None:
            return question
        if found.label != question.published:
            raise DataError(
                f"{AUDIT} says that question {question.number} of {question.file} is labelled {found.label}, but it is "
                f"labelled {question.published}. The audit is of another release: replace it, or move it away."
            )
        return replace(question, audit="wrong" if found.shows_an_error else "doubtful")

    return list(map(checked, questions))
