"""From a question's values to its query: what was seen in the actual call, what is changed, and what is asked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.programs.mentions import INPUT, Mention, mentions_in, unclear
from agentcf.compiler.programs.subject import Subject
from agentcf.compiler.programs.wording import asks_between, is_afresh, is_in_question, is_supposed
from agentcf.language.answer import Value
from agentcf.language.expression import literal, plain
from agentcf.language.functions.parameters import remarked
from agentcf.language.functions.program import defaults_of
from agentcf.language.functions.ranges import NUMBER, Range, any_name, listed
from agentcf.language.functions.translation import RESULT
from agentcf.language.printer import unparse

_NOT_ABOUT_VALUES = re.compile(
    r"(?i)\b(?:why|caus\w+|affect\w*|depend\w*|differences?|how much|how many|largest|smallest|maximum|minimum)\b"
    r"[^\n]*\?"
)
_OF_A_VARIABLE = r"(?:values?|of|would|could|is|was|are|the|must|might|possible|can|were|did|does|will|all|hidden|set)"


class NotAboutValues(CannotCompile):
    """The question is of another kind than what a variable would be."""


@dataclass(frozen=True)
class Asked:
    target: str
    changes: Mapping[str, str]
    given: tuple[str, ...]
    ranges: Mapping[str, Range]
    """For the parameters and constants: the values that they take in this question."""
    event: str | None
    """Such as `= 7`, if the question is whether the target has some value."""
    afresh: bool

    def in_changed_world(self, variable: str) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.changes.items())
        return f"{variable}[{settings}]" if settings else variable

    def term(self, op: str, subject: str) -> str:
        return f"{op}({subject}{' | ' * bool(self.given)}{', '.join(self.given)})"


def read_question(subject: Subject) -> Asked:
    text = subject.prose.without(subject.prose.ranges, "in a range")
    mentions = mentions_in(text, subject.words)
    if not mentions or _NOT_ABOUT_VALUES.search(text):
        raise NotAboutValues("The question does not ask for a value. Say what was passed, and what is to be changed.")
    mentions, ranges = _with_owners(mentions, subject, text)
    events = [each for each in mentions if each.owner == RESULT and is_in_question(text, each.at)]
    mentions = [each for each in mentions if each not in events]
    seen = [each for each in mentions if each.owner == RESULT]
    target = _target(text, subject)
    if len({each.value for each in seen if each.sign == "="}) > 1:
        raise unclear(text, seen[-1].at, "a second call is described, and only one can be read")
    if len(events) > 1 or (events and target != RESULT):
        raise unclear(text, events[-1].at, "it is not clear what is asked")
    actual, changed = _divided([each for each in mentions if each.owner != RESULT], seen, text)
    hidden = [name for name in subject.words.variables if name not in {each.owner for each in changed}]
    draws = bool(re.search(r"\b(?:rand\w*|choices?|uniform|gauss)\(", subject.program.text))
    if afresh := bool(seen) and target == RESULT and is_afresh(text, any_name(hidden), draws):
        seen, actual = [], [each for each in actual if each.owner in subject.words.parameters]
    if seen and target == RESULT and not changed:
        changed = [each for each in actual if each.at > seen[-1].at and asks_between(text, each.at, len(text))]
        actual = [each for each in actual if each not in changed]
        if not changed:
            raise unclear(text, len(text) - 1, "nothing is changed from the call that was seen")
    known = {each.owner: each.value for each in actual if each.sign == "=" and each.value is not None}
    known = {each.owner: preset for each in changed if (preset := subject.presets.get(each.owner)) is not None} | known
    settings = {each.owner: _setting(each, known, text) for each in changed}
    conditions = [f"{name}={_written(value)}" for name, value in known.items()]
    conditions += [_condition(each) for each in (*actual, *seen) if each.sign != "=" or each.owner == RESULT]
    conditions += _within({name: each for name, each in ranges.items() if name not in known}, subject)
    return Asked(
        target,
        {each.owner: _changed_to(each, settings[each.owner]) for each in changed},
        tuple(dict.fromkeys(conditions)),
        _domains(subject, ranges, known, settings, observed=bool(actual or seen)),
        f"{events[0].sign} {_written(events[0].value)}" if events else None,
        afresh,
    )


def stated_ranges(subject: Subject, valued: Sequence[str] = ()) -> dict[str, Range]:
    """A range that names no variable is that of the one parameter which nothing else settles."""
    ranges = {name: each.range for each in subject.prose.ranges for name in each.names}
    settled = {*ranges, *valued, *defaults_of(subject.program.function)}
    for each in subject.prose.ranges:
        if not each.names:
            left = [name for name in subject.words.parameters if name not in settled]
            if len(left) != 1:
                raise unclear(subject.prose.text, each.start, "it is not clear whose range is given")
            ranges[left[0]] = each.range
            settled.add(left[0])
    return ranges


def _with_owners(mentions: list[Mention], subject: Subject, text: str) -> tuple[list[Mention], dict[str, Range]]:
    """A value that is passed under no name goes to the one parameter that has neither a range nor a default."""
    hidden = {name for each in subject.prose.ranges for name in each.names} | remarked(subject.program).keys()
    parameters = subject.words.parameters
    visible = [name for name in parameters if name not in hidden | defaults_of(subject.program.function).keys()]
    named = [name for name in visible if any(each.owner == name for each in mentions)]
    options = next((each for each in (visible, named, parameters) if len(each) == 1), ())
    for each in mentions:
        if each.owner == INPUT and not options:
            raise unclear(text, each.at, f"it is not clear which parameter is given {_written(each.value)}")
    owned = [replace(each, owner=options[0]) if each.owner == INPUT else each for each in mentions]
    return owned, stated_ranges(subject, [each.owner for each in owned])


def _target(text: str, subject: Subject) -> str:
    name = any_name([each for each in subject.words.variables if each not in subject.words.outputs])
    asking = rf"(?i)\b(?:what|which|find|list|determine)(?: {_OF_A_VARIABLE}){{0,6}} ({name})(?! ?(?:=|of)? ?{NUMBER})"
    found = re.findall(asking, text)
    also_output = re.search(rf"{asking}[^\n]*\b(?:and|then)\b[^\n]*\b(?:what|which)\b", text)
    return found[-1] if found and not also_output else RESULT


def _divided(mentions: list[Mention], seen: list[Mention], text: str) -> tuple[list[Mention], list[Mention]]:
    """Those that describe the actual call, and those that change it."""

    def remoteness(each: Mention) -> tuple[bool, bool, bool, int]:
        start, end = sorted((each.at, seen[0].at if seen else each.at))
        apart = asks_between(text, start, end) if seen else False
        return each.role != "actual", apart, is_supposed(text, each.at), end - start

    def is_change(each: Mention) -> bool:
        leads_to_output = bool(seen) and each.at < seen[0].at and not asks_between(text, each.at, seen[0].at)
        return each.role != "actual" and is_supposed(text, each.at) and not leads_to_output

    actual = [each for each in mentions if each.sign not in ("=", "+", "*")]
    if supposed := next(filter(is_change, actual), None):
        raise unclear(text, supposed.at, f"`{supposed.owner}` is not given one new value")
    changed = []
    for owner in dict.fromkeys(each.owner for each in mentions):
        own = [each for each in mentions if each.owner == owner and each not in actual]
        new = [each for each in own if each.role == "changed"]
        rest = sorted((each for each in own if each not in new), key=remoteness)
        others = [each for each in rest if each.value != rest[0].value]
        if rest and (others or new or not all(map(is_change, rest))):
            actual.append(rest[0])
            new += others
        else:
            new += rest
        if len({(each.sign, each.value) for each in new}) > 1:
            raise unclear(text, new[-1].at, f"`{owner}` is given more than one new value")
        changed += new[:1]
    return actual, changed


def _written(value: Value | None) -> str:
    return "" if value is None else unparse(literal(value))


def _condition(mention: Mention) -> str:
    sign = "=" if mention.sign == "=" else f" {mention.sign} "
    return f"{mention.owner}{sign}{_written(mention.value)}".strip()


def _setting(change: Mention, known: Mapping[str, Value], text: str) -> Value | None:
    """The new value, or None if it is relative to one that is not known."""
    old, amount = known.get(change.owner), change.value
    if change.sign == "=" or old is None:
        return amount if change.sign == "=" else None
    if isinstance(old, str) or not isinstance(amount, int | float):
        raise unclear(text, change.at, "text is changed by an amount")
    return plain(round(old + amount if change.sign == "+" else old * amount, 12))


def _changed_to(change: Mention, value: Value | None) -> str:
    return f"{change.owner} {change.sign} {_written(change.value)}" if value is None else _written(value)


def _within(ranges: Mapping[str, Range], subject: Subject) -> Iterator[str]:
    """The ranges that no declaration can hold: of a real input with no prior, or of a variable that is computed."""
    for name, each in ranges.items():
        declared = name in subject.words.parameters
        if each.ends and not (declared and each.uniform):
            yield f"{_written(each.ends[0])} <= {name} <= {_written(each.ends[1])}"
        elif each.values and not declared:
            yield f"{name} in {{{', '.join(map(_written, each.values))}}}"


def _domains(
    subject: Subject,
    ranges: Mapping[str, Range],
    known: Mapping[str, Value],
    settings: Mapping[str, Value | None],
    observed: bool,
) -> dict[str, Range]:
    domains = {name: each for name, each in ranges.items() if name in subject.words.parameters}
    for name in dict.fromkeys([*subject.words.parameters, *subject.presets]):
        # An input's actual value is open if it is only ever changed. That matters only if something was observed.
        if name in known or (settings.get(name) is not None and not observed):
            domains[name] = listed([each for each in (known.get(name), settings.get(name)) if each is not None])
    return domains
