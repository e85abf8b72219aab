"""Put new lines into a model, in the place of those that they supersede."""

from collections.abc import Collection, Sequence

from agentcf.errors import ModelError
from agentcf.language.answer import Reading
from agentcf.language.statements import (
    Arrows,
    Conditional,
    Domain,
    Fact,
    Mechanism,
    Statement,
    Steps,
    read_statement,
)
from agentcf.language.tokens import Fault


def statement_of(reading: Reading) -> Statement:
    try:
        statement = read_statement(reading.line)
    except Fault as fault:
        raise ModelError(f"`{reading.line}`: {fault}") from None
    if statement is None:
        raise ModelError(f"`{reading.line}` is not a statement. Remove it.")
    return statement


def subject_of(statement: Statement) -> str | None:
    """The one variable that a line describes, if there is just one."""
    if isinstance(statement, Mechanism | Conditional | Domain):
        return statement.variable
    if isinstance(statement, Arrows) and len(statement.groups) == 2 and len(statement.groups[1]) == 1:
        return statement.groups[1][0]
    if isinstance(statement, Fact) and statement.left.op == "P" and len(events := statement.left.args[0].args) == 1:
        return events[0].text if events[0].op == "name" else None
    return None


def merged(lines: Sequence[Reading], new: Sequence[Reading], removed: Collection[Reading] = ()) -> tuple[Reading, ...]:
    """Each new line stands where the first that it replaces stood, or else at the end."""
    waiting = {each: statement_of(each) for each in new}
    arriving = list(waiting.values())
    kept: list[Reading] = []
    for line in lines:
        old = statement_of(line)
        if line not in removed and not any(_supersedes(each, old) for each in arriving):
            kept.append(line)
            continue
        for reading, each in list(waiting.items()):
            if _supersedes(each, old) or (subject_of(old) and subject_of(each) == subject_of(old)):
                kept.append(reading)
                del waiting[reading]
    return (*kept, *waiting)


def _supersedes(new: Statement, old: Statement) -> bool:
    if new.body() == old.body():
        return True
    if isinstance(new, Steps) and isinstance(old, Steps):
        return new.template.partition("=")[0] == old.template.partition("=")[0]
    if isinstance(new, Fact) and isinstance(old, Fact):
        return (new.left, new.relation) == (old.left, old.relation)
    if subject_of(new) is None or subject_of(new) != subject_of(old):
        return False
    if isinstance(new, Mechanism | Conditional):
        return not isinstance(old, Domain) or old.values in (None, (0, 1))
    if isinstance(old, Mechanism) and old.expression.op == "bernoulli":
        return isinstance(new, Domain) or (isinstance(new, Fact) and not any(each.args for each in new.left.args[1:]))
    return isinstance(new, Domain) and isinstance(old, Domain | Mechanism | Conditional)
