"""Which numbers are probabilities, and sentences that tuck several of them in."""

import re

from agentcf.compiler.english import cues
from agentcf.compiler.english.phrases import phrase_of, verb_place
from agentcf.compiler.numerals import Number, stated_numbers

_COMPUTES = re.compile(
    r"[=+*]|\b(?:plus|minus|times(?! (?:out|in))|multiplied|equals?|per(?! cent)|adds?|correlat\w+)\b"
)
_BEFORE_A_BOUND = re.compile(r"(?i)\b(?:at least|at most|exactly) $|\$$")
_BEFORE_AN_AMOUNT = re.compile(r"\b(?:is|was|costs?|pays?|by|takes?|been) $")
_AFTER_AN_AMOUNT = re.compile(r" (?:as|an?) ")
_BEFORE_A_CHANCE = re.compile(r"(?:probability|chance)(?: of)? $|\b(?:is|=) $")
_ASIDE = re.compile(r" \([^()]*\d[^()]*\)|, (?:which|this is|that is|as happens) [^,;]*[^,;.]")
_CLAUSE_START = re.compile(rf"(?i)\b(?:and|or|but|either)\b|,|{cues.CONDITION.pattern}")
_GROUP_AND = re.compile(r"( of (?:the )?(?:[\w-]+ )?[\w-]+),? and ")
_GROUP = re.compile(r"( of (?:the )?(?:[\w-]+ )??(?:[\w-]+s|men|women|people|rest)) (\w.*)")
_BY_LOT = cues.cue(r"coin|50[-/]50|fifty-fifty|(?:at random|randomly)(?=.*\bhalf\b)")
_DECIDES = re.compile(
    r"(?i)\b(?:decides?|settles?|over|on|randomi[sz]ed) (?:whether (?:or not )?(?:to )?|which (?=\w+s )|who )([^,;.]+)"
)
_SHARES_OUT = cues.cue(
    r"(?:assigned|split|routed|sent|picks?|chooses?)\b.*\b(?:or|half\b.*\bhalf|between)|randomi[sz]ed which"
)
_CHANCES_OF = re.compile(r"(?i)^the (?:probabilities|chances) (?:of|that) |,? respectively,?")


def chances_in(text: str, sentence: str) -> list[Number]:
    """The numbers that are probabilities, as opposed to amounts or coefficients."""
    about_chance = bool(cues.CHANCE.search(sentence))
    if not about_chance and _COMPUTES.search(sentence):
        return []
    numbers = stated_numbers(text)
    shares = [
        each
        for each in numbers
        if each.is_share and not _BEFORE_A_BOUND.search(text[: each.start]) and not _is_an_adjective(each, text)
    ]
    if not about_chance:
        return [each for each in shares if not _is_an_amount(each, text)]
    return shares or [each for each in numbers if each.value in (0, 1) and _BEFORE_A_CHANCE.search(text[: each.start])]


def _is_an_amount(number: Number, text: str) -> bool:
    """As in "costs 0.5" and "half as long"."""
    follows_a_measure = _BEFORE_AN_AMOUNT.search(text[: number.start]) and "%" not in number.literal
    return bool(follows_a_measure or _AFTER_AN_AMOUNT.match(text[number.end :]))


def _is_an_adjective(number: Number, text: str) -> bool:
    """As in "a third factor" and "is half empty"."""
    before, after = text[: number.start], text[number.end :]
    if number.written.lower() == "half":
        return bool(re.search(r"\b(?:is|was|be|been|not|still) $", before) and re.match(r" (?!of|the|an?\b)\w", after))
    return number.written.lower() == "a third" and bool(re.match(r",? (?:\w+ )?(?:variable|factor|thing|cause)", after))


def with_chances_apart(sentence: str) -> str:
    """A rule and then each chance, for "it fails if A (10%) or if B, which is so 5% of the time"."""
    rates = []
    while (condition := cues.CONDITION.search(sentence)) and (aside := _ASIDE.search(sentence, condition.end())):
        before, chances = sentence[: aside.start()], chances_in(aside[0], "chance")
        named = _CLAUSE_START.split(before)[-1].strip()
        if len(chances) != 1 or chances_in(before, "chance") or not named:
            break
        rates.append(f"{named} with probability {chances[0].written}")
        sentence = before + sentence[aside.end() :]
    return "; ".join([sentence.rstrip("."), *rates]) if rates else sentence


def _with_a_shared_verb(text: str, one: Number, other: Number) -> str | None:
    """Two statements for "60% of men and 20% of women smoke"."""
    first, second = _GROUP_AND.fullmatch(text[one.end : other.start]), _GROUP.fullmatch(text[other.end :])
    if one.start or not first or not second or phrase_of(first[1]).has_verb:
        return None
    return f"{one.written}{first[1]} {second[2].rstrip('.')}; {text[other.start :]}"


def with_the_draw_spelt_out(sentence: str) -> str:
    """A chance for "a coin decides whether it is oiled". A draw between unnamed kinds says nothing that is needed."""
    shares = chances_in(sentence, "chance")
    if not _BY_LOT.search(sentence) or any(each.value != 0.5 for each in shares) or cues.CONDITION.search(sentence):
        return sentence
    if decided := _DECIDES.search(sentence):
        return f"{decided[1]} with probability 1/2."
    return "" if _SHARES_OUT.search(sentence) else sentence


def spelt_out(text: str, sentence: str) -> str:
    """One statement for each, for "A and B fail 10% and 20% of the time, respectively"."""
    chances = chances_in(text, sentence)
    if len(chances) == 2 and (shared := _with_a_shared_verb(text, *chances)):
        return shared
    if "respectively" not in text or len(chances) < 2:
        return text
    opening = _CHANCES_OF.sub("", text[: chances[0].start])
    ending = re.sub(r",? respectively,?", "", text[chances[-1].end :]).rstrip(".")
    *firsts, last = re.split(r",? and |, ", opening.strip(" ,"))
    tokens = last.split()
    verb = verb_place([each.lower() for each in tokens]) or len(tokens) - 1
    if len(firsts) != len(chances) - 1 or not verb:
        return text
    if tokens[-1] == "are" and all(phrase_of(each).has_verb for each in firsts):
        last, said = " ".join(tokens[:-1]), "with probability"
    else:
        last, said = " ".join(tokens[:verb]), " ".join(tokens[verb:])
    return "; ".join(f"{one} {said} {each.written}{ending}" for one, each in zip([*firsts, last], chances, strict=True))
