"""Rules, rates and links, from the outlines of their sentences."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.events import Stems
from agentcf.compiler.english.frames import (
    ANY_CONDITION,
    BEYOND_AN_OUTLINE,
    BRINGS_ABOUT,
    NAMES_THE_EVENT,
    SHARED_CAUSE,
    is_done,
    is_general,
    opens_a_condition,
    restates,
    tells_of_a_shared_cause,
)
from agentcf.compiler.english.outline import Outline, Span
from agentcf.compiler.english.phrases import phrase_of
from agentcf.compiler.stories.notation import (
    Link,
    Mention,
    Rate,
    Rule,
    Terms,
    joined,
    names_of,
    share_a_cause,
)
from agentcf.compiler.stories.story import Story

_IS_NOT_SO = re.compile(r"\b(?:not (?:the case|true|so)|false|untrue) that$")
_LISTS = re.compile(r"(?:, )?(?:or|and)?(?: whether)?")
_BY_ORDER = cue(r"latter|second|former|first")
_IF_SO = cue(r"if so")
_BEYOND_A_RATE = cue(rf"{BEYOND_AN_OUTLINE.pattern}|or|unless|without")
_REFERS_BACK = cue(rf"{cues.OTHERWISE.pattern}|who|those|them")
_IS_SURE = cue(rf"{ANY_CONDITION.pattern}|always|enough|suffic\w+|if so|guarantee\w*")
_BEYOND_A_RULE = re.compile(rf"(?i){BEYOND_AN_OUTLINE.pattern}|{cues.HEDGED.pattern}|except ")
_JOINS = cue(r"and|or")
_UNLESS = cue(r"unless")
_OR = re.compile(r"\bor\b|alternatively|\balso (?:if|when)")
_LOOSE_AND = re.compile(r", (?:and|but)\b(?! also)")


class OutlineReader:
    def __init__(self, story: Story) -> None:
        self.story = story
        self.names: dict[Stems, str] = {}
        self._arrows: list[tuple[list[str], Outline]] = []
        self._confounded: list[tuple[list[str], str]] = []

    def mention(self, span: Span) -> Mention:
        if span.stems not in self.names:
            self.names[span.stems] = self.story.introduce(phrase_of(span.text)).name
        return Mention(self.names[span.stems], span.negated != bool(_IS_NOT_SO.search(span.lead)))

    def is_remark(self, line: Outline) -> bool:
        last = self.story.last_effect
        is_about_the_last = last and all(self.names.get(each.stems) == last.name for each in line.events)
        return not line.chances and (not line.events or bool(is_about_the_last and restates(line)))

    def read(self, line: Outline) -> bool:
        """False if it is only half a statement."""
        count = len({each.stems for each in line.events})
        if self.is_remark(line):
            self._note_a_shared_cause(line)
        elif line.chances:
            self._read_rate(line)
        elif "whether" in line.frame and not restates(line) and not _IF_SO.search(line.frame):
            if all(_LISTS.fullmatch(each.lead) for each in line.events[1:]) and not SHARED_CAUSE.search(line.frame):
                return count == 1 and bool(_BY_ORDER.search(line.tail))
            self._arrows.append((self._named(line), line))
            self._note_a_shared_cause(line)
        elif SHARED_CAUSE.search(line.events[0].lead) and count == 2 and not ANY_CONDITION.search(line.frame):
            self._note_a_shared_cause(line)
        elif is_general(line):
            self._read_rule(line)
        else:
            return False
        return True

    def finish(self) -> None:
        """Add the arrows that no rate implies, and the hidden causes."""
        story = self.story
        for names, line in self._arrows:
            self._add_arrow(names, line)
        for names, sentence in () if story.rules else self._confounded:
            pair = names if len(names) == 2 else list(story.variables)
            if len(pair) != 2:
                raise CannotCompile("It is not clear what the hidden cause affects.")
            story.statements.append(Link(pair[0], pair[1], True, sentence))
        if cues.INDEPENDENT.search(story.text):
            _mark_separate_ways(story)

    def _named(self, line: Outline) -> list[str]:
        return list(dict.fromkeys(self.mention(each).name for each in line.events))

    def _add_arrow(self, names: list[str], line: Outline) -> None:
        graph = self.story.graph().to_undirected()
        if all(any(graph.has_edge(name, other) for other in names) for name in names):
            return
        if len(names) != 2:
            raise CannotCompile("It is not clear which way the arrows go.")
        cause, effect = reversed(names) if cues.DEPENDS.search(line.events[1].lead) else names
        self.story.statements.append(Link(cause, effect, False, line.sentence))

    def _note_a_shared_cause(self, line: Outline) -> None:
        if tells_of_a_shared_cause(line):
            named = self._named(line)
            affected = self._arrows[-1][0] if len(named) < 2 and self._arrows else named
            self._confounded.append((affected, line.sentence))

    def _read_rate(self, line: Outline) -> None:
        spans = line.events
        refers_back = len(spans) == 1 and _REFERS_BACK.search(line.frame)
        if not spans or len(line.chances) > 1 or refers_back or _BEYOND_A_RATE.search(line.frame):
            raise beyond_its_outline(line)
        is_way = len(spans) > 1 and bool(BRINGS_ABOUT.search(spans[-1].lead)) and not cues.DOING.search(spans[0].lead)
        named = [self.mention(each) for each in spans]
        event = named.pop(0 if not is_way and _rate_opens_with_its_event(spans) else -1)
        given = joined([(each,) for each in dict.fromkeys(named)], "and")
        # A second rate for the same condition can only come from imposing it.
        is_again = any(rate.event.name == event.name and rate.given == given for rate in self.story.rates)
        if event.name in names_of(given) or (is_again and not given):
            raise beyond_its_outline(line)
        is_done_to = any(is_done(each, "") for each in spans if self.mention(each) != event)
        is_imposed = is_again or is_done_to or bool(cues.EXPERIMENT.search(line.frame.replace("trial", "")))
        is_forced = bool(given) and not is_way and is_imposed
        self.story.statements.append(Rate(event, given, line.chances[0].literal, line.sentence, is_way, is_forced))

    def _read_rule(self, line: Outline) -> None:
        causes = list(line.events)
        if causes[-1].stems in (each.stems for each in causes[:-1]) and not _JOINS.search(causes[-1].lead):
            causes.pop()  # The effect again, to say what happens otherwise.
        is_open = [self.mention(each).name not in self.story.defined() for each in causes]
        is_first = is_open[0] if is_open[0] != is_open[-1] else _rule_opens_with_its_effect(causes)
        effect = self.mention(causes.pop(0 if is_first else -1))
        body = self._joined(causes, line)
        if not _IS_SURE.search(line.frame) or _BEYOND_A_RULE.search(line.frame) or effect.name in names_of(body):
            raise beyond_its_outline(line)
        is_exception = _UNLESS.search(causes[0].lead)
        self.story.statements.append(Rule(effect, ("not", "(", *body, ")") if is_exception else body, line.sentence))

    def _joined(self, spans: list[Span], line: Outline) -> Terms:
        """A bare comma means what the next "and" or "or" does."""
        leads = [each.lead for each in spans[1:]]
        if any(map(_UNLESS.search, leads)) or (any(map(_OR.search, leads)) and any(map(_LOOSE_AND.search, leads))):
            raise beyond_its_outline(line)
        terms: list[Mention | str] = [self.mention(spans[0])]
        for at, span in enumerate(spans[1:]):
            joint = next((each for each in leads[at:] if each != ","), "")
            terms += ["or" if _OR.search(joint) else "and", self.mention(span)]
        return tuple(terms)


def beyond_its_outline(line: Outline) -> CannotCompile:
    return CannotCompile(f'"{line.sentence}" says more than its outline.')


def _rate_opens_with_its_event(spans: Sequence[Span]) -> bool:
    """As "the chance that A is 30% when B" does."""
    if len(spans) < 2 or NAMES_THE_EVENT.search(spans[-1].lead):
        return False
    first, second = spans[0].lead, spans[1].lead
    return bool(NAMES_THE_EVENT.search(first)) or (opens_a_condition(second) and not opens_a_condition(first))


def _rule_opens_with_its_effect(spans: Sequence[Span]) -> bool:
    """As "A whenever B" does, and neither "if B, A" nor "B is enough for A" does."""
    if opens_a_condition(spans[0].lead):
        return False
    return opens_a_condition(spans[1].lead) or not BRINGS_ABOUT.search(spans[-1].lead)


def _mark_separate_ways(story: Story) -> None:
    """Rates of one event that each have a cause of their own are separate ways for it to happen."""
    for name in story.defined():
        rates = [rate for rate in story.rates if rate.event.name == name and rate.given]
        if len(rates) > 1 and not share_a_cause(rates):
            story.statements = [
                replace(each, is_way=True) if isinstance(each, Rate) and each in rates else each
                for each in story.statements
            ]
