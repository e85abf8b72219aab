"""Cut sentences into passages that each say one thing."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from agentcf.compiler.english import cues
from agentcf.compiler.english.chances import chances_in, spelt_out, with_chances_apart, with_the_draw_spelt_out
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.lexicon import DETERMINERS, PRONOUNS, is_past, words_of
from agentcf.compiler.english.notes import with_a_verb
from agentcf.compiler.english.phrases import phrase_of, verb_place
from agentcf.compiler.english.tidying import tidy
from agentcf.compiler.numerals import Number, stated_numbers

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
    r"(?<=;) "
    r"|(?<=:) (?!\$?\d[\d.%/]*+(?! of (?!the time)))"  # But not in "when it rains: 30%".
    r"| (?:-|--|\u2013|\u2014) (?=[a-z]\w+ \w)"
    r"|(?<=,) (?=(?:and )?(?:otherwise|else\b|if not\b))"
    r"|, and (?=\w+ = |(?:\w+ ){1,3}is [^,]* (?:times|plus|minus|per) )|, (?=where \w+(?: and \w+)? (?:is|are) )"
)
_TAIL = re.compile(r"(?<=,) | (?=(?:and|but) )")
_LACKS = cue(r"(?:not|never|cannot)(?: \w+){1,3} without")
_HEADS = (cues.CONDITION, cues.CAUSES, cues.PREVENTS, cues.INFLUENCES, cues.DEPENDS, cues.REQUIRES, _LACKS)
_CONTRARY = cue(r"had|were|instead")
_THEN = re.compile(r",? \bthen\b,? ")
_COMMA_BEFORE_A_CLAUSE = re.compile(rf", (?!(?:or|and|but|nor|except|{cues.CONDITION.pattern})\b)")
_OPENS_A_SUBJECT = DETERMINERS | PRONOUNS | {"people"}
_OF_A_COMMON_CAUSE = cue(r"factors?|causes?|confound\w*|both")
_ANNOUNCES_A_LIST = re.compile(r"(?i)\b(?:(?:two|three|these) (?:things|conditions)|the following):")
_WE_ACT = re.compile(r" (?:that )?we (?!are|have)")
_HERE_AND_NOW = re.compile(r"(?i)^(?:we|i|you|someone)\b|\bnow\b")
_HABIT = re.compile(r"\b(?:each|per|always)\b")
_EMPHASIS = re.compile(r"\b(?:always|every time|never|independent\w*)\b")
_GOES_ON = re.compile(r"(?:,|\b(?:or|and|nor|else|also)) $")
_NARROWS = re.compile(r"unless|provided|as long|except")
_SUM = cue(r"plus|minus")
_NEW_CLAUSE = re.compile(r"(?i)(?:and|but|so) (?:for our \w+ )?(?:i|we|the|nobody)\b(?! rest)|do not ")
_ANOTHER_WAY = re.compile(r"(?<=,) (?=or|plus)")


@dataclass(frozen=True)
class Passage:
    text: str
    sentence: str
    role: Role | None = None
    continues: bool = False
    """Whether an earlier passage came from the same sentence."""

    @property
    def numbers(self) -> list[Number]:
        return stated_numbers(self.text)

    @property
    def chance(self) -> Number | None:
        """The probability that the passage states, if it states just one."""
        chances = chances_in(self.text, self.sentence)
        return chances[0] if len(chances) == 1 else None

    def has(self, signal: re.Pattern[str]) -> bool:
        return bool(signal.search(self.text))


def is_conditional(text: str) -> bool:
    """Whether it has a condition of its own, which a bare "if not" is not."""
    return bool(cues.CONDITION.search(cues.IF_NOT.sub("", text)))


def tells_of_the_past(text: str) -> bool:
    tokens = words_of(text)
    verb = verb_place(tokens)
    return verb is not None and is_past(tokens[verb])


def split_opening_clause(text: str) -> tuple[str, str] | None:
    """The condition and the main clause of "if A, B"."""
    joint = _THEN.search(text) or next(reversed([*_COMMA_BEFORE_A_CLAUSE.finditer(text)]), None)
    if joint:
        return text[: joint.start()], text[joint.end() :]
    # With no comma, the main clause starts at the last subject that follows a verb.
    starts = [each for each in re.finditer(r" (?=(\w+) )", text) if each[1].lower() in _OPENS_A_SUBJECT]
    for start in reversed(starts):
        before, after = text[: start.start()], text[start.end() :]
        is_a_setting = start is starts[0] and " " in before and not cues.CONDITION.match(before)
        is_whole = (phrase_of(before).has_verb or is_a_setting) and not re.search(r"\b(?:and|or)$", before)
        if is_whole and phrase_of(after).has_verb:
            return before, after
    return None


def statement_passages(sentence: str) -> list[Passage]:
    plain = tidy(with_chances_apart(with_the_draw_spelt_out(with_a_verb(sentence))))
    if not _OF_A_COMMON_CAUSE.search(plain):
        plain = cues.NOT_KNOWN.sub("", plain)
    if not any(map(str.isalnum, plain)):
        return []
    if _is_hypothesis(plain):
        return [Passage(plain, sentence, "suppose")]
    plain = spelt_out(_ANNOUNCES_A_LIST.sub("", plain), sentence)
    parts = [part for whole in _STOP.split(plain) for part in _with_tails(whole, sentence)]
    return [Passage(part, sentence, continues=index > 0) for index, part in enumerate(parts) if words_of(part)]


def _is_hypothesis(sentence: str) -> bool:
    """As "suppose it had rained" and "we now shut the valve" are."""
    plain = cues.DOING.sub("", sentence)
    if chances_in(sentence, sentence) or any(each.search(plain) for each in (cues.SEEING, *_HEADS)):
        return False
    acts, is_habit = cues.DOING.search(sentence), _HABIT.search(sentence)
    if supposes := cues.HYPOTHESIS.search(sentence):
        acts = acts or _WE_ACT.match(sentence[supposes.end() :])
        return bool(_CONTRARY.search(sentence) or (acts and not is_habit))
    return bool(acts and _HERE_AND_NOW.search(sentence) and not is_habit and not tells_of_the_past(sentence))


def _with_tails(text: str, sentence: str) -> list[str]:
    """A remark at the end is a passage of its own."""
    if joints := list(_TAIL.finditer(text)):
        before, tail = text[: joints[-1].start()], text[joints[-1].end() :]
        stands_alone = before.endswith(",") and _is_another_clause(before, tail, sentence)
        if (
            (stands_alone or _is_a_remark(tail))
            and not chances_in(tail, sentence)
            and not cues.CLOSURE.fullmatch(before.strip(", "))
        ):
            return [*_with_tails(before, sentence), tail]
    return _statements(text, sentence)


def _is_another_clause(before: str, tail: str, sentence: str) -> bool:
    """Whether what follows a whole rate or formula has a subject and a verb of its own."""
    last = before.rstrip(",").rpartition(",")[2]
    is_whole = bool(chances_in(last, sentence) or _SUM.search(last)) and not is_conditional(last)
    return is_whole and bool(_NEW_CLAUSE.match(tail)) and phrase_of(tail).has_verb and not stated_numbers(tail)


def _is_a_remark(text: str) -> bool:
    """As "and never otherwise", "every time" and "with no hidden cause" are."""
    closes = (cues.CLOSURE.search(text) and not is_conditional(text)) or cues.NEVER_THEN.match(text)
    is_idle = phrase_of(text).is_empty and _EMPHASIS.search(text)
    return bool(closes or is_idle or cues.DENIES_A_LINK.search(text)) and not _SUM.match(text)


def _statements(text: str, sentence: str) -> list[str]:
    """Cut between two chances, or failing those, between two words that each make a rule."""
    chances = [(each.start, each.end) for each in chances_in(text, sentence)]
    heads = chances or sorted(found.span() for head in _HEADS for found in head.finditer(text))
    joints = _JOINTS if chances else _JOINTS[:-1]
    for (_, left), (right, _) in pairwise(heads):
        for found in (each for joint in joints for each in reversed([*joint.finditer(text, left, right + 1)])):
            if chances or _divides_two_rules(found, right):
                return _statements(text[: found.start()], sentence) + _statements(text[found.end() :], sentence)
    return _rate_and_rule(text, sentence) if chances else [text]


def _divides_two_rules(joint: re.Match[str], head: int) -> bool:
    """As in "A if B, and C if D", but not "A if B, or if D". `head` is where the second "if" stands."""
    text = joint.string
    one, other = text[: joint.start()], text[joint.end() :]
    goes_on = _GOES_ON.search(text[joint.end() : head])
    narrows = not one.endswith(",") and _NARROWS.match(text[head:])
    is_new = cues.CONDITION.match(re.sub("^(?:and|but) ", "", other)) or not (goes_on or narrows)
    return bool(is_new) and _is_statement(one) and _is_statement(other)


def _rate_and_rule(text: str, sentence: str) -> list[str]:
    """As in "it trips if the load peaks, or by itself 2% of the time"."""
    for found in [*_JOINTS[0].finditer(text), *_ANOTHER_WAY.finditer(text)]:
        parts = [text[: found.start()], text[found.end() :]]
        if all(chances_in(each, sentence) or _is_statement(each) for each in parts):
            return parts
    return [text]


def _is_statement(text: str) -> bool:
    """Whether this could stand alone as a rule or a link."""
    text = re.sub(r"(?i)^(?:and|but|while|whereas|so) ", "", text).strip(" ,")
    if cues.CONDITION.match(text):
        return split_opening_clause(text) is not None
    return any((found := head.search(text)) and found.start() and text[found.end() :].strip(" .") for head in _HEADS)
