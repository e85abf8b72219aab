"""The words that tie a turn to those before it. The small model is not trusted with them, so code reads them."""

import re
from dataclasses import dataclass

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.passages import Passage, split_opening_clause
from agentcf.compiler.english.questions import is_question

_END = r"(?: *[,:;.!\u2013\u2014]+(?!\d) *| +- +| *$)"
_FILLER = re.compile(
    rf"(?i)(?:(?:ok(?:ay)?|well|right|alright|hmm+|oh|ah|yes|yeah|thanks|thank you|great|good|fine|i see|got it){_END}"
    r"|(?:ok(?:ay)?|so|and|but|now|then|by the way|btw|also),? )"
)
_CORRECTS = re.compile(
    r"(?i)(?:(?:no+|nope|wait|wrong|correction|my (?:mistake|bad)|scratch that"
    rf"|hold on|hang on|i (?:was wrong|misspoke)"
    rf"|that(?:'s| is| was) (?:wrong|not right|incorrect)|on second thoughts?|update){_END}"
    r"|no (?=(?:the|it|i|we|that|there|actually|wait|sorry|make)\b)"
    rf"|(?:actually|sorry|oops|wait(?= no\b)|in fact|i meant?(?: that)?|(?:make|change|set) (?:that|it)(?: to)?"
    rf"|(?:(?:it|that)(?:'s| is| was)? )?should (?:be|have been))(?:{_END}| ))"
)
_REVISES = cue(r"actually|really|in fact|instead|after all|no longer|any ?more|rather than|should be")
_NEW_STORY = re.compile(
    r"(?i)(?:(?:here(?:'s| is) |let's try )?(?:an? )?(?:new|different|another|unrelated|separate) "
    r"(?:story|scenario|problem|topic|example|situation|puzzle)|(?:let's )?start (?:over|again|afresh|anew)"
    rf"|forget (?:all )?(?:that|this|everything)|something (?:else|different)){_END}"
)
_OPENS_QUESTION = re.compile(
    r"(?i)(?:what|how|why|which|would|will|is|are|was|were|does|do|did|can|could)\b(?!.*\b(?:is|are) (?:enough|that)\b)"
)
_OPENS_FRAGMENT = re.compile(r"(?i)(?:if|had|without|with|given|assuming)\b[^,]*$")
_ABOUT = re.compile(r"(?i)(?:(?:what|how) about|(?:the )?same (?:\w+ )?(?:for|but|about)) ")
_SUPPOSES = re.compile(r"(?i)(?:what if|if|suppose|supposing|imagine|assume|say)(?: that)? ")

ADDS = cue(r"also|too(?= *[?.!]*$)|as well|either(?= *[?.!]*$)|in addition|additionally|on top of that|besides")
IN_GENERAL = cue(r"in general|generally|overall|typically|on average|at random|(?:any|a random|a typical) \w+|a priori")
CONTRARY = cue(rf"{cues.SUBJUNCTIVE.pattern}|had(?: \w+){{0,3}} (?:been|not|never|\w+ed)|^had|weren't|instead")
FORGETS = cue(
    r"forget|ignore|disregard|never mind|(?:do|did)(?:n't| not) (?:\w+ )?know|not (?:sure|known)|no idea|unknown|unsure"
    r"|without knowing|had(?:n't| not) (?:known|seen|observed)"
)
OBSERVES = cue(
    r"^(?:given|knowing|among)|(?:we|i|you)(?:'d| had| have| also| then)* "
    rf"(?:knew|known|found out|were told|{cues.SEEING.pattern})|turn(?:s|ed) out"
)
SAME_OUTCOME = cue(
    r"answers?|changes?d?|same|differen\w+|matters?|things|anything|outcome|result|number|question|goes|mean"
)


@dataclass(frozen=True)
class Said:
    """A sentence, less the words that only say how it follows on."""

    text: str
    corrects: bool = False
    adds: bool = False
    is_bare: bool = False
    """Whether it only names a thing, as "what about the alarm?" does."""


def unwrap(sentences: list[str], has_question: bool) -> tuple[list[Said], bool]:
    """The sentences, and whether the user announces a new story."""
    said: list[Said] = []
    corrects = is_new = False
    for sentence in sentences:
        text, adds = sentence, bool(ADDS.search(sentence))
        while found := _NEW_STORY.match(text) or _CORRECTS.match(text) or _FILLER.match(text):
            is_new |= found.re is _NEW_STORY
            corrects |= found.re is _CORRECTS
            text = text[found.end() :]
        if not any(map(str.isalnum, text)):
            continue
        if about := _ABOUT.match(text):
            text = text[about.end() :].rstrip("?.") + "?"
        elif not is_question(text) and _asks(text, has_question):
            text = text.rstrip(".") + "?"
        is_bare = is_question(text) and not _OPENS_QUESTION.match(text) and "," not in text and text.endswith("?")
        if has_question and (supposes := _SUPPOSES.match(text)) and _gives_a_rate(text):
            said.append(Said(text[supposes.end() :].rstrip("?.") + ".", corrects=True))
        else:
            said.append(Said(text, corrects or bool(_REVISES.search(text)), adds, is_bare and has_question))
    return said, is_new


def _asks(text: str, has_question: bool) -> bool:
    """A question typed without its mark."""
    if Passage(text, text).chance:
        return bool(re.match(r"(?i)what if ", text))
    is_fragment = _OPENS_FRAGMENT.match(text) and (CONTRARY.search(text) or not cues.CONDITION.match(text))
    return bool((_OPENS_QUESTION.match(text) and not text.endswith(".")) or (has_question and is_fragment))


def _gives_a_rate(text: str) -> bool:
    """Whether it is like "what if it rained 60% of the time?", and not like "what if it cost 20% more?"."""
    is_amount = cues.INCREASED.search(text) or cues.DECREASED.search(text) or cues.SCALED.search(text)
    is_rate = cues.CHANCE.search(text) or (not is_amount and re.search(r"% of\b", text))
    opens = "," in text or text.lower().startswith("if ")
    return bool(Passage(text, text).chance and is_rate and not (opens and split_opening_clause(text)))
