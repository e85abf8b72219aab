"""A passage that states a probability, as the event and the conditions that it is stated for."""

import re
from dataclasses import dataclass

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import AUXILIARIES, FUNCTION_WORDS, is_plural, stem, verbs, word_set
from agentcf.compiler.english.passages import Passage, split_opening_clause
from agentcf.compiler.english.phrases import phrase_of
from agentcf.compiler.numerals import Number

_CHANCE = r"(?:probability|chances?|odds|risk|likelihood|rate|share|fraction|proportion|frequency|percentage)"
_LEAD = re.compile(r"(?i)^(?:(?:and|but|while|whereas|which|compared (?:with|to)|versus|vs\.?|against|or|so)\b,? ?)+")
_HEDGE = re.compile(r"(?i)(?:\b(?:about|roughly|around|only|just|some|a random|a mere|approximately|nearly|an?) ?)+$")
_NAMES_THE_CHANCE = re.compile(
    rf"(?i),? ?\b(?:the|a|its|their|his|her|your|my|our)? ?(?:(?:overall|prior|marginal|base|total) )?{_CHANCE}"
    r"(?: (?:of|that|for)\b| (?=is\b))"
)
_BEFORE = re.compile(
    rf"(?i)(?:,? ?\b(?:with|at|has|have|there is|there are|stands?|runs?|carries|is|are|it is|equals?|comes? to|of|an?"
    rf"|the|{_CHANCE})\b|[=:,] ?)+ ?$"
)
_AFTER = re.compile(
    rf"(?i)^ ?(?:(?:of )?(?:the|all) times?\b|times?\b(?! out)|(?:{_CHANCE}|likely)(?: (?:of|that|to)\b)?)"
)
_PREPOSITION = re.compile(r"(?i)(?:^| )(?:on|in|for|during|to|at|among|about|out of)$")
_RELATIVE = cue(r"who|whose|that|which|with|without")
_QUALIFIES = cue(rf"{cues.CONDITION.pattern}|(?<!\bis )(?<!\bare )given|among|without|otherwise|under")
_GROUPS = cue(rf"{_QUALIFIES.pattern}|for|with")
_SETTING = re.compile(r"(?i)^(?:at|from|according to|based on|looking at|going by) [^,]+, ")
_NO_CONDITION = cue(
    rf"{cues.ANYWAY.pattern}|independent\w*(?: of [^,]*)?|regardless[^,]*|whatever[^,]*|overall|either way"
    r"|no matter[^,]*|respectively|\w+ or not"
)
_NOTATION = re.compile(r"P\((?P<event>[^|]+)(?:\|(?P<given>.+))?\) ?(?:=|is)")
_COUNTED = re.compile(r"\w+ (?!out of|in )([a-z][a-z -]*?) (?:out of|in) ")
_PLACE = re.compile(r"^(?:on|in|at|of) (?:\w+ ){1,2}(?=is |has )")
_THE_REST = r"otherwise|else|(?:the )?others|the rest|everyone else"
_OPENS_WITH_THE_REST = re.compile(rf"(?i){_THE_REST}")
_ONLY_THE_REST = re.compile(rf"(?i)(?:{_THE_REST}|if not)\b,?")
_FURTHER_CONDITION = re.compile(rf"(?i), (?={cues.CONDITION.pattern})")
_OPENS_A_CLAUSE = re.compile(rf"(?i){cues.CONDITION.pattern}|{_RELATIVE.pattern}|\bgiven\b|\b(?:forc|ensur)\w+")
_BEFORE_NO_VERB = AUXILIARIES | word_set("the a an of our my their to not")


@dataclass(frozen=True)
class Condition:
    text: str
    is_stated: bool
    """Whether its wording makes it a condition. "Of patients" may only say what is counted."""
    is_narrowed: bool = False
    """Whether a clause follows it, as in "patients who smoke"."""


@dataclass(frozen=True)
class SaidRate:
    event: str
    conditions: tuple[Condition, ...]
    is_way: bool = False
    """Whether it is the chance that the condition brings the event about."""


def read_rate(passage: Passage, chance: Number) -> SaidRate:
    before = _HEDGE.sub("", _LEAD.sub("", passage.text[: chance.start])).strip()
    before = _SETTING.sub("", _NO_CONDITION.sub("", before).strip(" ,") + ", ").strip(" ,")
    after = _NO_CONDITION.sub("", passage.text[chance.end :]).strip(" .,;:")
    if notation := _NOTATION.fullmatch(before):
        return SaidRate(notation["event"], (Condition(notation["given"], True),) if notation["given"] else ())
    if named := _AFTER.match(after):
        after = after[named.end() :].strip()
        if named[0].endswith(("of", "that", "to")):  # "A 30% chance of rain".
            return _said(f"{_BEFORE.sub('', before)} {after}", by_name=True)
    elif after.startswith("of ") or _counts_a_group(chance, after):
        return _share_of_a_group(before, after.removeprefix("of "), passage.continues)
    return _chance_of_an_event(before, after, chance)


def _counts_a_group(chance: Number, after: str) -> bool:
    """As in "one in five parcels"."""
    is_a_noun = bool(after.split()) and after.split()[0] not in FUNCTION_WORDS - {"the", "our", "my"} | {"get", "gets"}
    return "/" in chance.literal and not _COUNTED.match(chance.written) and is_a_noun


def _is_only_a_condition(text: str) -> bool:
    """As "on wet days" is, with no main clause after it."""
    return bool(cues.OPENS_WITH_CONDITION.match(text)) and not split_opening_clause(text)


def _chance_of_an_event(before: str, after: str, chance: Number) -> SaidRate:
    """As in "it floods 30% of the time when it rains", and "one parcel in five is late"."""
    if not before or _PREPOSITION.fullmatch(before):
        counted, after = _COUNTED.match(chance.written), _PLACE.sub("", after)
        return _said(f"a {counted[1]} {after}" if counted and counted[1] not in ("time", "times", "chance") else after)
    is_a_lead_in = "," not in before and not _NAMES_THE_CHANCE.search(before) and _is_only_a_condition(before)
    if is_a_lead_in and not cues.OPENS_WITH_CONDITION.match(after):
        return _said(f"{_BEFORE.sub('', before)}, {after}")
    by_name = bool(_NAMES_THE_CHANCE.search(_BEFORE.sub("", before) + " is"))
    return _said(_BEFORE.sub("", _NAMES_THE_CHANCE.sub(", ", before + " ").strip()), after, by_name)


def _share_of_a_group(before: str, group: str, continues: bool) -> SaidRate:
    """As in "30% of parcels are late", and "it floods on 30% of wet days"."""
    opening = _PREPOSITION.sub("", before).strip()
    if opening and not _is_only_a_condition(opening):
        return _said(re.sub(r" makes? up$", "", opening), group)
    has_preposition = before != opening
    if has_preposition and (parts := split_opening_clause(group)):
        group, event = parts
    elif has_preposition and continues:
        event = ""
    else:
        group, event = group_and_event(group)
    said = _said(f"{opening}, {event}" if opening else event)
    return SaidRate(said.event, (*_conditions(group), *said.conditions), said.is_way)


def _said(main: str, trailing: str = "", by_name: bool = False) -> SaidRate:
    """`main` holds the event, perhaps between conditions. All of `trailing` is a condition.

    `by_name` says that the event follows words such as "the chance of", and so needs no verb.
    """
    opening, main = _opening_condition(_SETTING.sub("", main.strip(" ,")))
    conditions = _conditions(opening)
    found = (_GROUPS if by_name else _QUALIFIES).search(main, 1)
    if found and (by_name or found[0] not in ("without", "among") or phrase_of(main[: found.start()]).has_verb):
        main, trailing = main[: found.start()], f"{main[found.start() :]}, {trailing}"
    verb = cues.CAUSES.search(main)
    if verb and not phrase_of(main[verb.end() :]).is_empty:
        cause, main = main[: verb.start()], main[verb.end() :]
        if not phrase_of(cause).is_empty:
            conditions.append(Condition(cause, True))
    elif not by_name and _has_a_narrowed_subject(main):
        group, event = group_and_event(main)
        if event:
            conditions += _conditions(group)
            main = event
    return SaidRate(main.strip(" ,"), (*conditions, *_conditions(trailing)), is_way=bool(verb))


def _opening_condition(text: str) -> tuple[str, str]:
    """The condition that the text opens with, such as "if it rains" or "otherwise", and the rest."""
    if not (cues.OPENS_WITH_CONDITION.match(text) or _OPENS_WITH_THE_REST.match(text)):
        return "", text
    inner = _FURTHER_CONDITION.split(text)[0]
    if lone := _ONLY_THE_REST.match(text):
        return lone[0], inner[lone.end() :] + text[len(inner) :]
    condition, main = split_opening_clause(inner) or (inner, "")
    return condition, main + text[len(inner) :]


def _has_a_narrowed_subject(text: str) -> bool:
    """As "people who smoke cough" has."""
    relative = _RELATIVE.search(text, 1)
    return relative is not None and not phrase_of(text[: relative.start()]).has_verb


def _conditions(text: str) -> list[Condition]:
    """In "old people who smoke", a group that may matter, and a clause that does."""
    text = text.strip(" ,.")
    if not text:
        return []
    if not (found := _OPENS_A_CLAUSE.search(text)):
        return [Condition(text, False)]
    group = text[: found.start()].strip(" ,")
    clause = text[found.start() if found[0].lower() == "without" else found.end() :]
    clause = clause.strip() or found[0]
    if found[0].lower() == "unless":
        clause = f"not {clause}"
    is_only_a_lead = phrase_of(group).is_empty or cues.EXPERIMENT.search(group)
    return [*([] if is_only_a_lead else [Condition(group, False, True)]), Condition(clause.strip(), True)]


def group_and_event(text: str) -> tuple[str, str]:
    """Where the main verb of "people who take the pill recover" starts."""
    words = list(re.finditer(r"[\w'-]+", text))
    tokens = [word[0].lower() for word in words]
    relative = next((at for at, token in enumerate(tokens) if at and _RELATIVE.fullmatch(token)), None)

    def is_verb(at: int) -> bool:
        token, before = tokens[at], tokens[at - 1]
        if before in _BEFORE_NO_VERB:
            return False
        return token in AUXILIARIES or (stem(token) in verbs() and not (is_plural(token) and is_plural(before)))

    first = 1 if relative is None else relative + 2
    if relative is not None and tokens[relative] not in ("with", "without"):
        while first < len(tokens) and (tokens[first - 1] in AUXILIARIES or tokens[first - 1] == "not"):
            first += 1
    places = [at for at in range(first, len(tokens)) if is_verb(at)]
    after_a_plural = [
        at
        for at in range(first, len(tokens))
        if (is_plural(tokens[at - 1]) or tokens[at - 1] in ("those", "them", "rest"))
        and (tokens[at] in AUXILIARIES or tokens[at] not in FUNCTION_WORDS)
    ]
    helping = [at for at in places if tokens[at] in AUXILIARIES]
    best = [at for at in places if at in after_a_plural] or helping or (after_a_plural if relative is None else [])
    last = [len(tokens) - 1] if relative is not None and len(tokens) > first else []
    at = next(iter(best + places + last), None)
    return (text, "") if at is None else (text[: words[at].start()].strip(" ,"), text[words[at].start() :])
