"""What the words between a sentence's events say of them."""

import re

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.outline import Outline, Span
from agentcf.compiler.english.passages import tells_of_the_past
from agentcf.compiler.english.phrases import phrase_of

CHANCE_WORD = (
    r"(?:probab\w+|chances?|likel\w+|odds|risk|credence|confident|fraction|proportion|share|percentage|how often)"
)
NAMES_THE_EVENT = re.compile(rf"{CHANCE_WORD}(?: (?!if\b|when\b|given\b|had\b)[^\s,]+)*? (?:that|of|for|in which)$")
ANY_CONDITION = cue(
    rf"{cues.CONDITION.pattern}|given|among|in which|conditional|supposing|once|after|should|under|where\w*|condition"
)
BRINGS_ABOUT = cue(
    r"caus\w+|trigger\w*|suffic\w+|enough|leads?|leading|prompt\w*|produc\w+|bring\w*|mak\w+(?! up)|drives?|gets"
    r"|induc\w+|alone|all it takes|by itself|on its own|sets? off|results? in|succeeds?|works|responsible|provok\w+"
    r"|through"
)
SHARED_CAUSE = cue(
    r"hidden|latent|lurking|secret|confound\w*|common|shared?|shares|third|both|the two|each of|something|underlying"
    r"|un(?:observ|measur|record|known|seen|identif|track|detect)\w*(?= \w)"
)
BEYOND_AN_OUTLINE = cue(
    r"at (?:least|most)|exactly one|neither|nor|not both|prevent\w*|either|instead of"
    r"|rather than|more|less|\d+"
)
GOES_ON = re.compile(r"(?:, ?)?(?:and|but)?(?: ?that)?")
_DENIAL = cue(r"no|not|nothing|neither|none|nor|never|free|ruled? out|without|exclud\w+|absence|absent|random\w*")
_RESTATES = cue(r"if not|fail\w*|never|none|in no")
_BETWEEN_CLAUSES = re.compile(r"; | , (?:and|but|yet|although|though|with|while) | but ")
_DESCRIBES = cue(r"that|which|we|you|i|nobody|no one")
_BOTH_EVENTS = re.compile(r"both .*_.*_")


def opens_in_the_past(line: Outline) -> bool:
    return any(tells_of_the_past(each.text) for each in line.events[:1])


def is_general(line: Outline) -> bool:
    """Whether it relates events in the timeless present, as a rule or a link does."""
    about_one = cues.SUBJUNCTIVE.search(line.sentence) or line.sentence.endswith("?")
    if len({each.stems for each in line.events}) < 2 or about_one:
        return False
    if line.frame.count("whether") > 1:
        return True
    return not opens_in_the_past(line) and not all(GOES_ON.fullmatch(each.lead) for each in line.events[1:])


def opens_a_condition(lead: str) -> bool:
    return bool(ANY_CONDITION.search(lead) or cues.DOING.search(lead))


def restates(line: Outline) -> bool:
    """As "in no other case does it ring" does."""
    return bool(cues.CLOSURE.search(line.frame) or _RESTATES.search(line.frame))


def is_done(span: Span, lead: str) -> bool:
    """Whether someone brings it about. Only that takes an infinitive: "gets the dam to open"."""
    is_caused = " to " in span.text and not phrase_of(span.text.split(" to ")[0]).has_verb
    return bool(is_caused or (cues.DOING.search(lead) and not tells_of_the_past(span.text)))


def tells_of_a_shared_cause(line: Outline) -> bool:
    return any(map(_affirms_a_shared_cause, _BETWEEN_CLAUSES.split(line.frame)))


def _affirms_a_shared_cause(clause: str) -> bool:
    if not (cause := SHARED_CAUSE.search(clause)) or cues.INDEPENDENT.search(clause):
        return False
    if "_" in clause[: cause.start()] and _BOTH_EVENTS.match(clause, cause.start()):
        return False  # "A needs both B and C".
    # In "a cause that we do not log", the denial is not of the cause.
    described = _DESCRIBES.search(clause, cause.end())
    return not _DENIAL.search(clause[: described.start()] if described else clause)
