"""Users' own examples, from a table."""

from pathlib import Path

from agentcf.errors import AgentCFError, DataError
from agentcf.evolve import compact
from agentcf.evolve.case_table import read_cases
from agentcf.evolve.cases import Labelled, option_named
from agentcf.evolve.solver import Decision
from agentcf.evolve.training.examples import ROLES, Example
from agentcf.quoting import listed, quote
from agentcf.tables import read_table

_NEEDED = ("draft", "role", "proposal")


def read_reviewed(table: object) -> list[Example]:
    """A table of labelled cases that also has the columns `draft`, `role` and `proposal`, and perhaps `source`.

    `proposal` holds the compact form, in one cell. Every edit must apply, and unless the role is `insufficient`,
    `Real:` must be the label. For a right draft, `none` teaches the model to abstain.
    """
    whole = read_table(table)
    own = read_table(whole, [*_NEEDED, "source"])
    for name in _NEEDED:
        own.column(name)
    cells = {name: column.texts() for name, column in own.columns.items()}
    rows = zip(*(column.tolist() for column in whole.columns.values()), strict=True)
    filled = [at for at, row in enumerate(rows) if any(cell is not None for cell in row)]
    cases = read_cases(table)
    if len(cases) != len(filled):
        raise DataError(f"{own.name} has a row with no case in it. Fill in its evidence, or remove the row.")
    examples = []
    for at, labelled in zip(filled, cases, strict=True):
        try:
            examples.append(_example(labelled, {name: cells[name][at] for name in cells}, Path(own.name).name))
        except AgentCFError as error:
            raise DataError(f"{own.name}, data row {at + 1}: {error}") from None
    return examples


def _example(labelled: Labelled, row: dict[str, str], file: str) -> Example:
    case = labelled.case
    if empty := next((name for name in _NEEDED if not row[name]), None):
        raise DataError(f"the {empty} is empty. Fill it in, or remove the row.")
    if (drafted := option_named(row["draft"], case.options)) is None:
        raise DataError(f"the draft {quote(row['draft'])} is none of the options, {listed(case.options)}. Mend it.")
    if (role := next((each for each in ROLES if each == row["role"].casefold()), None)) is None:
        raise DataError(f"the role {quote(row['role'])} is none of {listed(ROLES)}. Mend it.")
    draft = Decision(answer=drafted, probabilities={option: float(option == drafted) for option in case.options})
    reply = compact.write(compact.parse(row["proposal"], case, draft))
    return Example(role=role, source=row.get("source") or file, labelled=labelled, draft=draft, reply=reply)
