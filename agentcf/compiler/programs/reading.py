"""From a question's values to its query: what was seen in the actual call, what is changed, and what is asked."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.programs.mentions import HIDDEN, INPUT, Mention, Unclear, blanked, mentions_in
from agentcf.compiler.programs.moods import asks_between, divided, is_afresh, is_in_question
from agentcf.compiler.programs.subject import Subject
from agentcf.language.answer import Value
from agentcf.language.expression import literal, plain
from agentcf.language.functions.parameters import remarked
from agentcf.language.functions.program import defaults_of
from agentcf.language.functions.ranges import NUMBER, Range, any_name, listed
from agentcf.language.functions.translation import RESULT
from agentcf.language.printer import unparse
from agentcf.language.tokens import quote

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
    text = subject.prose.text
    for each in subject.prose.ranges:
        text = blanked(text, each.start, each.end, ";")
    try:
        return _read(text, subject)
    except Unclear as why:
        raise type(why)(
            why.at,
            f"In {quote(subject.prose.sentence(why.at), 120)}, {why}. Name the variables, as in "
            '"With x = 3 it returned 7. What could it have returned had x been 5?", or use a hosted language model.',
        ) from None


def _read(text: str, subject: Subject) -> Asked:
    mentions = mentions_in(text, subject.words)
    if not mentions or _NOT_ABOUT_VALUES.search(text):
        raise NotAboutValues("The question does not ask for a value. Say what was passed, and what is to be changed.")
    mentions = _with_defaults(_with_owners(mentions, subject), subject)
    ranges = _ranges(subject, {each.owner for each in mentions})
    events = [each for each in mentions if is_in_question(text, each.at, each.owner)]
    seen = [each for each in mentions if each.owner == RESULT and each not in events]
    if len({each.value for each in seen if each.sign == "="}) > 1:
        raise Unclear(seen[-1].at, "a second call is described, and only one can be read")
    actual, changed = divided([each for each in mentions if each not in (*seen, *events)], seen, text)
    target = _target(text, subject, bool(changed))
    if len(events) > 1 or (events and target != RESULT):
        raise Unclear(events[-1].at, "it is not clear what is asked")
    target = events[0].owner if events else target
    hidden = [name for name in subject.words.variables if name not in {each.owner for each in changed}]
    draws = bool(re.search(r"\b(?:rand\w*|choices?|uniform|gauss)\(", subject.program.text))
    if afresh := bool(seen) and target == RESULT and is_afresh(text, any_name(hidden), draws):
        seen, actual = [], [each for each in actual if each.owner in subject.words.parameters]
    if seen and target == RESULT and not changed:
        changed = [each for each in actual if each.at > seen[-1].at and asks_between(text, each.at, len(text))]
        actual = [each for each in actual if each not in changed]
        if not changed:
            raise Unclear(len(text) - 1, "nothing is changed from the call that was seen")
    known = {each.owner: subject.presets[each.owner] for each in changed if each.owner in subject.presets}
    known |= {each.owner: each.value for each in actual if each.sign == "=" and each.value is not None}
    settings = {each.owner: _setting(each, known) for each in changed}
    conditions = [f"{name}={_written(value)}" for name, value in known.items()]
    conditions += [_condition(each) for each in (*actual, *seen)]
    conditions += _within({name: each for name, each in ranges.items() if name not in known}, subject)
    return Asked(
        target,
        {each.owner: _changed_to(each, settings[each.owner]) for each in changed},
        tuple(dict.fromkeys(conditions)),
        _domains(subject, ranges, known, settings, observed=bool(actual or seen)),
        f"{events[0].sign} {_written(events[0].value)}".strip() if events else None,
        afresh,
    )


def _with_owners(mentions: list[Mention], subject: Subject) -> list[Mention]:
    """The input is the one parameter with neither a range nor a default. The hidden input is the one with a range."""
    hidden = {name for each in subject.prose.ranges for name in each.names} | remarked(subject.program).keys()
    parameters = subject.words.parameters
    visible = [name for name in parameters if name not in hidden | defaults_of(subject.program.function).keys()]
    named = [name for name in visible if any(each.owner == name for each in mentions)]
    owners = {INPUT: next((each for each in (visible, named, parameters) if len(each) == 1), ()), HIDDEN: [*hidden]}
    for each in mentions:
        if each.owner in owners and len(owners[each.owner]) != 1:
            raise Unclear(each.at, f"it is not clear which variable is {each.owner}")
    return [replace(each, owner=owners[each.owner][0]) if each.owner in owners else each for each in mentions]


def _with_defaults(mentions: list[Mention], subject: Subject) -> list[Mention]:
    """An argument that one call passes, and another leaves out, has its default in the other."""
    passed = {(each.at, each.owner) for each in mentions if each.in_call}
    every = itertools.product({at for at, _ in passed}, {name for _, name in passed} & subject.presets.keys())
    return [*mentions, *(Mention(name, subject.presets[name], at) for at, name in sorted({*every} - passed))]


def _ranges(subject: Subject, valued: set[str]) -> dict[str, Range]:
    """A range that names no variable is that of the one parameter which nothing else settles."""
    ranges = {name: each.range for each in subject.prose.ranges for name in each.names}
    for each in subject.prose.ranges:
        if not each.names:
            settled = {*ranges, *valued, *defaults_of(subject.program.function)}
            left = [name for name in subject.words.parameters if name not in settled]
            if len(left) != 1:
                raise Unclear(each.start, "it is not clear whose range is given")
            ranges[left[0]] = each.range
    return ranges


def _target(text: str, subject: Subject, changes: bool) -> str:
    """The variable that a question word points at. A change cannot reach a parameter, so none is then meant."""
    words = subject.words
    name = any_name({*words.variables} - {*words.outputs, *(words.parameters if changes else ())})
    opening = r"(?<!know )(?<!idea )(?<!sure )(?<!see )(?<!saw )\b(?:what|which|find|list|determine)"
    found = re.findall(rf"(?i){opening}(?: {_OF_A_VARIABLE}){{0,6}} ({name})(?! ?(?:=|of)? ?{NUMBER})", text)
    return found[-1] if found else RESULT


def _written(value: Value | None) -> str:
    return "" if value is None else unparse(literal(value))


def _condition(mention: Mention) -> str:
    sign = "=" if mention.sign == "=" else f" {mention.sign} "
    return f"{mention.owner}{sign}{_written(mention.value)}".strip()


def _setting(change: Mention, known: Mapping[str, Value]) -> Value | None:
    """The new value, or None if it is relative to one that is not known."""
    old, amount = known.get(change.owner), change.value
    if change.sign == "=" or old is None:
        return amount if change.sign == "=" else None
    if isinstance(old, str) or not isinstance(amount, int | float):
        raise Unclear(change.at, "text is changed by an amount")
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
            values = [each for each in (known.get(name), settings.get(name)) if each is not None]
            stated = domains.get(name)
            fits = stated and {*values} <= {*(stated.values or ())}
            domains[name] = replace(stated, assumed=False) if stated and fits else listed(values)
    return domains
