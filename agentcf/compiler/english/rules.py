"""A passage that says what brings something about: exactly, as a rule, or only that it has a say, as a link."""

import re
from dataclasses import dataclass

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import AUXILIARIES, DETERMINERS, FUNCTION_WORDS, PRONOUNS, stem, verbs, word_set
from agentcf.compiler.english.logic import Wording, negation, read_logic
from agentcf.compiler.english.passages import split_opening_clause, tells_of_the_past, without_opening
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.english.rates import group_and_event

_EXCEPT = re.compile(r",? (?:unless|except (?:when|if))\b", re.IGNORECASE)
_DEFINED_BY = cue(
    r"(?:the only (?:way|time)s? (?:for|that)?|all it takes for) (?P<effect>.+?) is (?:if|when|for|that) (?P<body>.+)"
    r"|(?:in order )?(?:to|for) (?P<goal>[^,]+?),? (?:(?:you|we|one|it|i|they|\w+) (?:needs?|takes?|requires?)"
    r"|it is (?:necessary and sufficient|enough|sufficient|necessary) (?:that|for)) (?P<needs>.+)"
)
_SUFFICES = cue(r"(?:is|are) (?:both )?necessary and sufficient (?:for|to)")
_ONLY_CAUSES = re.compile(
    r"(?i)(?:there are )?(?:just |only |the only )*(?:two |three )?things? (?:that |can )+(?P<effect>.+?)(?:,| is| are)"
    r" (?P<body>.+)"
)
_ALL_THAT = re.compile(
    r"(?i)(?:all|the only things?|what) (?:that )?(?:\w+ly )?(?:matters?|counts?|affects?|influences?)(?: \w+ly)?"
    r"(?: for| to)? (?P<effects>.+) (?:is|are) (?P<causes>whether .+)"
    r"|the (?:only )?(?:direct )?(?:causes?|influences?|determinants?|parents?|drivers?) (?:of|on|for) (?P<effect>.+?)"
    r" (?:is|are) (?P<cause>whether .+|(?!.* (?:is|are) whether).+)"
)
_OBJECTS = word_set("the a an you me us it them your my our one")
_AT_RANDOM = cue(r"chance|luck|random\w*|coin|lottery")


@dataclass(frozen=True)
class SaidRule:
    effects: Wording
    body: Wording
    is_mere_influence: bool = False
    """Whether it only says "A causes B", which need not mean always and only."""


@dataclass(frozen=True)
class SaidLink:
    causes: tuple[Phrase, ...]
    effects: tuple[Phrase, ...]
    is_hidden: bool
    """Whether the cause is unobserved. With no effects, they are the two things last spoken of."""


def read_rule(text: str) -> SaidRule | None:
    text = re.sub(r"(?i)^(?:while|whereas) ", "", without_opening(text)).strip(" .,;:!")
    if found := _DEFINED_BY.fullmatch(text):
        return rule_of(found["effect"] or found["goal"], found["body"] or found["needs"])
    if found := _ONLY_CAUSES.fullmatch(text):
        return rule_of(found["effect"], re.sub(r"\band\b", "or", found["body"]))
    condition = cues.CONDITION.search(text)
    if condition and not condition.start():
        return _with_opening_condition(text, condition)
    verb = _SUFFICES.search(text) or cues.CAUSES.search(text) or cues.PREVENTS.search(text)
    is_plain_verb = condition and verb and re.search(r"make|bring|produce|means", verb[0])
    if verb and verb.start() and not is_plain_verb and (not condition or verb.end() < condition.start() - 1):
        return _with_causal_verb(text, verb, condition)
    if (
        condition
        and (found := re.match(r"(?i)(with(?:out)? (?!this|that)[^,]+), ", text))
        and found.end() < condition.start()
    ):
        said = read_rule(text[found.end() :])
        return said and SaidRule(said.effects, _and(said.body, found[1]))
    if condition:
        effect, body = text[: condition.start()], text[condition.end() :]
        if re.match("(?i)if|unless|iff", condition[0]) or not tells_of_the_past(effect):
            is_exception = re.match("(?i)unless|except", condition[0])
            return SaidRule(read_logic(effect), negation(read_logic(body)) if is_exception else read_logic(body))
    if (found := cues.REQUIRES.search(text)) and found.start():
        return rule_of(text[: found.start()], text[found.end() :])
    if found := re.fullmatch(r"(?i)(.*\b(?:not|never|no|cannot)\b.*) without (.+)", text):
        return SaidRule(read_logic(found[1]), negation(read_logic(found[2])))
    if found := re.match(
        r"(?i)(?:(?:an?|any|every|all|only) (?:\w+ ){1,2}|anyone |whoever|\w+s )(?:that|who|which) ", text
    ):
        group, effect = group_and_event(text)
        return rule_of(effect, group[found.end() :]) if effect and not tells_of_the_past(effect) else None
    if found := re.fullmatch(
        r"(?i)(.+?) (?:exactly |only )?((?:above|below|over|under|beyond|with at least) \$?\d.*)", text
    ):
        return None if tells_of_the_past(found[1]) else rule_of(found[1], found[2])
    if found := re.fullmatch(r"(?i)(with(?:out)? [^,]+?),? ((?:it|they|he|she|we|you) .+|(?<=, ).+)", text):
        return None if tells_of_the_past(found[2]) else rule_of(found[2], found[1])
    return None


def read_transitive(text: str) -> tuple[str, str] | None:
    """The subject and the predicate of "an old key breaks the lock", which may be a cause and its effect."""
    text = without_opening(text).strip(" .,;:!")
    words = list(re.finditer(r"[\w'-]+", text))
    tokens = [word[0].lower() for word in words]
    places = [
        at
        for at, token in enumerate(tokens[1:-1], 1)
        if token.endswith("s")
        and token not in FUNCTION_WORDS
        and tokens[at - 1] not in DETERMINERS - {"those", "these"}
        if tokens[at + 1] in _OBJECTS or stem(token) in verbs()
    ]
    if not places or {*tokens[: places[0]]} & (AUXILIARIES | PRONOUNS):
        return None
    return text[: words[places[0]].start()], f"it {text[words[places[0]].start() :]}"


def is_plainly_a_cause(subject: str, predicate: str) -> bool:
    """Whether it is an act or a choice of things, or is said always to have its effect."""
    is_sure = re.search(r"(?i)^(?:either|only|any|\w+ing)\b|\b(?:or|alone|always|invariably|together)\b", subject)
    return bool(is_sure or re.search(r"\bevery time\b", predicate))


def read_link(text: str) -> SaidLink | None:
    text = without_opening(text).strip(" .,;:!")
    if found := _ALL_THAT.fullmatch(text):
        return _link(found["causes"] or found["cause"], found["effects"] or found["effect"])
    if found := cues.DEPENDS.search(text):
        return _link(text[found.end() :], text[: found.start()])
    if found := cues.INFLUENCES.search(text) or cues.CAUSES.search(text) or cues.PREVENTS.search(text):
        return _link(text[: found.start()], text[found.end() :])
    return None


def _link(causes: str, effects: str) -> SaidLink:
    causes = re.sub(r"(?i),? (?:with|and the two|and they|and there|but) .*", "", causes)
    is_hidden = bool(cues.HIDDEN.search(causes))
    if _AT_RANDOM.search(causes) and not re.search(r"\bwhether\b", causes) and not is_hidden:
        causes = ""
    effects = re.split(
        r"(?i),? (?:on top of|and nobody|with|besides|in addition|as well(?! as)|and (?:the two|they|there))\b", effects
    )[0]
    return SaidLink(_listed(causes), _listed(effects), is_hidden)


def _listed(text: str) -> tuple[Phrase, ...]:
    text = re.sub(r"(?i)\b(?:nothing|none) (?:but|except|other than)\b|\bor not\b|\bin turn\b", "", text)
    parts = re.split(r",? (?:and|or|as well as) |, ", text)
    return tuple(phrase_of(part) for part in parts if part.strip(" ,"))


def rule_of(effect: str, body: str) -> SaidRule:
    return SaidRule(read_logic(effect), read_logic(body))


def _with_opening_condition(text: str, condition: re.Match[str]) -> SaidRule | None:
    if not (parts := split_opening_clause(text)):
        return None
    body = read_logic(parts[0][condition.end() :])
    effect, *more = re.split(rf"(?i)(?={_EXCEPT.pattern}|,? {cues.CONDITION.pattern})", parts[1], maxsplit=1)
    if tells_of_the_past(effect) and not re.match("(?i)if", condition[0]):
        return None
    if re.match("(?i)unless", condition[0]):
        body = negation(body)
    return SaidRule(read_logic(effect), _and(body, more[0]) if more else body)


def _with_causal_verb(text: str, verb: re.Match[str], condition: re.Match[str] | None) -> SaidRule:
    end = condition.start() if condition else len(text)
    effects = read_logic(re.sub(r"\b(?:also |and )(?:brings|makes|causes)\b", "and", text[verb.end() : end]))
    if verb.re is cues.PREVENTS:
        effects = tuple(~each if isinstance(each, Phrase) else each for each in effects)
    body = read_logic(text[: verb.start()])
    is_mere = re.fullmatch(r"(?:also |directly )?(?:causes?|leads? to)", verb[0]) and not condition
    is_definite = re.search(r"(?i)\b(?:always|never|only|either|every time|together)\b", text)
    return SaidRule(effects, _and(body, text[end:]) if condition else body, bool(is_mere and not is_definite))


def _and(body: Wording, clause: str) -> Wording:
    """The body, narrowed by a further clause that opens with "if" or "unless"."""
    more = read_logic(cues.CONDITION.sub("", clause, count=1))
    is_exception = _EXCEPT.match(f" {clause.strip(' ,')}")
    one, other = (("(", *each, ")") if "or" in each else each for each in (body, more))
    return (*one, "and", *(negation(more) if is_exception else other))
