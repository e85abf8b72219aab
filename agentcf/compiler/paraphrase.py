"""Say a query back in plain English, so that a user can check it without knowing the notation."""

from collections.abc import Iterable

from agentcf.language.expression import Expr, rewrite
from agentcf.language.printer import in_words, unparse

_RELATIONS = {"==": "is", "!=": "is not", ">": "is above", "<": "is below", ">=": "is at least", "<=": "is at most"}
_TERMS = {
    "P": "the chance that {}",
    "E": "the expected value of {}",
    "distribution": "the possible values of {}",
    "causes": "what brought it about that {}",
    "abduce": "what best explains that {}",
    "knockout": "what is affected if {} is removed",
    "rank_interventions": "which change does most for {}",
}
_GRAPH = {
    "affects": "{} can affect {}",
    "adjusts": "the effect of {} on {} is found by adjusting for {}",
    "separated": "{} is independent of {}, given {}",
}


def paraphrase(query: Expr, events: frozenset[str]) -> str:
    """`events` are the variables that are true or false."""
    said = _Speaker(events).quantity(query)
    return (
        f"{'Whether ' + said if query.op in (*_GRAPH, 'compare', 'and', 'or', 'not') else said[0].upper() + said[1:]}."
    )


class _Speaker:
    def __init__(self, events: frozenset[str]) -> None:
        self._events = events

    def quantity(self, node: Expr) -> str:
        if node.op in _GRAPH:
            groups = [in_words(map(_value, each.args)) or "nothing" for each in node.args]
            return _GRAPH[node.op].format(*groups, "nothing")
        if node.op in (*_TERMS, "quantile", "cause"):
            return self._term(node)
        parts = [self.quantity(each) for each in node.args]
        if node.op == "compare" and len(parts) == 2:
            return f"{parts[0]}, {_RELATIONS[node.text]} {parts[1]}"
        if node.op == "+" and len(parts) == 2 and node.args[1].op == "neg":
            return f"{parts[0]}, less {self.quantity(node.args[1].args[0])}"
        if node.op in ("and", "or"):
            return f", {node.op} ".join(parts)
        return f"it is not so that {parts[0]}" if node.op == "not" else unparse(node)

    def _term(self, node: Expr) -> str:
        subjects, given, do = node.parts
        worlds = {each.args[1:] for subject in subjects for each in _leaves(subject)}
        changes = worlds.pop() if len(worlds) == 1 else ()
        if changes:
            subjects = tuple(
                rewrite(each, lambda part: part.args[0] if part.op == "world" else None) for each in subjects
            )
        if node.op == "cause":
            said = f"whether the fact that {self._event(subjects[0])} is why {in_words(map(self._event, subjects[1:]))}"
        elif node.op == "quantile":
            said = f"the {node.number:.0%} quantile of {_value(subjects[0])}"
        else:
            say = self._event if node.op in ("P", "causes", "abduce") else _value
            said = _TERMS[node.op].format(in_words(map(say, subjects)))
        said += f" had {self._changes(changes, 'been')}" if changes else ""
        said += f" if we make {self._changes(do, 'be')}" if do else ""
        return said + (f", given that {in_words(map(self._event, given))}" if given else "")

    def _event(self, node: Expr) -> str:
        if node.op == "world":
            return f"({self._event(node.args[0])} had {self._changes(node.args[1:], 'been')})"
        if node.op == "not" and node.args[0].op == "name":
            return f"{_value(node.args[0])} is false"
        if node.op == "not":
            return f"it is not so that {self._event(node.args[0])}"
        if node.op in ("and", "or"):
            return f"({f' {node.op} '.join(map(self._event, node.args))})"
        if node.op == "compare" and len(node.args) == 2:
            return f"{_value(node.args[0])} {_RELATIONS[node.text]} {self._setting(node.args[0].text, node.args[1])}"
        return f"{_value(node)} is true"

    def _changes(self, changes: Iterable[Expr], verb: str) -> str:
        def said(change: Expr) -> str:
            if change.op == "redraw":
                return "drawn afresh"
            is_held = change.args[0].op == "name" and change.args[0].text == change.text
            return "as it was" if is_held else self._setting(change.text, change.args[0])

        return in_words(f"{_quoted(each.text)} {verb} {said(each)}" for each in changes)

    def _setting(self, variable: str, value: Expr) -> str:
        if variable in self._events and value.op == "number" and value.number in (0, 1):
            return "true" if value.number else "false"
        return _value(value)


def _leaves(subject: Expr) -> list[Expr]:
    if subject.op in ("world", "name"):
        return [subject]
    return [leaf for each in subject.args for leaf in _leaves(each)]


def _value(node: Expr) -> str:
    return _quoted(node.text) if node.op == "name" else unparse(node)


def _quoted(variable: str) -> str:
    return f"`{variable}`"
