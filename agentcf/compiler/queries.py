"""Build a query from what was observed, supposed and asked, and take one apart again."""

from collections.abc import Callable, Iterable, Sequence

from agentcf.compiler.context import Story, updated
from agentcf.errors import QueryError
from agentcf.language.expression import TERMS, VERBS, Expr, had, names_in, rewrite, walk
from agentcf.language.printer import unparse
from agentcf.language.query import read_query

VALUED = (*TERMS, "distribution")
_WITH_EVIDENCE = {*TERMS, *VERBS} - {"knockout"}


def read_settings(text: str) -> tuple[Expr, ...]:
    """Changes with commas between them, such as `full=0, redraw(flaky)`."""
    world, *others = read_query(f"E(y[{text}])").subjects
    if world.op != "world" or world.args[0].op != "name" or others:
        raise QueryError(f"`{text}` is not a list of changes. Write them as `full=0, load=load + 1`.")
    return world.args[1:]


def read_target(text: str) -> Expr:
    """A query, or a bare event for its probability. `abduce()` is about whatever was observed."""
    try:
        target = read_query(text)
    except QueryError:
        target = None
    if target and any(node.op in (*TERMS, *VERBS) or node.op == "list" for node in walk(target)):
        return target
    return read_query(text if text.startswith(tuple(f"{each}(" for each in (*TERMS, *VERBS))) else f"P({text})")


def built(target: Expr, supposed: Sequence[Expr], observed: Sequence[Expr]) -> Expr:
    """With no case to look at, a supposition is a plain `do`."""

    def imagined(node: Expr) -> Expr:
        subjects, given, do = node.parts
        general = all(each.op == "set" and not names_in(each) for each in supposed)
        if general and not (observed or given or do or any(each.op == "world" for each in walk(node))):
            return _term(node, subjects, (), supposed)
        return _term(node, [_imagined(each, supposed) for each in subjects], given, do)

    if supposed and not any(node.op in VALUED for node in walk(target)):
        raise QueryError(f"`{unparse(target)}` takes no supposition. Leave it out, or ask for `P(...)` or `E(...)`.")
    return with_evidence(_each(target, VALUED, imagined) if supposed else target, observed)


def evidence_in(query: Expr) -> tuple[Expr, ...]:
    """What every term of the query takes as observed."""
    groups = [node.args[node.op != "abduce"].args for node in walk(query) if node.op in (*TERMS, *VERBS)]
    return tuple(event for event in groups[0] if all(event in group for group in groups)) if groups else ()


def with_evidence(query: Expr, news: Sequence[Expr], stale: Sequence[Expr] = ()) -> Expr:
    """A term's own conditions stand, so that `P(y | x) > P(y | not x)` stays a contrast whatever was seen of x."""

    def revised(node: Expr) -> Expr:
        subjects, given, do = ([each for each in group.args if each not in stale] for group in node.args)
        if node.op == "abduce":
            return _term(node, updated(subjects, news), (), ())
        subjects = list(node.subjects)
        if news and do:  # What happened cannot be read in the world after a `do`.
            subjects, given = ([_imagined(each, do) for each in group] for group in (subjects, given))
            do = []
        own = {name for each in given if each.op != "world" for name in names_in(each) if each not in news}
        added = [each for each in news if own.isdisjoint(names_in(each))]
        if node.op in ("cause", "causes"):
            added = [each for each in added if each not in subjects]
        return _term(node, subjects, list(dict.fromkeys([*given, *added])), do)

    return _each(query, _WITH_EVIDENCE, revised)


def with_case(story: Story, events: Sequence[Expr]) -> Story:
    """The same model and question, for a case in which just these things were observed."""
    news = [each for each in events if each not in story.events]
    gone = [each for each in story.events if each not in events]
    if story.question and (news or gone):
        query = unparse(with_evidence(story.question.expression, news, gone))
        story = story.having(question=story.question.model_copy(update={"query": query}))
    return story.observing(events)


def _each(query: Expr, ops: Iterable[str], revised: Callable[[Expr], Expr]) -> Expr:
    return rewrite(query, lambda node: revised(node) if node.op in ops else None)


def _term(like: Expr, *groups: Sequence[Expr]) -> Expr:
    return like._replace(args=tuple(Expr("list", tuple(group)) for group in groups))


def _imagined(subject: Expr, settings: Sequence[Expr]) -> Expr:
    def in_world(node: Expr) -> Expr | None:
        if node.op == "world":
            own = {each.text for each in node.args[1:]}
            return had(node.args[0], *node.args[1:], *(each for each in settings if each.text not in own))
        return had(node, *settings) if node.op == "name" else None

    return rewrite(subject, in_world)
