"""And, or, not and counting: a condition as a formula over phrases."""

import re
from dataclasses import dataclass, replace

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.formulas import unit_of
from agentcf.compiler.english.lexicon import DETERMINERS, is_past, stem, words_of
from agentcf.compiler.english.meanings import is_quality
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.numerals import find_numbers, stated_numbers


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
    whole: Phrase
    """The comparison as an event, for a story that gives no amounts."""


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
    rf"(?:(?P<bound>at least|at most|exactly|precisely|just|only|more than|fewer than|less than|any) )?"
    rf"(?P<number>{_NUMBER})(?: or (?P<or_more>more|both))?(?: (?:out )?of)? (?:(?:the|its|these|those|our) )?"
    rf"(?:(?P<size>{_NUMBER})\b ?)?(?P<things>.*)",
    re.IGNORECASE,
)
_ALL = re.compile(
    r"(?:(?:they|we) (?:were |are |had |have )?)?(?P<word>both|all|either|any|neither|none|each)\b(?: one)?(?: of)?"
    rf"(?: (?:the|its|these|those|them)\b)?(?: (?P<size>{_NUMBER})\b)? ?(?P<things>.*)",
    re.IGNORECASE,
)
_QUANTIFIERS = {"either": (">=", 1), "any": (">=", 1), "neither": ("==", 0), "none": ("==", 0)}
_COMPARED = re.compile(
    r"(?i)(?:the |both )(?:two )?(?P<things>\w+s) "
    r"(?:(?P<agree>agree|match|are (?:in )?the same\b.*)|differ|disagree|are (?:in )?different\b.*)"
)
_OPENS_A_COUNT = re.compile(rf"(?i)\b(?:neither|not both|{_NUMBER} (?:or more )?of(?! the {_NUMBER}| them))\b")
_NEITHER = re.compile(r"(?i)(?P<subject>.*?)\bneither (?P<one>.+?),? nor (?P<other>[^,]+)")
_BUT_NOT_BOTH = re.compile(r"(?i)(.+?),? (?:but |and )?not both")
_NOT_BOTH = re.compile(r"(?i)not both (.+ and .+)")
_AROUND_A_LIST = re.compile(r"^\w+s, (?=.*,)|^the following:? |,(?= (?:are|is|have|has) )")
_A_SETTING = re.compile(r"(?i)(?:for|on|in|at|during) ")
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
        sides = [_grouped(side) for side in sides] if operator == "and" else sides
        return tuple(term for side in sides for term in (operator, *side))[1:]
    return (_leaf(text),)


def negation(wording: Wording) -> Wording:
    return (~wording[0],) if len(wording) == 1 and isinstance(wording[0], Phrase) else ("not", "(", *wording, ")")


def bound_in(text: str) -> str | None:
    """The comparison that the text makes: `>` for "above"."""
    return next((relation for signal, relation in _BOUNDS if signal.search(text)), None)


def _grouped(wording: Wording) -> Wording:
    """In brackets, if an "and" beside it would otherwise bind tighter."""
    depth = 0
    for term in wording:
        depth += (term == "(") - (term == ")")
        if term == "or" and not depth:
            return ("(", *wording, ")")
    return wording


def _is_inside_a_count(text: str, joint: re.Pattern[str]) -> bool:
    """Whether the first joint only separates the things that "neither" or "two of" ranges over."""
    first = joint.search(text)
    opening = _OPENS_A_COUNT.search(text)
    if not (first and opening) or opening.start() > first.start():
        return False
    return not phrase_of(text[opening.end() : first.start()]).has_verb


def _count_of_a_list(text: str) -> Wording | None:
    """As in "neither A nor B", "A or B but not both" and "two of A, B and C"."""
    if found := _NEITHER.fullmatch(text):
        if re.search(r"\b(?:and|or|but)\b", found["subject"] + found["other"]):
            return None
        one, other = _shared([phrase_of(found["subject"] + found["one"]), phrase_of(found["other"])], "or")
        return (~one, "and", ~other)
    if found := _BUT_NOT_BOTH.fullmatch(text):
        return (Count("==", 1, _members(found[1]), phrase_of("")),)
    if found := _NOT_BOTH.fullmatch(text):
        return negation(read_logic(found[1]))
    found = _COUNT.fullmatch(text)
    if not (found and _says_of(found) and re.search(r"\b(?:and|or)\b", found["things"])):
        return None
    members = _members(_AROUND_A_LIST.sub("", found["things"]))
    first = phrase_of(re.split(r",| and | or ", found["things"])[0])
    if not members or members[0].is_empty or (first.has_verb and ":" not in text):
        return None
    return (Count(_relation(found), _value(found["number"]), members, phrase_of("")),)


def _says_of(count: re.Match[str]) -> bool:
    """As "two of the nodes" does, and "two nodes" does not."""
    return bool(re.search(r"(?i)\bof\b", count.string[: count.start("things")]))


def _members(text: str) -> tuple[Phrase, ...]:
    return tuple(_shared([phrase_of(part) for part in re.split(r",? (?:and|or) |, ", text) if part], "or"))


def _relation(found: re.Match[str]) -> str:
    return _RELATIONS.get((found["bound"] or "").lower(), ">=")


def _value(number: str) -> int:
    return int(find_numbers(number)[0].value)


def _leaf(text: str) -> Phrase | Count | Threshold:
    return _count(text) or _threshold(text) or phrase_of(text)


def _count(text: str) -> Count | None:
    """As in "the two readings differ", "at least two nodes are up" and "both fail"."""
    if pair := _COMPARED.fullmatch(text):
        return Count("!=" if pair["agree"] else "==", 1, (), phrase_of(pair["things"]), 2)
    found = _COUNT.fullmatch(text)
    if found and (found["bound"] or found["or_more"] or _says_of(found)):
        size = _value(found["size"]) if found["size"] else None
        return Count(_relation(found), _value(found["number"]), (), phrase_of(found["things"]), size)
    found = _ALL.fullmatch(text)
    if not found or ((word := found["word"].lower()) == "any" and " of " not in text):
        return None
    size = 2 if word in ("both", "either", "neither") else None
    relation, number = _QUANTIFIERS.get(word, ("==", None))
    return Count(relation, number, (), phrase_of(found["things"]), _value(found["size"]) if found["size"] else size)


def _threshold(text: str) -> Threshold | None:
    """As in "the load is above 80 tonnes"."""
    numbers = stated_numbers(text)
    if not numbers or not (relation := bound_in(text)):
        return None
    plain = text
    for signal, _ in _BOUNDS:
        plain = signal.sub("", plain)
    return Threshold(phrase_of(plain), relation, numbers[0].literal, unit_of(text, numbers[0]), phrase_of(text))


def _with_ellipses(sides: list[Wording], operator: str) -> list[Wording]:
    """In "both A and B" and "either A or B", the first word counts nothing. The sides share what they leave out."""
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
    """The phrases of a list, each with what it leaves to its neighbours."""
    result: list[Phrase] = []
    for index, phrase in enumerate(phrases):
        before = result[-1] if result else None
        later = next((each for each in phrases[index + 1 :] if each.has_verb), None)
        whole = phrase
        if (
            not phrase.has_verb
            and not _A_SETTING.match(phrase.text)
            and later
            and later.subject
            and _is_plural_or_choice(later, operator)
        ):
            whole = _with_predicate_of(later, phrase)
        elif before and before.has_verb and _lacks_subject(phrase) and not phrase.is_empty:
            whole = _with_subject_of(before, phrase)
        is_bare_choice = operator == "or" and not phrase.has_verb and not phrase.negated
        result.append(~whole if before and is_bare_choice and _denial_carries_on(before) else whole)
    return result


def _with_predicate_of(later: Phrase, phrase: Phrase) -> Phrase:
    """In "the link and the relay are down", the link is down."""
    nouns = [word for word in later.subject if not word.is_label]
    noun = nouns[-1:] if all(word.is_label for word in phrase.words) else []
    verb_denied = later.negated and not any(word.negations for word in later.subject)
    return Phrase(phrase.text, (*phrase.words, *noun, *later.said), phrase.negated != verb_denied, has_verb=True)


def _with_subject_of(before: Phrase, phrase: Phrase) -> Phrase:
    """In "Al works and does not nap", Al does not nap."""
    said = (replace(word, is_said=True) for word in phrase.words)
    return replace(phrase, words=(*before.subject, *said), has_verb=True)


def _denial_carries_on(before: Phrase) -> bool:
    """In "there is no wind or rain", there is no rain."""
    return before.negated and (before.has_verb or words_of(before.text)[:1] in (["no"], ["without"]))


def _is_plural_or_choice(phrase: Phrase, operator: str) -> bool:
    tokens = words_of(phrase.text)
    if operator == "or" or {"are", "were", "both", "all", "have", "do"} & {*tokens}:
        return True
    is_singular = {"is", "was", "has", "does"} & {*tokens}
    return not is_singular and bool(phrase.said) and not phrase.said[0].text.endswith("s")


def _lacks_subject(phrase: Phrase) -> bool:
    tokens = words_of(phrase.text)
    if not tokens or tokens[0] in DETERMINERS | {"there"} or phrase.text[:1].isupper():
        return False
    is_adjective = len(phrase.words) == 1 and (is_past(tokens[-1]) or is_quality(stem(tokens[-1])))
    return is_adjective or (phrase.has_verb and tokens[0] in ("is", "was", "does", "did", "has", "had"))
