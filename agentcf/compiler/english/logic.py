"""And, or, not and counting: a condition as a formula over phrases."""

import re
from dataclasses import dataclass, replace

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.formulas import unit_of
from agentcf.compiler.english.lexicon import DETERMINERS, is_past, is_state, stem, words_of
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.numerals import find_numbers


@dataclass(frozen=True)
class Count:
    """How many of some things hold: "at least two of the three nodes are up"."""

    relation: str
    number: int | None
    """None for all of them."""
    members: tuple[Phrase, ...]
    """Empty if they are only referred to."""
    phrase: Phrase
    size: int | None = None


@dataclass(frozen=True)
class Threshold:
    phrase: Phrase
    relation: str
    number: str
    unit: str


Wording = tuple[Phrase | Count | Threshold | str, ...]

_AND = (
    r"(?:and|but|while|whereas|yet|although|though|plus|as well as|together with|along with|combined with|so|because)"
)
_NOT_A_BOUND = r"(?! (?:more|less|fewer|higher|lower|above|below|over|both)\b| not\W*$)"
_IF = rf"(?:(?:else |also )?(?:{cues.CONDITION.pattern}) )?"
# From the loosest to the tightest.
_JOINTS = tuple(
    (re.compile(pattern, re.IGNORECASE), operator)
    for pattern, operator in (
        (r",? (?:but not (?:if|when)|unless|except (?:when|if|for|that)|except) ", "unless"),
        (rf"[,;] or{_NOT_A_BOUND} {_IF}| or (?={cues.CONDITION.pattern}){_IF}|,? and also (?:if|when\w*) ", "or"),
        (rf"[,;] {_AND} {_IF}|,? (?:provided(?: that)?|as long as) | and (?=(?:\w+ ){{0,4}}either )", "and"),
        (rf" or{_NOT_A_BOUND} ", "or"),
        (rf" {_AND} {_IF}| (?=without |despite |with no )", "and"),
        (r", ", "list"),
    )
)
_NUMBER = r"(?:one|two|three|four|five|\d)"
_COUNT = re.compile(
    rf"(?:(at least|at most|exactly|precisely|just|only|more than|fewer than|less than|any) )?({_NUMBER})"
    rf"(?: or (more|both))?(?: (?:out )?of)? (?:(?:the|its|these|those|our) )?(?:({_NUMBER})\b ?)?(.*)",
    re.IGNORECASE,
)
_ALL = re.compile(
    rf"(?:(?:they|we) (?:were |are |had |have )?)?(both|all|either|any|neither|none|each)\b(?: one)?(?: of)?"
    rf"(?: (?:the|its|these|those|them)\b)?(?: ({_NUMBER})\b)? ?(.*)",
    re.IGNORECASE,
)
_COMPARED = re.compile(
    r"(?i)(?:the |both )(?:two )?(\w+s) (?:(agree|match|are (?:in )?the same\b.*)|differ|disagree|are (?:in )?different\b.*)"
)
_RELATIONS = {"at most": "<=", "exactly": "==", "precisely": "==", "just": "==", "only": "==", "more than": ">"}
_RELATIONS |= {"fewer than": "<", "less than": "<"}
_BOUNDS = tuple(
    (cue(pattern), relation)
    for pattern, relation in (
        (r"at least|or (?:more|higher|above|over)|reach\w*|no less than|hits|>=", ">="),
        (r"at most|or (?:less|fewer|lower|below|under)|no more than|within|up to|<=", "<="),
        (r"exceed\w*|above|over|past|beyond|(?:more|greater|higher|longer|larger) than|>", ">"),
        (r"below|under|(?:less|fewer|lower|shorter|smaller) than|<", "<"),
    )
)


def read_logic(text: str, listed: str = "and") -> Wording:
    """`listed` is what a bare comma means."""
    text = text.strip(" ,.;:?!")
    if (whole := _count_of_a_list(text)) is not None:
        return whole
    for joint, operator in _JOINTS:
        parts = [part for part in joint.split(text) if part.strip(" ,")]
        if len(parts) < 2 or (operator != "unless" and _is_inside_a_count(text, joint)):
            continue
        if operator == "unless":
            rest = read_logic(" or ".join(parts[1:]))
            return (*_grouped(read_logic(parts[0])), "and", *negation(rest))
        operator = listed if operator == "list" else operator
        sides = _with_ellipses([read_logic(part, operator) for part in parts], operator)
        return tuple(term for side in sides for term in (operator, *(_grouped(side) if operator == "and" else side)))[
            1:
        ]
    return (_leaf(text),)


def negation(wording: Wording) -> Wording:
    return (~wording[0],) if len(wording) == 1 and isinstance(wording[0], Phrase) else ("not", "(", *wording, ")")


def bound_in(text: str) -> str | None:
    return next((relation for signal, relation in _BOUNDS if signal.search(text)), None)


def _grouped(wording: Wording) -> Wording:
    depth = 0
    for term in wording:
        depth += (term == "(") - (term == ")")
        if term == "or" and not depth:
            return ("(", *wording, ")")
    return wording


def _is_inside_a_count(text: str, joint: re.Pattern[str]) -> bool:
    """Whether the first joint only separates the things that "neither" or "two of" ranges over."""
    first = joint.search(text)
    opening = re.search(rf"(?i)\b(?:neither|not both|{_NUMBER} (?:or more )?of(?! the {_NUMBER}| them))\b", text)
    if not (first and opening) or opening.start() > first.start():
        return False
    return not phrase_of(text[opening.end() : first.start()]).has_verb


def _count_of_a_list(text: str) -> Wording | None:
    if found := re.fullmatch(r"(?i)(.*?)\bneither (.+?),? nor ([^,]+)", text):
        if re.search(r"\b(?:and|or|but)\b", found[1] + found[3]):
            return None
        one, other = _shared([phrase_of(found[1] + found[2]), phrase_of(found[3])], "or")
        return (~one, "and", ~other)
    if found := re.fullmatch(r"(?i)(.+?),? (?:but |and )?not both", text):
        return (Count("==", 1, _members(found[1]), phrase_of("")),)
    if found := re.fullmatch(r"(?i)not both (.+ and .+)", text):
        return negation(read_logic(found[1]))
    found = _COUNT.fullmatch(text)
    if found and re.search(r"(?i)\bof\b", text[: found.start(5)]) and re.search(r"\b(?:and|or)\b", found[5]):
        members = _members(re.sub(r"^\w+s, (?=.*,)|^the following:? |,(?= (?:are|is|have|has) )", "", found[5]))
        if not members[0].is_empty and (not phrase_of(re.split(r",| and | or ", found[5])[0]).has_verb or ":" in text):
            return (Count(_relation(found), _value(found[2]), members, phrase_of("")),)
    return None


def _members(text: str) -> tuple[Phrase, ...]:
    return tuple(_shared([phrase_of(part) for part in re.split(r",? (?:and|or) |, ", text) if part], "or"))


def _relation(found: re.Match[str]) -> str:
    return _RELATIONS.get((found[1] or "").lower(), ">=")


def _value(number: str) -> int:
    return int(find_numbers(number)[0].value)


def _leaf(text: str) -> Phrase | Count | Threshold:
    if pair := _COMPARED.fullmatch(text):
        return Count("!=" if pair[2] else "==", 1, (), phrase_of(pair[1]), 2)
    found = _COUNT.fullmatch(text)
    if found and (found[1] or found[3] or re.search(r"(?i)\bof\b", text[: found.start(5)])):
        size = _value(found[4]) if found[4] else None
        return Count(_relation(found), _value(found[2]), (), phrase_of(found[5]), size)
    if (every := _ALL.fullmatch(text)) and (every[1].lower() != "any" or " of " in text):
        word, phrase = every[1].lower(), phrase_of(every[3])
        size = _value(every[2]) if every[2] else 2 if word in ("both", "either", "neither") else None
        relation, number = {"either": (">=", 1), "any": (">=", 1), "neither": ("==", 0), "none": ("==", 0)}.get(
            word, ("==", None)
        )
        return Count(relation, number, (), phrase, size)
    numbers = [each for each in find_numbers(text) if not each.may_be_a_pronoun]
    if numbers and (relation := bound_in(text) or ""):
        plain = text
        for signal, _ in _BOUNDS:
            plain = signal.sub("", plain)
        return Threshold(phrase_of(plain), relation, numbers[0].literal, unit_of(text, numbers[0]))
    return phrase_of(text)


def _with_ellipses(sides: list[Wording], operator: str) -> list[Wording]:
    """In "both A and B" and "either A or B", the first word counts nothing. Then the sides share what they leave out."""
    first = sides[0][0]
    if isinstance(first, Count) and not first.members and first.phrase.words:
        opens = (first.number is None and operator == "and") or (first.number == 1 and operator == "or")
        if opens and first.size == 2:
            sides = [(first.phrase, *sides[0][1:]), *sides[1:]]
    flat = [term for side in sides for term in side]
    phrases = [term for term in flat if isinstance(term, Phrase)]
    if {term for term in flat if isinstance(term, str)} - {operator}:
        return sides
    shared = iter(_shared(phrases, operator))
    return [tuple(next(shared) if isinstance(term, Phrase) else term for term in side) for side in sides]


def _shared(phrases: list[Phrase], operator: str) -> list[Phrase]:
    """In "the link and the relay are down" both are down, and in "Al works and does not nap" Al does not nap."""
    result = list(phrases)
    for index, phrase in enumerate(phrases):
        later = next((each for each in phrases[index + 1 :] if each.has_verb), None)
        has_subject = later and any(not word.is_said for word in later.words)
        if not phrase.has_verb and later and has_subject and _is_plural_or_choice(later, operator):
            said = tuple(word for word in later.words if word.is_said)
            nouns = [word for word in later.words if not word.is_said and not word.is_label]
            noun = nouns[-1:] if all(word.is_label for word in phrase.words) else []
            verb_denied = later.negated and not any(word.negations for word in later.words if not word.is_said)
            words = (*phrase.words, *noun, *said)
            result[index] = Phrase(phrase.text, words, phrase.negated != verb_denied, has_verb=True)
        elif index and result[index - 1].has_verb and _lacks_subject(phrase):
            before = result[index - 1]
            subject = tuple(word for word in before.words if not word.is_said)
            said = tuple(replace(word, is_said=True) for word in phrase.words)
            if not phrase.is_empty:
                result[index] = replace(phrase, words=(*subject, *said), has_verb=True)
        if index and operator == "or" and not phrase.has_verb and not phrase.negated:
            before = result[index - 1]
            if before.negated and (before.has_verb or words_of(before.text)[0] in ("no", "without")):
                result[index] = ~result[index]
    return result


def _is_plural_or_choice(phrase: Phrase, operator: str) -> bool:
    tokens = words_of(phrase.text)
    if operator == "or" or {"are", "were", "both", "all", "have", "do"} & {*tokens}:
        return True
    said = [word.text for word in phrase.words if word.is_said]
    return not {"is", "was", "has", "does"} & {*tokens} and bool(said) and not said[0].endswith("s")


def _lacks_subject(phrase: Phrase) -> bool:
    tokens = words_of(phrase.text)
    if not tokens or tokens[0] in DETERMINERS or phrase.text[:1].isupper():
        return False
    is_adjective = len(phrase.words) == 1 and (is_past(tokens[-1]) or is_state(stem(tokens[-1])))
    return is_adjective or (phrase.has_verb and tokens[0] in ("is", "was", "does", "did", "has", "had"))
