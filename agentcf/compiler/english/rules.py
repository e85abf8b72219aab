"""A passage that says exactly what brings something about."""

import re
from dataclasses import dataclass

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import AUXILIARIES, DETERMINERS, FUNCTION_WORDS, PRONOUNS, stem, verbs, word_set
from agentcf.compiler.english.logic import Wording, negation, read_logic
from agentcf.compiler.english.passages import split_opening_clause, tells_of_the_past
from agentcf.compiler.english.phrases import Phrase
from agentcf.compiler.english.rates import group_and_event
from agentcf.compiler.english.tidying import without_opening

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
_OBJECTS = word_set("the a an you me us it them your my our one")
_PLAIN_VERB = re.compile(r"make|bring|produce|means")
_OPENS_WITH_A_CIRCUMSTANCE = re.compile(r"(?i)(with(?:out)? (?!this|that)[^,]+), ")
_NOT_WITHOUT = re.compile(r"(?i)(.*\b(?:not|never|no|cannot)\b.*) without (.+)")
_ANY_THAT = re.compile(r"(?i)(?:(?:an?|any|every|all|only) (?:\w+ ){1,2}|anyone |whoever|\w+s )(?:that|who|which) ")
_PAST_A_LIMIT = re.compile(
    r"(?i)(?P<effect>.+?) (?:exactly |only )?(?P<body>(?:above|below|over|under|beyond|with at least) \$?\d.*)"
)
_WITH = re.compile(r"(?i)(?P<body>with(?:out)? [^,]+?),? (?P<effect>(?:it|they|he|she|we|you) .+|(?<=, ).+)")
_SURE_SUBJECT = re.compile(r"(?i)^(?:either|only|any|\w+ing)\b|\b(?:or|alone|always|invariably|together)\b")
_FURTHER_CONDITION = re.compile(rf"(?i)(?={_EXCEPT.pattern}|,? {cues.CONDITION.pattern})")
_VERB_AGAIN = re.compile(r"\b(?:also |and )(?:brings|makes|causes)\b")
_MERELY_CAUSES = re.compile(r"(?:also |directly )?(?:causes?|leads? to)")
_AN_EARLIER_CLAUSE = re.compile(r"(?i).+, and (?=(?:it|we|i|an?) )")
_ON_SOME_DAYS = re.compile(r"(?i)(?P<effect>.+?) (?:only )?on (?P<body>\w+) (?:days|nights|mornings|evenings)\b.*")
_DEFINITE = cue(r"always|never|only|either|every time|together")


@dataclass(frozen=True)
class SaidRule:
    effects: Wording
    body: Wording
    is_mere_influence: bool = False
    """Whether it only says "A causes B", which need not mean always and only."""


def read_rule(text: str) -> SaidRule | None:
    text = re.sub(r"(?i)^(?:while|whereas) ", "", without_opening(text)).strip(" .,;:!")
    if found := _DEFINED_BY.fullmatch(text):
        return rule_of(found["effect"] or found["goal"], found["body"] or found["needs"])
    if found := _ONLY_CAUSES.fullmatch(text):
        return rule_of(found["effect"], re.sub(r"\band\b", "or", found["body"]))
    condition = cues.CONDITION.search(text)
    if condition and not condition.start():
        return _with_opening_condition(text, condition)
    if verb := _causal_verb(text, condition):
        return _with_causal_verb(text, verb, condition)
    if not condition:
        return _without_a_condition(text)
    if (found := _OPENS_WITH_A_CIRCUMSTANCE.match(text)) and found.end() < condition.start():
        said = read_rule(text[found.end() :])
        return said and SaidRule(said.effects, _and(said.body, found[1]))
    effect, body = _AN_EARLIER_CLAUSE.sub("", text[: condition.start()]), read_logic(text[condition.end() :])
    if tells_of_the_past(effect) and not condition[0].lower().startswith(("if", "unless")):
        return _without_a_condition(text)  # "It broke when it fell" is a case.
    return SaidRule(read_logic(effect), negation(body) if cues.EXCEPTION.match(condition[0]) else body)


def _causal_verb(text: str, condition: re.Match[str] | None) -> re.Match[str] | None:
    """The verb of "A causes B". In "she makes tea if it is cold", the condition is the cause instead."""
    verb = _SUFFICES.search(text) or cues.CAUSES.search(text) or cues.PREVENTS.search(text)
    if not verb or not verb.start():
        return None
    return None if condition and (_PLAIN_VERB.search(verb[0]) or verb.end() >= condition.start() - 1) else verb


def _without_a_condition(text: str) -> SaidRule | None:
    """As in "A requires B", "no A without B", "any pot that leaks is scrapped" and "it melts above 30 degrees"."""
    if (found := cues.REQUIRES.search(text)) and found.start():
        return rule_of(text[: found.start()], text[found.end() :])
    if found := _NOT_WITHOUT.fullmatch(text):
        return SaidRule(read_logic(found[1]), negation(read_logic(found[2])))
    if found := _ANY_THAT.match(text):
        group, effect = group_and_event(text)
        return rule_of(effect, group[found.end() :]) if effect and not tells_of_the_past(effect) else None
    found = _PAST_A_LIMIT.fullmatch(text) or _WITH.fullmatch(text) or _ON_SOME_DAYS.fullmatch(text)
    return rule_of(found["effect"], found["body"]) if found and not tells_of_the_past(found["effect"]) else None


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
    return bool(_SURE_SUBJECT.search(subject) or re.search(r"\b(?:every time|regardless)\b", predicate))


def rule_of(effect: str, body: str) -> SaidRule:
    return SaidRule(read_logic(effect), read_logic(body))


def _with_opening_condition(text: str, condition: re.Match[str]) -> SaidRule | None:
    if not (parts := split_opening_clause(text)):
        return None
    body = read_logic(parts[0][condition.end() :])
    effect, *more = _FURTHER_CONDITION.split(parts[1], maxsplit=1)
    if tells_of_the_past(effect) and not condition[0].lower().startswith("if"):
        return None
    if condition[0].lower() == "unless":
        body = negation(body)
    return SaidRule(read_logic(effect), _and(body, more[0]) if more else body)


def _with_causal_verb(text: str, verb: re.Match[str], condition: re.Match[str] | None) -> SaidRule:
    end = condition.start() if condition else len(text)
    effects = read_logic(_VERB_AGAIN.sub("and", text[verb.end() : end]))
    if verb.re is cues.PREVENTS:
        effects = tuple(~each if isinstance(each, Phrase) else each for each in effects)
    body = read_logic(text[: verb.start()])
    is_mere = bool(_MERELY_CAUSES.fullmatch(verb[0])) and not condition and not _DEFINITE.search(text)
    return SaidRule(effects, _and(body, text[end:]) if condition else body, is_mere)


def _and(body: Wording, clause: str) -> Wording:
    """The body, narrowed by a further clause that opens with "if" or "unless"."""
    more = read_logic(cues.CONDITION.sub("", clause, count=1))
    is_exception = _EXCEPT.match(f" {clause.strip(' ,')}")
    one, other = (("(", *each, ")") if "or" in each else each for each in (body, more))
    return (*one, "and", *(negation(more) if is_exception else other))
