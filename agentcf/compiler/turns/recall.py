"""Take a model's lines back into the small model's story, so that later sentences can add to them or correct them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.stories.notation import (
    OTHERWISE,
    Link,
    Mention,
    Rate,
    Rule,
    Terms,
    gives_amount,
    mentions,
    read_terms,
)
from agentcf.compiler.turns.lines import statement_of, subject_of
from agentcf.language.answer import Reading
from agentcf.language.expression import Expr, names_in, rewrite, walk
from agentcf.language.printer import unparse
from agentcf.language.statements import Arrows, Conditional, Confounded, Fact, Mechanism, read_expression

Told = Rate | Rule | Link

_SPOKEN = {"name", "number", "and", "or", "not", "compare", "if", "+", "neg", "*", "/", "bernoulli"}


def recall(reading: Reading) -> list[Told] | None:
    """What the line says, or None if the small model's notation cannot hold it."""
    statement, sentence = statement_of(reading), reading.sentence or ""
    name = subject_of(statement)
    if isinstance(statement, Confounded):
        return [Link(*statement.variables, True, sentence)]
    if name is None:
        return None
    if isinstance(statement, Arrows):
        return [Link(cause, name, False, sentence) for cause in statement.groups[0]]
    if isinstance(statement, Fact):
        _, given, do = (group.args for group in statement.left.args)
        if do or len(given) > 1 or statement.relation != "=" or statement.trials or not _is_spoken(*given):
            return None
        return [Rate(Mention(name), _terms(given[0]) if given else (), unparse(statement.right), sentence)]
    if not isinstance(statement, Mechanism | Conditional) or not _is_spoken(statement.expression):
        return None
    if statement.expression.op == "bernoulli":
        return list(_rows(name, statement.expression.args[0], sentence)) or None
    return [Rule(Mention(name), _terms(statement.expression), sentence)]


def effect_of(told: Told) -> str:
    return told.event.name if isinstance(told, Rate) else told.effect.name if isinstance(told, Rule) else told.effect


def standing(old: Sequence[Told], new: Sequence[Told], corrects: bool, adds: bool) -> list[Told]:
    """Of what was told about one variable, the part that the new statements leave in force."""
    rules, rates = [each for each in new if isinstance(each, Rule)], [each for each in new if isinstance(each, Rate)]
    causes = {each.name for rule in rules for each in mentions(rule.body)}

    def is_replaced(told: Told) -> bool:
        if isinstance(told, Rate):
            return any(_same_row(told, rate, old) for rate in rates) or bool(rules and corrects and not adds)
        if isinstance(told, Link):
            return bool(rules and corrects and not adds and not told.hidden)
        if adds and not gives_amount(told.body):
            return False
        restated = causes & {each.name for each in mentions(told.body)} or gives_amount(told.body)
        return corrects or bool(rules and restated)

    kept = [each for each in old if not is_replaced(each)]
    # The last row of a table is recalled as "otherwise", so a row that is new would silently take cases from it.
    if any(isinstance(each, Rate) and each.given == OTHERWISE for each in kept):
        for rate in rates:
            if not any(isinstance(each, Rate) and _same_row(each, rate, old) for each in old):
                raise CannotCompile(
                    f'"{rate.sentence}" matches none of the rates that `{rate.event.name}` has. '
                    "Say it as the rate that it replaces was said, or use /edit."
                )
    return kept


def with_rate(reading: Reading, rate: Rate) -> Reading | None:
    """A mechanism that lists separate ways, with a new chance for the way that the rate speaks of."""
    statement = statement_of(reading)
    if not isinstance(statement, Mechanism) or not names_in(statement.expression) or rate.event.negated:
        return None
    ways = statement.expression.args if statement.expression.op == "or" else (statement.expression,)
    spoken = {each.name for each in mentions(rate.given) if not each.negated}
    fitting = [way for way in ways if {*names_in(way)} == spoken and not any(node.op == "not" for node in walk(way))]
    if len(fitting) != 1 or sum(node.op == "bernoulli" for node in walk(fitting[0])) > 1:
        return None
    (way,), coin = fitting, read_expression(f"bernoulli({rate.chance})", asking=False)
    changed = rewrite(way, lambda node: coin if node.op == "bernoulli" else None)
    # That a sure cause now fails independently of the other ways is more than the rate says.
    is_guess = not any(node.op == "bernoulli" for node in walk(way))
    if is_guess:
        changed = Expr("and", (*(way.args if way.op == "and" else (way,)), coin))
    whole = rewrite(statement.expression, lambda node: changed if node is way else None)
    assumed = statement.assumed or (is_guess and len(ways) > 1 and not cues.INDEPENDENT.search(rate.sentence))
    line = "assume " * assumed + replace(statement, expression=whole).body()
    return Reading(line=line, sentence=" ".join(filter(None, [reading.sentence, rate.sentence])))


def _rows(name: str, chance: Expr, sentence: str) -> Iterator[Rate]:
    rows: list[tuple[Terms, Expr]] = []
    while chance.op == "if":
        rows.append((_terms(chance.args[1]), chance.args[0]))
        chance = chance.args[2]
    rows.append((OTHERWISE if rows else (), chance))
    if not any(names_in(each) for _, each in rows):
        yield from (Rate(Mention(name), given, unparse(each), sentence) for given, each in rows)


def _same_row(old: Rate, new: Rate, table: Sequence[Told]) -> bool:
    if old.given != OTHERWISE or new.given in ((), OTHERWISE):
        return {*old.given} == {*new.given}
    others = [each.given for each in table if isinstance(each, Rate) and each.given != OTHERWISE]
    names = {each.name for given in others for each in mentions(given)}
    is_last_cell = len(others) == 2 ** len(names) - 1 and not any({*given} == {*new.given} for given in others)
    return is_last_cell and {each.name for each in mentions(new.given)} == names


def _is_spoken(*expressions: Expr) -> bool:
    return all(node.op in _SPOKEN for each in expressions for node in walk(each))


def _terms(expression: Expr) -> Terms:
    return read_terms(re.sub(r"\bbernoulli\(", "chance(", unparse(expression, asking=False)))
