"""Cut a question into what it asks, what it supposes and what it takes as seen."""

import re

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.passages import Passage, Role
from agentcf.compiler.english.phrases import phrase_of
from agentcf.compiler.english.tidying import tidy

_ASKS = cue(
    r"^(?:so,? |and |but |then,? |now,? |i\.e\. )?(?:(?:with|by|in) (?:what|how)|what(?! if)|how|why|which(?! in turn)"
    r"|who|would|will|is|are|was|were|does|do|did|can|could|should|has|must|(?:the )?(?:chances?|odds|probability))"
)
_REQUESTS = cue(
    r"^(?:please |so |now )?(?:tell|find(?! out that)|compute|calculate|estimate|give|work out|determine|explain|list"
    r"|rank|state|report the|i wonder|i(?: want| need|'d like| would like) to know)|tell me"
)
_UNMARKED = cue(r"would(?:n't)? (?:i|we|it|he|she|they|you|the|that|there)|how (?:likely|probable|much|many|long)")
_BARE = re.compile(r"(?i)(?:so |well, )?(?:would \w+(?: have)?|is (?:\w+ )(?:right|true|so)|(?:am|are) \w+ right)\?")
_GIVEN = r"(?<!\bis )(?<!\bare )(?<!\bbeen )(?<!\bwas )(?<!\bwere )(?<!\bhad )(?<!\bnot )given(?= )"
_MARKER = (
    rf"(?:even |what |but |and )?(?:if|{_GIVEN}|when|whenever|without|assuming|supposing|suppose|imagine|knowing|among"
    r"|after|although|though|since|now that|despite|provided|conditional on|in the event|once|seeing that"
    r"|in (?:a|the) (?:world|case|scenario) (?:where|in which)|under (?:an?|the) \w+)"
)
_INVERSION = r"(?:had|were) (?:it|he|she|they|we|i|you|there|the|a|an|that|this|his|her|their|our|my|(?-i:[A-Z])\w*)"
_OPENS_PREMISE = cue(
    rf"^(?:so,? |then,? |now,? |but |and )?(?:{_MARKER}|had|with(?! what)|for|of|(?:in|on|at)(?! what)|out of|under"
    r"|say|assume|were(?= .*\b(?:to|not)\b)|to \w+)"
)
_JOINT = re.compile(
    rf"(?<=[,;:]) | (?=(?:{_MARKER})\b)(?<!\beven )(?<!\bwhat )(?<!\bbut )(?<!\band )(?<!\bor )"
    rf"|(?<!\bhave) (?=(?:{_INVERSION})\b)",
    re.IGNORECASE,
)
_OBSERVES = cue(r"^(?:even |but |and )?(?:given|knowing|among|although|though|since|now that|despite|of|for|out of)")
_UNTIL = r"(?:[^,;?.]|\.\d|,\d)+"
_SAME = r"(?:fixed|constant|the same|unchanged|unaffected|steady|frozen|as (?:it|they) (?:\w+ly )?(?:was|were|is|are))"
_NO_CHANGE = (
    r"(?:no|without(?: any| that| this| it)?|not) (?:\w+ ){0,2}"
    r"(?:chang|differen|affect|alter|effect on|influenc|impact)"
)
_OPENS_AN_ASIDE = (
    r", (?:but |and |yet |while |(?=with|\w+ing |\w+ (?:\w+ )*(?:held|kept) ))| (?:but|while|yet) "
    r"| and (?=\w+ing |kept |held )| (?=with(?:out| no) |\w+ing )"
)
_INSTEAD_OF = re.compile(rf"(?i),? (?:instead of|rather than|as opposed to) {_UNTIL}")
_IGNORING_A_ROUTE = re.compile(
    r"(?i)(?:^|,? )(?:if we )?(?:disregard|ignor|exclud|block|leav\w+ (?:out|aside)|set\w* aside|apart from"
    rf"|other than)\w*(?: \w+){{0,4}} (?:through|via) {_UNTIL}"
)
_KEEPING_THE_SAME = re.compile(
    rf"(?i)(?:{_OPENS_AN_ASIDE})(?=[^,;?]*\b(?:{_SAME}|{_NO_CHANGE}))(?!would|what|how|if){_UNTIL}"
)
_ROUTE = re.compile(rf"(?i)(?<=\w) (?:through|via|by way of) {_UNTIL}")
_ASIDES: dict[re.Pattern[str], Role] = {
    _INSTEAD_OF: "actual",
    _IGNORING_A_ROUTE: "held",
    _KEEPING_THE_SAME: "held",
    _ROUTE: "through",
}
"""Clauses that are taken out whole, wherever they stand."""
_MAIN_CLAUSE = re.compile(r"(?<=\w{2}) (?=(?:would|what|how)\b)")
_SHORTEST_PREMISE = 10
_TAKES_A_CLAUSE = re.compile(r"\b(?:understand|know|learn|see|estimate|measure|tell|out)$")
_MODAL = re.compile(r"(?i)\b(?:would|could|might)")
_IMPOSED = re.compile(r"(?i)forc|interven")
_ABOUT_AN_EFFECT = cue(r"affects?|effect|influences?|impacts?|raises?|increases?|lowers?|reduces?|decreases?")


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"')").endswith("?") or bool(_REQUESTS.search(sentence))


def with_question_spelt_out(sentences: list[str]) -> list[str]:
    """In "He says that it would have held. Would it?", the question is the sentence before."""
    if len(sentences) < 2 or not _BARE.fullmatch(sentences[-1]) or not cues.SUBJUNCTIVE.search(sentences[-2]):
        return sentences
    claim = re.sub(r"(?i)^.*?\b(?:that|whether)\b ", "", sentences[-2], count=1)
    return [*sentences[:-2], f"{claim.rstrip('.')}?"]


def questions_among(sentences: list[str]) -> list[str]:
    """Those that ask. Without a question mark, the last that sounds like a question, or else the last of all."""
    unmarked = [each for each in sentences if _UNMARKED.search(each)]
    return [each for each in sentences if is_question(each)] or unmarked[-1:] or sentences[-1:]


def question_passages(sentence: str, imagined: bool) -> list[Passage]:
    """The clauses of a question, each with its role. `imagined` says that the question is in the subjunctive."""
    text, asides = _without_asides(tidy(sentence), sentence)
    parts = _parts(text)
    if imagined and len(parts) == 1:
        parts = re.split(r" (?=with (?!what))", parts[0], maxsplit=1)
    premises = [bool(_OPENS_PREMISE.search(part)) for part in parts]
    free = [index for index, premise in enumerate(premises) if not premise]
    asking = [index for index in free if _ASKS.search(parts[index]) or _REQUESTS.search(parts[index])]
    main = max(asking or free, default=None)
    passages: list[Passage] = []
    role: Role = "seen"
    for index, part in enumerate(parts):
        if index == main:
            passages.append(Passage(part, sentence, "ask"))
            role = "seen"
        elif passages and not premises[index] and not (passages[-1].role == "ask" and re.match("and|but", part)):
            passages[-1] = Passage(f"{passages[-1].text} {part}", sentence, passages[-1].role)
        else:
            role = _premise_role(part, imagined) if premises[index] or cues.DOING.search(part) else role
            passages.append(Passage(part, sentence, role))
    return passages + asides


def _without_asides(text: str, sentence: str) -> tuple[str, list[Passage]]:
    """Take out clauses such as "instead of 3" and "with the dose held fixed"."""
    asides = []
    has_routes = _ABOUT_AN_EFFECT.search(text)
    for pattern, role in _ASIDES.items():
        found = pattern.search(text) if has_routes or role != "through" else None
        if found and (role == "actual" or not phrase_of(found[0]).is_empty):
            asides.append(Passage(found[0].strip(" ,"), sentence, role))
            text = (text[: found.start()] + text[found.end() :]).strip(" ,")
    return text, asides


def _parts(sentence: str) -> list[str]:
    parts: list[str] = []
    for part in _JOINT.split(sentence):
        if parts and _belongs_to(parts[-1], part):
            parts[-1] += f" {part}"
        else:
            parts += _premise_and_main(part)
    return parts


def _belongs_to(before: str, part: str) -> bool:
    """In "if she had the flu" and "given that it rang when we left", "had" and "when" open no clause of their own."""
    if re.match(_INVERSION, part, re.IGNORECASE):
        return not before.endswith((",", ";", ":")) and not _MODAL.search(before)
    return part.startswith("when") and bool(_OBSERVES.search(before)) and not before.endswith(",")


def _premise_and_main(part: str) -> list[str]:
    """The two halves of "if it had rained would it be wet", which lacks its comma."""
    main = _MAIN_CLAUSE.search(part, _SHORTEST_PREMISE) if _OPENS_PREMISE.search(part) else None
    if not main or _TAKES_A_CLAUSE.search(part[: main.start()]):
        return [part]
    return [part[: main.start()], part[main.end() :]]


def _premise_role(text: str, imagined: bool) -> Role:
    if cues.SEEING.search(cues.DOING.sub("", text)) and not cues.HAD.search(text) and not _IMPOSED.search(text):
        return "seen"
    if cues.DOING.search(text):
        return "suppose"
    return "suppose" if imagined and not _OBSERVES.search(text) else "seen"
