"""Cut sentences into passages that each say one thing."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import DETERMINERS, PRONOUNS, is_past, words_of
from agentcf.compiler.english.phrases import phrase_of, verb_place
from agentcf.compiler.numerals import Number, find_numbers

Role = Literal["seen", "suppose", "ask", "actual", "held", "through"]
"""`actual` is what a supposition replaces. `held` stays as it was, and `through` is the only route of an effect."""

# Where one statement ends and the next begins, from the surest sign to the least.
_JOINTS = [
    re.compile(joint, re.IGNORECASE)
    for joint in (
        r"(?<=,) (?=(?:and|but|while|whereas|compared|versus|vs|against|otherwise|which|so)\b(?! only (?:if|when)))",
        r" (?=(?:and|but) (?:if|when|otherwise|never)\b)",
        r"(?<=,) (?!or\b|unless\b|except\b)",
        r" (?=(?:and|but|while|whereas|compared|versus|vs|against)\b)",
        r" (?=or\b)",
    )
]
_STOP = re.compile(
    r"(?<=;) |(?<=:) (?!\$?\d[\d.%/]*+(?! of (?!the time)))| (?:-|--|\u2013|\u2014) (?=[a-z]\w+ \w)|(?<=,) (?=(?:and )?(?:otherwise|else\b|if not\b))"
)
_TAIL = re.compile(r"(?<=,) | (?=(?:and|but) )")
_OPENING = re.compile(
    r"(?:(?:ok(?:ay)?|so|well|now|also|but|and|however|then|basically|anyway|in fact|as it happens|true|obviously"
    r"|separately,|in addition|furthermore|moreover|meanwhile|as a rule|the way it works|here|trouble is|apparently|currently|right now"
    r"|(?:we|i) (?:also )?know that|(?:we|i) (?:believe|reckon|read|heard|gather)(?: that)?(?= .*\d)|note that|it is known that(?= .* (?:if|causes)\b)"
    r"|(?:\w+ ){1,4}(?:said|says?|reports?|shows?|showed|explained|told \w+|am told)(?: that)?(?= .*(?:%|\d| in | if | when )))"
    r"\b[,: ]+)+",
    re.IGNORECASE,
)
_CONTRACTIONS = tuple(
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r"\bcan't\b", "cannot"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'d(?= (?:\w+ly |still |never |not )?(?:have|be|get|like|go|make|need)\b)", " would"),
        (r"'d\b", " had"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'m\b", " am"),
        (r"'ll\b", " will"),
        (r"\blet's\b", "let us"),
        (r"\b(it|that|there|here|what|he|she|who|someone|nobody|everyone)'s\b", r"\1 is"),
        (r"\b(if|when),? and only \1\b,?", r"exactly \1"),
        (r",? (?:and|but) only (?:if|when|then)(?=[,.;]|$)", ""),
        (r"\bone or (?:more|both) of\b", "at least one of"),
        (r" \((?![^()]*(?:\d|\b(?:if|when|unless)\b))[^()]* [^()]*\)", ""),
        (r" \(([^()]* [^()]*)\)", r", \1,"),
        (r",(?= ?[,.;?])| after all\b", ""),
        (r", (?:quite )?(independently|however|in turn|of course|though|which (?:is|are) unrelated),", ""),
        (r"\bor else\b|\bor, failing that,", "or"),
        (r", both(?: together| at once)?(?=[,.])", ""),
        (r"\bany (?:one )?of\b", "at least one of"),
        (r", (?:and )?((?:nothing else|never otherwise|not otherwise)[^,.;]*), and ", r"; \1; "),
        (r"\bin the absence of\b", "without"),
    )
)
_LACKS = cue(r"(?:not|never|cannot)(?: \w+){1,3} without")
_HEADS = (cues.CONDITION, cues.CAUSES, cues.PREVENTS, cues.INFLUENCES, cues.DEPENDS, cues.REQUIRES, _LACKS)
_CHANCE_ASIDE = re.compile(r" \([^()]*\d[^()]*\)|, (?:which|this is|that is|as happens) [^,;]*[^,;.]")
_CONTRARY = cue(r"had|were|instead")


@dataclass(frozen=True)
class Passage:
    text: str
    sentence: str
    role: Role | None = None
    continues: bool = False
    """Whether an earlier passage came from the same sentence."""

    @property
    def numbers(self) -> list[Number]:
        return [each for each in find_numbers(self.text) if not each.may_be_a_pronoun]

    @property
    def chance(self) -> Number | None:
        """The probability that the passage states, if it states just one."""
        chances = chances_in(self.text, self.sentence)
        return chances[0] if len(chances) == 1 else None

    def has(self, signal: re.Pattern[str]) -> bool:
        return bool(signal.search(self.text))


def tidy(sentence: str, whole: bool = False) -> str:
    """Without contractions and asides in brackets, and unless `whole`, without the words that only lead into it."""
    for pattern, plain in _CONTRACTIONS:
        sentence = pattern.sub(plain, sentence)
    return sentence if whole else without_opening(sentence)


def without_opening(text: str) -> str:
    return text[found.end() :] if (found := _OPENING.match(text)) else text


def tells_of_the_past(text: str) -> bool:
    tokens = words_of(text)
    verb = verb_place(tokens)
    return verb is not None and is_past(tokens[verb])


def split_opening_clause(text: str) -> tuple[str, str] | None:
    """ "If A, B" as its condition and its main clause."""
    joints = list(re.finditer(r",? \bthen\b,? ", text))[:1]
    joints = joints or list(re.finditer(rf", (?!(?:or|and|but|nor|except|{cues.CONDITION.pattern})\b)", text))
    if joints:
        return text[: joints[-1].start()], text[joints[-1].end() :]
    # With no comma, the main clause starts at the first subject that follows a verb.
    starts = [
        each for each in re.finditer(r" (?=(\w+) )", text) if each[1].lower() in DETERMINERS | PRONOUNS | {"people"}
    ]
    for start in reversed(starts):
        before, after = text[: start.start()], text[start.end() :]
        is_whole = phrase_of(before).has_verb or (
            not cues.CONDITION.match(before) and start is starts[0] and " " in before
        )
        if is_whole and phrase_of(after).has_verb and not re.search(r"\b(?:and|or)$", before):
            return before, after
    return None


def statement_passages(sentence: str) -> list[Passage]:
    plain = tidy(_with_chances_apart(sentence))
    if not re.search(r"(?i)\b(?:factors?|causes?|confound\w*|both)\b", plain):
        plain = cues.NOT_KNOWN.sub("", plain)
    if not any(map(str.isalnum, plain)):
        return []
    if _is_hypothesis(plain):
        return [Passage(plain, sentence, "suppose")]
    plain = re.sub(r"(?i)\b(?:(?:two|three|these) (?:things|conditions)|the following):", "", plain)
    plain = _spelt_out(plain, sentence)
    parts = [part for whole in _STOP.split(plain) for part in _with_tails(whole, sentence)]
    return [Passage(part, sentence, continues=index > 0) for index, part in enumerate(parts) if words_of(part)]


def _with_chances_apart(sentence: str) -> str:
    """ "It fails if A (10%) or if B, which is so 5% of the time" as a rule, and then each chance."""
    rates = []
    while (condition := cues.CONDITION.search(sentence)) and (aside := _CHANCE_ASIDE.search(sentence, condition.end())):
        chances = chances_in(aside[0], "chance")
        named = re.split(rf"(?i)\b(?:and|or|but|either)\b|,|{cues.CONDITION.pattern}", sentence[: aside.start()])[-1]
        if len(chances) != 1 or chances_in(sentence[: aside.start()], "chance") or not named.strip():
            break
        rates.append(f"{named.strip()} with probability {chances[0].written}")
        sentence = sentence[: aside.start()] + sentence[aside.end() :]
    return "; ".join([sentence.rstrip("."), *rates]) if rates else sentence


def _spelt_out(text: str, sentence: str) -> str:
    """ "A and B fail 10% and 20% of the time, respectively", as one statement for each."""
    chances = chances_in(text, sentence)
    if "respectively" not in text or len(chances) < 2:
        return text
    opening, ending = text[: chances[0].start], re.sub(r",? respectively,?", "", text[chances[-1].end :])
    opening = re.sub(r"(?i)^the (?:probabilities|chances) (?:of|that) |,? respectively,?", "", opening)
    *firsts, last = re.split(r",? and |, ", opening.strip(" ,"))
    tokens = last.split()
    verb = verb_place([each.lower() for each in tokens])
    if len(firsts) != len(chances) - 1 or not verb:
        return text
    is_clause = all(phrase_of(each).has_verb for each in firsts)
    said = "with probability" if is_clause and tokens[-1] == "are" else " ".join(tokens[verb:])
    subjects = [*firsts, " ".join(tokens[:-1] if said == "with probability" else tokens[:verb])]
    return "; ".join(
        f"{one} {said} {each.written}{ending.rstrip('.')}" for one, each in zip(subjects, chances, strict=True)
    )


def chances_in(text: str, sentence: str) -> list[Number]:
    """The numbers that are probabilities, as opposed to amounts or coefficients."""
    about_chance = bool(cues.CHANCE.search(sentence))
    numbers = [number for number in find_numbers(text) if not number.may_be_a_pronoun]
    counts = r"[=+*]|\b(?:plus|minus|times(?! (?:out|in))|multiplied|equals?|per(?! cent)|adds?|correlat\w+)\b"
    if not about_chance and re.search(counts, sentence):
        return []
    shares = [
        number
        for number in numbers
        if number.is_share and not re.search(r"(?i)\b(?:at least|at most|exactly) $|\$$", text[: number.start])
        if not _is_an_adjective(number, text)
    ]
    if not about_chance:
        amount = r"\b(?:is|was|costs?|pays?|by|takes?|been) $"
        return [
            number
            for number in shares
            if not re.search(amount, text[: number.start]) or "%" in number.literal
            if not re.match(r" (?:as|an?) ", text[number.end :])
        ]
    certain = r"(?:probability|chance)(?: of)? $|\b(?:is|=) $"
    return shares or [n for n in numbers if n.value in (0, 1) and re.search(certain, text[: n.start])]


def _is_an_adjective(number: Number, text: str) -> bool:
    """As in "a third factor" and "is half empty"."""
    before, after = text[: number.start], text[number.end :]
    if number.written.lower() == "half":
        return bool(re.search(r"\b(?:is|was|be|been|not) $", before) and re.match(r" (?!of|the|an?\b)\w", after))
    return number.written.lower() == "a third" and bool(re.match(r",? (?:\w+ )?(?:variable|factor|thing|cause)", after))


def _is_hypothesis(sentence: str) -> bool:
    if chances_in(sentence, sentence) or cues.SEEING.search(cues.DOING.sub("", sentence)):
        return False
    if any(head.search(cues.DOING.sub("", sentence)) for head in _HEADS):
        return False
    supposes = cues.HYPOTHESIS.search(sentence)
    is_an_act = cues.DOING.search(sentence) or (
        supposes and re.match(r" (?:that )?we (?!are|have)", sentence[supposes.end() :])
    )
    acts = is_an_act and (supposes or re.search(r"(?i)^(?:we|i|you|someone)\b|\bnow\b", sentence))
    is_habit = re.search(r"\b(?:each|per|always)\b", sentence) or (not supposes and tells_of_the_past(sentence))
    return bool((supposes and _CONTRARY.search(sentence)) or (acts and not is_habit))


def _with_tails(text: str, sentence: str) -> list[str]:
    """A remark such as "and never otherwise" is a passage of its own."""
    if joints := list(_TAIL.finditer(text)):
        before, tail = text[: joints[-1].start()], text[joints[-1].end() :]
        is_rule = cues.CONDITION.search(re.sub(r"\bif not\b", "", tail))
        is_idle = phrase_of(tail).is_empty and re.search(r"\b(?:always|every time|never|independent\w*)\b", tail)
        remarks = (cues.CLOSURE.search(tail) and not is_rule) or is_idle or cues.DENIES_A_LINK.search(tail)
        if remarks and not chances_in(tail, sentence) and not cues.CLOSURE.fullmatch(before.strip(", ")):
            return [*_with_tails(before, sentence), tail]
    return _statements(text, sentence)


def _statements(text: str, sentence: str) -> list[str]:
    chances = [(each.start, each.end) for each in chances_in(text, sentence)]
    heads = chances or sorted(found.span() for head in _HEADS for found in head.finditer(text))
    for (_, left), (right, _) in pairwise(heads):
        for joint in _JOINTS[: None if chances else -1]:
            for found in reversed(list(joint.finditer(text, left, right + 1))):
                one, other = text[: found.start()], text[found.end() :]
                goes_on = re.search(r"(?:,|\b(?:or|and|nor|else|also)) $", text[found.end() : right])
                narrows = "," not in one[-1:] and re.match(r"unless|provided|as long|except", text[right:])
                is_new = cues.CONDITION.match(re.sub("^(?:and|but) ", "", other)) or not (goes_on or narrows)
                if chances or (is_new and _is_statement(one) and _is_statement(other)):
                    return _statements(one, sentence) + _statements(other, sentence)
    for found in [*_JOINTS[0].finditer(text), *re.finditer(r"(?<=,) (?=or|plus)", text)] if chances else ():
        one, other = text[: found.start()], text[found.end() :]
        if all(chances_in(each, sentence) or _is_statement(each) for each in (one, other)):
            return [one, other]
    return [text]


def _is_statement(text: str) -> bool:
    """Whether this could stand alone as a rule or a link."""
    text = re.sub(r"(?i)^(?:and|but|while|whereas|so) ", "", text).strip(" ,")
    if cues.CONDITION.match(text):
        return split_opening_clause(text) is not None
    return any((found := head.search(text)) and found.start() and text[found.end() :].strip(" .") for head in _HEADS)
