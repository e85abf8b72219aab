"""Put new lines into a model, in the place of those that they supersede."""

import difflib
from collections.abc import Sequence

from agentcf.errors import ModelError
from agentcf.language.answer import Reading
from agentcf.language.expression import Expr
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


def statement_in(line: str) -> Statement:
    try:
        statement = read_statement(line.strip()) if len(line.strip().splitlines()) == 1 else None
    except Fault as fault:
        raise ModelError(f"`{line}`: {fault}") from None
    if statement is None:
        raise ModelError(f"{line!r} is not one statement. Give each an entry of its own.")
    return statement


def statement_of(reading: Reading) -> Statement:
    return statement_in(f"{reading.line}  # {reading.sentence}" if reading.sentence else reading.line)


def unsigned(event: Expr) -> Expr:
    return unsigned(event.args[0]) if event.op == "not" else event


def subject_of(statement: Statement) -> str | None:
    """The one variable that a line describes, if there is just one."""
    if isinstance(statement, Mechanism | Conditional | Domain):
        return statement.variable
    if isinstance(statement, Arrows) and len(statement.groups) == 2 and len(statement.groups[1]) == 1:
        return statement.groups[1][0]
    if isinstance(statement, Fact) and statement.left.op == "P" and len(events := statement.left.subjects) == 1:
        return event.text if (event := unsigned(events[0])).op == "name" else None
    return None


def misspelt(name: str, known: Sequence[str]) -> str | None:
    """The known name that this one nearly is. `pump_a` and `pump_b` are two things."""
    others = [each for each in known if each[:-1] != name[:-1] or len(each) != len(name)]
    return next(iter(difflib.get_close_matches(name, others, 1, 0.85 if len(name) > 4 else 0.75)), None)


def merged(lines: Sequence[Statement], new: Sequence[Statement]) -> list[Statement]:
    """Each new line stands where the first that it replaces stood, or else at the end."""
    standing = {each.body(): each for each in lines}
    # A line that is merely repeated keeps the sentence that it came from.
    arriving = [standing.get(each.body(), each) if not each.note else each for each in dict.fromkeys(new)]
    waiting, kept = list(arriving), []
    for old in lines:
        if not any(_supersedes(each, old) for each in arriving):
            kept.append(old)
            continue
        kept += [each for each in waiting if _supersedes(each, old)]
        waiting = [each for each in waiting if not _supersedes(each, old)]
    return [*kept, *waiting]


def _supersedes(new: Statement, old: Statement) -> bool:
    if new.body() == old.body():
        return True
    if isinstance(new, Steps) and isinstance(old, Steps):
        return new.template.partition("=")[0] == old.template.partition("=")[0]
    if isinstance(new, Fact) and isinstance(old, Fact):
        return _cell(new) == _cell(old) and (new.relation == old.relation or "=" in (new.relation, old.relation))
    if subject_of(new) is None or subject_of(new) != subject_of(old):
        return False
    if isinstance(new, Mechanism | Conditional):
        return not isinstance(old, Domain) or old.values in (None, (0, 1))
    if isinstance(old, Mechanism) and old.expression.op == "bernoulli":
        return isinstance(new, Domain) or (isinstance(new, Fact) and not any(each.args for each in new.left.args[1:]))
    return isinstance(new, Domain) and isinstance(old, Domain | Mechanism | Conditional)


def _cell(fact: Fact) -> object:
    """The rate of an event and that of its opposite are one number."""
    if fact.left.op != "P" or len(fact.left.subjects) > 1:
        return fact.left
    (event,), given, do = fact.left.parts
    return unsigned(event), frozenset(given), frozenset(do)
