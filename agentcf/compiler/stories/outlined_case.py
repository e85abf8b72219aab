"""What was seen, what is supposed and what is asked, from the outline of the last sentences."""

import re

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.frames import (
    ANY_CONDITION,
    BEYOND_AN_OUTLINE,
    CHANCE_WORD,
    GOES_ON,
    NAMES_THE_EVENT,
    is_done,
)
from agentcf.compiler.english.outline import Outline, Span
from agentcf.compiler.english.passages import Role
from agentcf.compiler.numerals import stated_numbers
from agentcf.compiler.stories.asking import kind_of
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.notation import Terms
from agentcf.compiler.stories.outlined_statements import OutlineReader, beyond_its_outline

_HELD = cue(
    r"whether|fixed|same|un(?:changed|touched|affected|altered)|constant|as (?:it|they)|held|holding|kept|keeping"
    r"|stay\w*"
)
_WOULD = cue(r"would|will")
_WOULD_HAVE = cue(r"would (?:\w+ ){0,6}have")
_PAST_PERFECT = re.compile(r"(?i)^had\b|\bhad\b(?! an? | no )")
_SUPPOSES = re.compile(r"\b(?:if|without)$")
_LEAVES_OPEN = re.compile(r"\bor\b|whether")


def read_outlined_case(whole: Outline, reader: OutlineReader, case: Case) -> Terms:
    """Fill in the case, and give the target."""
    asked = _asked(whole, reader)
    imagined = bool(_WOULD_HAVE.search(whole.sentence))
    role: Role = "seen"
    for span in whole.events:
        lead, mention = _own_lead(span), reader.mention(span)
        goes_on = span is not whole.events[0] and _goes_on(span, role, imagined)
        if span is asked:
            role = "ask"
        elif case.supposed and not cues.HAD.search(span.text) and _HELD.search(f"{lead} {_after(span, whole)}"):
            case.held.append(mention.name)
        elif _LEAVES_OPEN.search(lead) or cues.NOT_KNOWN.search(lead) or (goes_on and role == "ask"):
            raise beyond_its_outline(whole)
        else:
            role = role if goes_on else _role(span, lead, imagined)
            (case.supposed if role == "suppose" else case.seen).append((mention,))
            if role == "seen" and case.supposed:
                case.seen_after_acting.append((mention,))
    if imagined and not case.supposed:
        raise CannotCompile("Nothing is supposed.")
    return (reader.mention(asked),)


def _asked(whole: Outline, reader: OutlineReader) -> Span:
    """The one event whose chance or truth is wanted."""
    spans = whole.events
    asked = (
        [each for each in spans if _WOULD.search(each.text)]
        or [each for each in spans if NAMES_THE_EVENT.search(each.lead)]
        or [each for each in spans if _follows_a_chance(each.lead)]
    )
    if len(asked) != 1 or any(each.stems not in reader.names for each in spans):
        raise beyond_its_outline(whole)
    question = f"{_own_lead(asked[0])} _ {_after(asked[0], whole)}"
    is_plain = kind_of(question, question, reader.story).kind == "value" and not stated_numbers(question)
    if not is_plain or BEYOND_AN_OUTLINE.search(whole.frame):
        raise beyond_its_outline(whole)
    return asked[0]


def _follows_a_chance(lead: str) -> bool:
    """As after "how likely is it", but not after "how likely is it if"."""
    *before, since = re.split(CHANCE_WORD, lead)
    return bool(before) and not ANY_CONDITION.search(since)


def _goes_on(span: Span, role: Role, imagined: bool) -> bool:
    """Whether it adds to a list. In "it rained, but had it been dry", it starts a supposition instead."""
    turns = imagined and role != "suppose" and cues.HAD.search(span.text) and not span.lead.endswith("and")
    return bool(GOES_ON.fullmatch(span.lead)) and not turns


def _role(span: Span, lead: str, imagined: bool) -> Role:
    is_contrary = imagined and (_PAST_PERFECT.search(span.text) or _SUPPOSES.search(lead))
    return "suppose" if is_contrary or is_done(span, lead) else "seen"


def _own_lead(span: Span) -> str:
    """The words before it in its own sentence."""
    return re.split(r" [.?] ", span.lead)[-1]


def _after(span: Span, whole: Outline) -> str:
    """The words after it, to the end of its clause."""
    following = whole.events[whole.events.index(span) + 1 :]
    return re.split(r"[,.?]", following[0].lead if following else whole.tail)[0]
