"""A passage that states a probability, as the event and the conditions that it is stated for."""

import re
from dataclasses import dataclass

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import AUXILIARIES, FUNCTION_WORDS, is_plural, stem, verbs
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
_AFTER = re.compile(rf"(?i)^ ?(?:of (?:the|all) times?\b|times?\b|(?:{_CHANCE}|likely)(?: (?:of|that|to)\b)?)")
_PREPOSITION = re.compile(r"(?i)(?:^| )(?:on|in|for|during|to|at|among|about|out of)$")
_RELATIVE = cue(r"who|whose|that|which|with|without")
_QUALIFIES = cue(rf"{cues.CONDITION.pattern}|(?<!\bis )(?<!\bare )given|among|without|otherwise|under")
_GROUPS = cue(rf"{_QUALIFIES.pattern}|for|with")
_SETTING = re.compile(r"(?i)^(?:at|from|according to|based on|looking at|going by) [^,]+, ")
_NO_CONDITION = cue(
    rf"{cues.ANYWAY.pattern}|independent\w*(?: of [^,]*)?|regardless[^,]*|whatever[^,]*|overall|either way|no matter[^,]*"
)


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
    after = _NO_CONDITION.sub("", passage.text[chance.end :]).strip(" .,;:")
    before = _SETTING.sub("", _NO_CONDITION.sub("", before).strip(" ,") + ", ").strip(" ,")
    if notation := re.fullmatch(r"P\(([^|]+)(?:\|(.+))?\) ?(?:=|is)", before):
        return SaidRate(notation[1], (Condition(notation[2], True),) if notation[2] else ())
    counted = re.match(r"\w+ (?!out of|in )([a-z][a-z -]*?) (?:out of|in) ", chance.written)
    counts_a_group = (
        "/" in chance.literal
        and not counted
        and after
        and after.split()[0] not in FUNCTION_WORDS - {"the", "our", "my"}
    )
    if (named := _AFTER.match(after)) or not (after.startswith("of ") or counts_a_group):
        after = after[named.end() :].strip() if named else after
        noun = counted[1] if counted and counted[1] not in ("time", "times", "chance") else ""
        if named and re.search(r"(?:of|that|to)$", named[0]):
            return _said(f"{_BEFORE.sub('', before)} {after}", "", by_name=True)
        if not before or _PREPOSITION.fullmatch(before):
            after = re.sub(r"^(?:on|in|at|of) (?:\w+ ){1,2}(?=is |has )", "", after)
            return _said(f"a {noun} {after}" if noun else after, "")
        if cues.OPENS_WITH_CONDITION.match(before) and "," not in before and not _NAMES_THE_CHANCE.search(before):
            if not split_opening_clause(before) and not cues.OPENS_WITH_CONDITION.match(after):
                return _said(f"{_BEFORE.sub('', before)}, {after}", "")
        by_name = bool(_NAMES_THE_CHANCE.search(_BEFORE.sub("", before) + " is"))
        return _said(_BEFORE.sub("", _NAMES_THE_CHANCE.sub(", ", before + " ").strip()), after, by_name)

    group = after.removeprefix("of ")
    opening = _PREPOSITION.sub("", before).strip()
    if opening and not (cues.OPENS_WITH_CONDITION.match(opening) and not split_opening_clause(opening)):
        return _said(re.sub(r" makes? up$", "", opening), group)
    if before != opening and (parts := split_opening_clause(group)):
        group, event = parts
    elif before != opening and passage.continues:
        event = ""
    else:
        group, event = group_and_event(group)
    said = _said(f"{opening}, {event}" if opening else event, "")
    return SaidRate(said.event, (*_conditions(group), *said.conditions), said.is_way)


def _said(main: str, trailing: str, by_name: bool = False) -> SaidRate:
    """`main` holds the event, perhaps between conditions. All of `trailing` is a condition."""
    main = main.strip(" ,")
    conditions: list[Condition] = []
    main = _SETTING.sub("", main)
    if cues.OPENS_WITH_CONDITION.match(main) or re.match(
        r"(?i)otherwise|else|(?:the )?others|the rest|everyone else", main
    ):
        inner = re.split(rf"(?i), (?={cues.CONDITION.pattern})", main)[0]
        parts = split_opening_clause(inner) or (inner, "")
        if lone := re.match(r"(?i)(?:otherwise|else|if not|(?:the )?others|the rest|everyone else)\b,?", main):
            parts = lone[0], inner[lone.end() :]
        conditions += _conditions(parts[0])
        main = parts[1] + main[len(inner) :]
    if found := (_GROUPS if by_name else _QUALIFIES).search(main, 1):
        if phrase_of(main[: found.start()]).has_verb or by_name or found[0] not in ("without", "among"):
            main, trailing = main[: found.start()], f"{main[found.start() :]}, {trailing}"
    found = cues.CAUSES.search(main)
    if found and not phrase_of(main[found.end() :]).is_empty:
        conditions += [Condition(main[: found.start()], True)] * (not phrase_of(main[: found.start()]).is_empty)
        main = main[found.end() :]
    elif (relative := _RELATIVE.search(main, 1)) and not phrase_of(main[: relative.start()]).has_verb:
        group, event = group_and_event(main)
        if event and not by_name:
            conditions += _conditions(group)
            main = event
    return SaidRate(main.strip(" ,"), (*conditions, *_conditions(trailing)), bool(found))


def _conditions(text: str) -> list[Condition]:
    """ "Old people who smoke" is a group that may matter, and a clause that does."""
    text = text.strip(" ,.")
    if not text:
        return []
    markers = re.compile(rf"(?i){cues.CONDITION.pattern}|{_RELATIVE.pattern}|\bgiven\b|\b(?:forc|ensur)\w+")
    if not (found := markers.search(text)):
        return [Condition(text, False)]
    group = text[: found.start()].strip(" ,")
    clause = text[found.start() if re.match("(?i)with", found[0]) else found.end() :]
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
        if before in ("the", "a", "an", "of", "our", "my", "their", "to", "not") or before in AUXILIARIES:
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
