"""Cut sentences into passages that each need one line."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from agentcf.compiler.interleaved import cues
from agentcf.compiler.interleaved.cues import cue
from agentcf.compiler.numerals import Number, find_numbers

Role = Literal["seen", "suppose", "ask"]

# Where one statement ends and the next begins, from the surest sign to the least.
_JOINTS = [
    re.compile(joint, re.IGNORECASE)
    for joint in (
        r"(?<=;) ",
        r"(?<=,) (?=(?:and|but|while|whereas|compared|versus|vs|against|otherwise)\b(?! only (?:if|when)))",
        r" (?=(?:and|but) (?:if|when|otherwise|never)\b)",
        r"(?<=,) ",
        r" (?=(?:and|but|while|whereas|compared|versus|vs|against|or)\b)",
    )
]
_ASIDE = re.compile(r"(?<=,) (?=which\b)")
_ASKS = cue(
    r"^(?:so,? |and |but |then,? |now,? )?(?:what|how|why|which|who|would|will|is|are|was|were|does|do|did|can|could"
    r"|should|has|must)(?:n't|'s)?"
)
_REQUESTS = cue(
    r"^(?:please )?(?:tell|find|compute|calculate|estimate|give|work out|determine|explain|list|rank|i wonder"
    r"|i(?: want| need|'d like| would like) to know)"
)
_GIVEN = r"(?<!\bis )(?<!\bare )(?<!\bbeen )(?<!\bwas )(?<!\bwere )(?<!\bhad )(?<!\bnot )given(?= )"
_MARKER = (
    rf"(?:even |what |but |and )?(?:if|{_GIVEN}|when|without|assuming|supposing|suppose|imagine|knowing|among|after"
    r"|although|though|since|now that|despite)"
)
_INVERSION = r"(?:had|were) (?:it|he|she|they|we|i|you|there|the|a|an|that|this|his|her|their|our|my|(?-i:[A-Z])\w*)"
_OPENS_PREMISE = cue(rf"^(?:so,? |then,? |now,? |but |and )?(?:{_MARKER}|had|with|for|of|were(?= .*\b(?:to|not)\b))")
_QUESTION_JOINT = re.compile(
    rf"(?<=[,;:]) | (?=(?:{_MARKER})\b)(?<!\beven )(?<!\bwhat )(?<!\bbut )(?<!\band )"
    rf"|(?<!\bhave)(?<!'ve) (?=(?:{_INVERSION})\b)",
    re.IGNORECASE,
)
_ACTUAL_VALUE = re.compile(r",? (?:instead of|rather than) (?:[^,;?.]|\.\d|,\d)+")
_OBSERVES = cue(r"^(?:even |but |and )?(?:given|knowing|among|although|though|since|now that|despite|of)")


@dataclass(frozen=True)
class Passage:
    text: str
    sentence: str
    role: Role | None = None
    continues: bool = False
    """Whether an earlier passage came from the same sentence."""

    @property
    def numbers(self) -> list[Number]:
        return find_numbers(self.text)

    @property
    def chance(self) -> Number | None:
        """The probability that the passage states, if it states just one."""
        chances = _chances(self.text, self.sentence)
        return chances[0] if len(chances) == 1 else None

    def has(self, signal: re.Pattern[str]) -> bool:
        return bool(signal.search(self.text))

    def effect_and_condition(self) -> tuple[str, str]:
        """The main clause and the rest. With no sign of a condition, it is all main clause."""
        if self.has(cues.OPENS_WITH_CONDITION):
            joints = list(re.finditer(r"\bthen\b", self.text)) or list(re.finditer(r", (?!or\b|and\b)", self.text))
            if joints:
                return self.text[joints[-1].end() :], self.text[: joints[-1].start()]
            return self.text, ""
        lacking = None if self.numbers else re.search(r"\bwithout\b", self.text)
        if found := cues.CONDITION.search(self.text) or cues.COMES_FROM.search(self.text) or lacking:
            return self.text[: found.start()], self.text[found.start() :]
        if found := cues.BRINGS_ABOUT.search(self.text) or (None if self.numbers else cues.SHIFTS.search(self.text)):
            return self.text[found.end() :], self.text[: found.start()]
        return self.text, ""


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"')").endswith("?") or bool(_REQUESTS.search(sentence))


def statement_passages(sentence: str) -> list[Passage]:
    plain = re.sub(r"\b(if|when),? and only \1\b,?", r"exactly \1", sentence)
    plain = re.sub(r"\b(?:at least one|one or (?:more|both))\b", "any", plain)
    if not re.search(r"(?i)\b(?:factors?|causes?|confound\w*)\b", plain):
        plain = cues.NOT_KNOWN.sub("", plain)
    if not any(map(str.isalnum, plain)):
        return []
    if _is_hypothesis(plain):
        return [Passage(plain, sentence, "suppose")]
    parts = [part for half in _ASIDE.split(plain) for part in _statements(half, sentence)]
    if len(parts) > 1 and not any(_chances(part, sentence) for part in parts) and _ASIDE.search(plain):
        parts = _statements(plain, sentence)
    return [Passage(part, sentence, continues=index > 0) for index, part in enumerate(parts)]


def question_passages(sentence: str, imagined: bool) -> list[Passage]:
    """The clauses of a question, each with its role. `imagined` says that the question is in the subjunctive."""
    parts = _question_parts(_ACTUAL_VALUE.sub("", sentence))
    if imagined and len(parts) == 1:
        parts = re.split(r" (?=with )", parts[0], maxsplit=1)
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
        elif passages and passages[-1].role == "ask" and not premises[index] and not re.match("and|but", part):
            passages[-1] = Passage(f"{passages[-1].text} {part}", sentence, "ask")
        else:
            role = _premise_role(part, imagined) if premises[index] or cues.DOING.search(part) else role
            passages.append(Passage(part, sentence, role))
    return passages


def _question_parts(sentence: str) -> list[str]:
    parts: list[str] = []
    for part in _QUESTION_JOINT.split(sentence):
        inverted = re.match(_INVERSION, part, re.IGNORECASE)
        before = parts[-1] if parts else ","
        # In "if she had the flu" and "what is the chance that she had the flu", "had" opens no clause of its own.
        if inverted and before[-1] not in ",;:" and not re.search(r"\b(?:would|could|might)", before, re.IGNORECASE):
            parts[-1] += f" {part}"
        elif _OPENS_PREMISE.search(part) and (main := re.search(r"(?<=\w{2}) (?=(?:would|what|how)\b)", part[8:])):
            parts += [part[: 8 + main.start()], part[8 + main.end() :]]
        else:
            parts.append(part)
    return parts


def _premise_role(text: str, imagined: bool) -> Role:
    if cues.SEEING.search(text) and not re.search(r"\b(?:had|hadn't)\b", text, re.IGNORECASE):
        return "seen"
    if cues.DOING.search(text):
        return "suppose"
    return "suppose" if imagined and not _OBSERVES.search(text) and not re.match("(?i)for ", text) else "seen"


def _is_hypothesis(sentence: str) -> bool:
    if _chances(sentence, sentence) or cues.CONDITION.search(sentence) or cues.SEEING.search(sentence):
        return False
    contrary = cues.HYPOTHESIS.search(sentence) and re.search(r"\b(?:had|hadn't|were|weren't|instead)\b", sentence)
    acts = cues.DOING.search(sentence) and re.search(r"\b(?:we|i|you|someone|suppose|imagine|now)\b", sentence, re.I)
    return bool(contrary or (acts and not re.search(r"\b(?:every|each|per|always)\b", sentence)))


def _chances(text: str, sentence: str) -> list[Number]:
    """The numbers that are probabilities, as opposed to amounts or coefficients."""
    about_chance = bool(cues.CHANCE.search(sentence))
    numbers = [number for number in find_numbers(text) if not number.may_be_a_pronoun]
    if not about_chance and re.search(
        r"[=+*]|\b(?:plus|minus|times(?! (?:out|in))|multiplied|equals?|per)\b", sentence
    ):
        return []
    shares = [number for number in numbers if number.is_share]
    if not about_chance:
        amount = r"\b(?:is|was|costs?|pays?|by|takes?|been) \$?$"
        return [
            number
            for number in shares
            if not re.search(amount, text[: number.start]) or re.search(r"\brate\b", sentence, re.IGNORECASE)
        ]
    certain = r"(?:probability|chance)(?: of| is)? $"
    return shares or [n for n in numbers if n.value in (0, 1) and re.search(certain, text[: n.start])]


def _statements(text: str, sentence: str) -> list[str]:
    for left, right in pairwise(_chances(text, sentence)):
        for joint in _JOINTS:
            if found := list(joint.finditer(text, left.end, right.start)):
                return _cut(text, found[-1], sentence)
    for joint in _JOINTS[:3]:
        for match in joint.finditer(text):
            if _is_statement(text[: match.start()], sentence) and _is_statement(text[match.end() :], sentence):
                return _cut(text, match, sentence)
    return [text]


def _cut(text: str, joint: re.Match[str], sentence: str) -> list[str]:
    return _statements(text[: joint.start()], sentence) + _statements(text[joint.end() :], sentence)


def _is_statement(text: str, sentence: str) -> bool:
    """Whether this could stand alone as a rate, a rule, or a remark that nothing else matters."""
    if _chances(text, sentence):
        return True
    if cues.OPENS_WITH_CONDITION.search(text):
        return bool(re.search(r", \w|\bthen\b|\b(?:never|always)\b", text))
    closes = cues.CLOSURE.search(text) and not find_numbers(text)
    is_rule = cues.CONDITION.search(text) or re.search(r"\b(?:never|always)\b|(?:n't|not)\b.* without\b", text)
    return bool(closes or is_rule or cues.BRINGS_ABOUT.search(text))
