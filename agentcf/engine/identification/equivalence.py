"""When two terms are one number: `P(y | a, b)` and `P(y=1 | b, a)`, or `P(y | x)` and `P(y[x=1])` if unconfounded."""

from collections.abc import Hashable

from agentcf.engine.cache import cached
from agentcf.engine.errors import Inapplicable
from agentcf.engine.identification.domains import Domains
from agentcf.engine.identification.response_types import expansion_of
from agentcf.engine.twin_network import literals
from agentcf.language.expression import Expr, all_of, equals, in_actual_world, literal
from agentcf.language.structure import Structure


def _is_binary(structure: Structure, subject: Expr) -> bool:
    inner = in_actual_world(subject)
    return inner.op == "name" and set(Domains(structure)[inner.text] or (2,)) <= {0, 1}


def events_in(structure: Structure, events: tuple[Expr, ...]) -> frozenset[tuple[Expr, float | None]]:
    """Each subject with its value. None means any but 0."""
    return frozenset((s, 1.0 if value is None and _is_binary(structure, s) else value) for s, value in literals(events))


def complement(structure: Structure, chance: Expr) -> Expr:
    """`P(not a | b)`, for `P(a | b)`."""
    (subject, value), *others = events_in(structure, chance.subjects)
    if not others and value in (0, 1) and _is_binary(structure, subject):
        opposite = equals(subject, literal(0 if value else 1))
    else:
        opposite = subject if not others and value == 0 else Expr("not", (all_of(chance.subjects),))
    return chance._replace(args=(Expr("list", (opposite,)), *chance.args[1:]))


def syntactic_key(structure: Structure, term: Expr) -> Hashable:
    """Equal for terms that differ only in the order and spelling of their events."""
    subjects, given, do = term.parts
    is_chance = term.op == "P" or (term.op == "E" and _is_binary(structure, subjects[0]))
    head = events_in(structure, subjects) if is_chance else (term.op, term.number, subjects)
    return head, events_in(structure, given), frozenset(do)


def semantic_key(structure: Structure, term: Expr) -> Hashable:
    """Equal for terms that have one value in every model with the graph and mechanisms."""

    def make() -> Hashable:
        try:
            top, bottom, _ = expansion_of(structure).ratio(term)
        except Inapplicable:
            return syntactic_key(structure, term)
        return frozenset(top.items()), frozenset(bottom.items())

    return cached(structure.cache, ("semantic key", term), make)
