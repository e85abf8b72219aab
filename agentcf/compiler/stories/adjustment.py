"""Questions about what to adjust for, when an effect is estimated from observations."""

import re

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.logic import read_logic
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.stories.story import Story

ADJUSTS = cue(
    r"(?:adjust|control|correct|account)\w* for|stratif\w+(?: \w+){0,2} (?:by|on)|condition(?:ing)? on|match\w* on"
    r"|according to|(?:separately|broken down|split) (?:\w+ )?(?:for|by|within)|(?:within|for) each (?:\w+ of)?"
)
OPTION = re.compile(r"(?i)((?:method|option|approach|analysis|plan|strategy|way) \w)\b[:,]? (.*)")
_EFFECT = re.compile(
    r"(?i)(?:effect|impact|influence) of (?P<of>.+?) on (?P<on>[^,?]+)"
    r"|(?:how|whether) (?P<cause>.+?) (?:affects?|influences?|causes?|impacts?) (?P<effect>[^,?]+)"
)
_NEEDED = cue(r"should|need|must|have to|necessary|better|more \w+")
_WITHOUT = cue(r"without|not|no")
_PURPOSE = re.compile(
    r"(?i)\b(?:to|when|in order|if|enough|sufficient|gives?)\b(?= (?:\w+ )?(?:estimat|underst|get|learn|the|to))"
)
_WORSE = cue(r"worse|less \w+")


def is_about_adjusting(question: str, sentences: list[str]) -> bool:
    texts = [question, *_options(question, sentences)]
    return bool(_EFFECT.search(question)) and any(map(ADJUSTS.search, texts))


def adjustment_query(question: str, sentences: list[str], story: Story) -> tuple[str, set[str]]:
    """The query, and the variables in it. One way is better than another if it alone is free of bias."""
    cause, effect = _cause_and_effect(question, story)
    options = _options(question, sentences)
    ways = [_adjusted_for(each, story) for each in options or [question]]
    ways = [[name for name in way if name not in (cause, effect)] for way in ways]
    if len(ways) == 1 and not options and _NEEDED.search(question):
        ways.append([])
    verdicts = [f"adjusts({cause}, {effect}, {{{', '.join(way)}}})" for way in ways[:2]]
    names = {cause, effect, *(name for way in ways for name in way)}
    return " and not ".join(reversed(verdicts) if _WORSE.search(question) else verdicts), names


def _options(question: str, sentences: list[str]) -> list[str]:
    """What "method 1" and the like stand for, in the order in which the question names them."""
    lower = question.lower()
    named = [found for each in sentences if (found := OPTION.match(each)) and found[1].lower() in lower]
    return [each[2] for each in sorted(named, key=lambda each: lower.index(each[1].lower()))]


def _cause_and_effect(question: str, story: Story) -> tuple[str, str]:
    if asked := _EFFECT.search(ADJUSTS.sub(lambda found: f", {found[0]}", question)):
        causes, effects = _names(asked["of"] or asked["cause"], story), _names(asked["on"] or asked["effect"], story)
        if causes and effects:
            return causes[0], effects[0]
    raise CannotCompile(f'"{question}" does not say whose effect on what is wanted. Use the same words as before.')


def _adjusted_for(text: str, story: Story) -> list[str]:
    found = ADJUSTS.search(text)
    if not found or _WITHOUT.search(text[: found.start()]):
        return []
    listed = _PURPOSE.split(text[found.end() :])[0]
    if not (names := _names(listed, story)):
        raise CannotCompile(f'"{listed.strip()}" names no variable. Use the same words as in the sentences before.')
    return names


def _names(text: str, story: Story) -> list[str]:
    whole = [each.variable.name for each in story.candidates(phrase_of(text))[:1] if each.match.is_exact]
    parts = [each for each in read_logic(text) if isinstance(each, Phrase) and each.words]
    return whole or [each.variable.name for part in parts for each in story.candidates(part)[:1]]
