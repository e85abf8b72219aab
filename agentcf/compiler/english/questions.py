"""Cut a question into what it asks, what it supposes and what it takes as seen."""

import re

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.passages import Passage, Role, tidy
from agentcf.compiler.english.phrases import phrase_of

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
    rf"^(?:so,? |then,? |now,? |but |and )?(?:{_MARKER}|had|with(?! what)|for|of|(?:in|on|at)(?! what)|out of|under|say|assume"
    r"|were(?= .*\b(?:to|not)\b)|to \w+)"
)
_JOINT = re.compile(
    rf"(?<=[,;:]) | (?=(?:{_MARKER})\b)(?<!\beven )(?<!\bwhat )(?<!\bbut )(?<!\band )(?<!\bor )"
    rf"|(?<!\bhave) (?=(?:{_INVERSION})\b)",
    re.IGNORECASE,
)
_OBSERVES = cue(r"^(?:even |but |and )?(?:given|knowing|among|although|though|since|now that|despite|of|for|out of)")
_UNTIL = r"(?:[^,;?.]|\.\d|,\d)+"
_SAME = r"(?:fixed|constant|the same|unchanged|unaffected|steady|frozen|as (?:it|they) (?:\w+ly )?(?:was|were|is|are))"
# Clauses that are taken out whole, wherever they stand.
_ASIDES: tuple[tuple[re.Pattern[str], Role], ...] = tuple(
    (re.compile(pattern, re.IGNORECASE), role)
    for pattern, role in (
        (rf",? (?:instead of|rather than|as opposed to) {_UNTIL}", "actual"),
        (
            rf"(?:^|,? )(?:if we )?(?:disregard|ignor|exclud|block|leav\w+ (?:out|aside)|set\w* aside|apart from"
            rf"|other than)\w*(?: \w+){{0,4}} (?:through|via) {_UNTIL}",
            "held",
        ),
        (
            rf"(?:, (?:but |and |yet |while |(?=with|\w+ing |\w+ (?:\w+ )*(?:held|kept) ))| (?:but|while|yet) | and (?=\w+ing |kept |held )"
            rf"| (?=with(?:out| no) |\w+ing ))(?=[^,;?]*(?:\b{_SAME}|\b(?:no|without(?: any| that| this| it)?|not) "
            rf"(?:\w+ ){{0,2}}(?:chang|differen|affect|alter|effect on|influenc|impact)))(?!would|what|how|if){_UNTIL}",
            "held",
        ),
    )
)
_ROUTE = re.compile(rf"(?i)(?<=\w) (?:through|via|by way of) {_UNTIL}")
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
    text = tidy(sentence)
    asides = []
    for pattern, aside in (*_ASIDES, *([(_ROUTE, "through")] if _ABOUT_AN_EFFECT.search(text) else [])):
        found = pattern.search(text)
        if (found and not phrase_of(found[0]).is_empty) or (found and aside == "actual"):
            asides.append(Passage(found[0].strip(" ,"), sentence, aside))  # type: ignore[arg-type]
            text = (text[: found.start()] + text[found.end() :]).strip(" ,")
    parts = _parts(text)
    if imagined and len(parts) == 1:
        parts = re.split(r" (?=with (?!what))", parts[0], maxsplit=1)
    premises = [bool(_OPENS_PREMISE.search(part)) for part in parts]
    free = [index for index, premise in enumerate(premises) if not premise]
    asking = [index for index in free if _ASKS.search(parts[index]) or _REQUESTS.search(parts[index])]
    main = asking[-1] if asking else free[-1] if free else None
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


def _parts(sentence: str) -> list[str]:
    parts: list[str] = []
    for part in _JOINT.split(sentence):
        inverted = re.match(_INVERSION, part, re.IGNORECASE)
        before = parts[-1] if parts else ","
        # In "if she had the flu" and "what is the chance that she had the flu", "had" opens no clause of its own.
        if (
            inverted and before[-1] not in ",;:" and not re.search(r"\b(?:would|could|might)", before, re.IGNORECASE)
        ) or (parts and _OBSERVES.search(before) and before[-1] != "," and re.match("when", part)):
            parts[-1] += f" {part}"
        elif _OPENS_PREMISE.search(part) and (main := re.search(r"(?<=\w{2}) (?=(?:would|what|how)\b)", part[8:])):
            is_object = re.search(
                r"\b(?:understand|know|learn|see|estimate|measure|tell|out)$", part[: 8 + main.start()]
            )
            parts += [part] if is_object else [part[: 8 + main.start()], part[8 + main.end() :]]
        else:
            parts.append(part)
    return parts


def _premise_role(text: str, imagined: bool) -> Role:
    is_contrary = re.search(r"(?i)\bhad\b", text)
    if cues.SEEING.search(cues.DOING.sub("", text)) and not is_contrary and not re.search(r"(?i)forc|interven", text):
        return "seen"
    if cues.DOING.search(text):
        return "suppose"
    return "suppose" if imagined and not _OBSERVES.search(text) else "seen"
