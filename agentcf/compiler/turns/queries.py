"""Change one part of a query, and keep the rest."""

from collections.abc import Callable, Iterable, Sequence

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.turns.context import updated
from agentcf.language.expression import (
    TERMS,
    VERBS,
    Expr,
    had,
    literal,
    names_in,
    rewrite,
    setting,
    settings_in,
    walk,
)

_VALUED = (*TERMS, "distribution")


def evidence_in(query: Expr) -> tuple[Expr, ...]:
    """What every term of the query takes as observed."""
    groups = [node.args[node.op != "abduce"].args for node in walk(query) if node.op in (*TERMS, *VERBS)]
    return tuple(event for event in groups[0] if all(event in group for group in groups)) if groups else ()


def supposed_in(query: Expr) -> tuple[Expr, ...]:
    """The settings of the query's first imagined world."""
    worlds = (node.args[1:] if node.op == "world" else node.args[2].args for node in _holders(query))
    return next(filter(None, worlds), ())


def target_of(query: Expr) -> Expr | None:
    """The outcome that the query is about."""
    if query.op in ("cause", "affects"):
        return query.args[0].args[-1] if query.op == "cause" else query.args[1].args[0]
    first = next((node for node in walk(query) if node.op in (*TERMS, *VERBS) and node.op != "abduce"), None)
    return first and _actual(first.args[0].args[0])


def acts_in_general(query: Expr) -> bool:
    """Whether it intervenes with `do`, on no case in particular."""
    return any(node.op in _VALUED and node.args[2].args for node in walk(query))


def with_evidence(query: Expr, news: Sequence[Expr], forgotten: Iterable[str] = (), actual: bool = True) -> Expr:
    """`actual` evidence is about what happened, and so cannot be read in the world after a `do`."""

    def revised(node: Expr) -> Expr:
        subjects, given, do = (group.args for group in node.args)
        if node.op == "abduce":
            return _term(node, updated(subjects, news, forgotten), given, do)
        if news and do and actual:
            subjects, do = tuple(_imagined(each, do) for each in subjects), ()
        if node.op in ("cause", "causes"):
            subjects = tuple(next((new for new in news if names_in(new) == names_in(old)), old) for old in subjects)
        return _term(node, subjects, updated(given, news, forgotten), do)

    return _each(query, {*TERMS, *VERBS} - {"knockout"}, revised)


def with_settings(query: Expr, settings: Sequence[Expr], added: bool = False) -> Expr:
    """The query with another intervention, or with one more. In a contrast, the baseline follows suit."""
    first = supposed_in(query)
    terms = [node for node in walk(query) if node.op in _VALUED]
    if not terms or any(len({each.args[1:] for each in walk(node) if each.op == "world"}) > 1 for node in terms):
        raise CannotCompile("The last question has no single change to replace. Ask the new one in full.")
    names = {each.text for each in settings}

    def revised(node: Expr) -> Expr:
        subjects, given, do = (group.args for group in node.args)
        old = supposed_in(node)
        if first and not old:
            return node
        new = tuple(settings) if old == first or added else tuple(map(_opposite, settings))
        new = (*(each for each in old if added and each.text not in names), *new)
        subjects = tuple(map(_actual, subjects))
        if both := names.intersection(name for each in subjects for name in names_in(each)):
            raise CannotCompile(f"That would both set and ask about `{min(both)}`. Say which outcome you mean.")
        if do and not any(map(names_in, new)):
            return _term(node, subjects, updated(given, (), names), new)
        return _term(node, tuple(_imagined(each, new) for each in subjects), given, ())

    return _each(query, _VALUED, revised)


def with_target(query: Expr, target: Expr, is_amount: bool) -> Expr:
    """The same question about another outcome."""
    if query.op in ("cause", "affects"):
        return _with_part(query, 1, target)
    if target_of(query) is None:
        raise CannotCompile("The last question has no outcome to replace. Ask the new one in full.")

    def revised(node: Expr) -> Expr:
        subjects, given, do = (group.args for group in node.args)
        if node.op in ("P", "E"):
            node = node._replace(op="E" if is_amount else "P")
        subject = _variable(target) if node.op == "knockout" else _imagined(target, settings_in(subjects[0]))
        # A variable that is taken as seen, and that nothing can change, would answer for itself.
        seen = names_in(target) if node.op in _VALUED and not settings_in(subject) else ()
        return _term(node, (subject,), updated(given, (), seen), do)

    return _each(query, (*TERMS, *VERBS), revised)


def with_cause(query: Expr, cause: Expr) -> Expr:
    """A `cause` or `affects` question about another candidate."""
    return _with_part(query, 0, cause)


def _with_part(query: Expr, place: int, event: Expr) -> Expr:
    if query.op == "affects":
        groups = list(query.args)
        groups[place] = Expr("list", (_variable(event),))
        return query._replace(args=tuple(groups))
    (cause, *effects), given, do = (group.args for group in query.args)
    return _term(query, (cause, event) if place else (event, *effects), given, do)


def _variable(event: Expr) -> Expr:
    return next(node for node in walk(event) if node.op == "name")


def _holders(query: Expr) -> list[Expr]:
    return [node for node in walk(query) if node.op in ("world", *_VALUED)]


def _each(query: Expr, ops: Iterable[str], revised: Callable[[Expr], Expr]) -> Expr:
    return rewrite(query, lambda node: revised(node) if node.op in ops else None)


def _term(like: Expr, *groups: Sequence[Expr]) -> Expr:
    return like._replace(args=tuple(Expr("list", tuple(group)) for group in groups))


def _actual(subject: Expr) -> Expr:
    return rewrite(subject, lambda node: _actual(node.args[0]) if node.op == "world" else None)


def _imagined(subject: Expr, settings: Sequence[Expr]) -> Expr:
    settings = list(dict.fromkeys(settings))
    return rewrite(subject, lambda node: had(node, *settings) if node.op in ("name", "world") else None)


def _opposite(change: Expr) -> Expr:
    if change.op != "set" or change.args[0].op != "number" or change.args[0].number not in (0, 1):
        raise CannotCompile(f"That does not say what value of `{change.text}` to compare with. Ask it in full.")
    return setting(change.text, literal(1 - change.args[0].number))
