"""What a question's prose says besides its values: the inputs' ranges, and what is fact and what is supposed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.sentences import split_sentences
from agentcf.language.functions.ranges import StatedRange, find_ranges

_ASKING = r"what|which|how|whether|predict|list|compute|determine|find|state|enumerate|name|tell"
_SUPPOSING = (
    rf"{_ASKING}|had|if|suppos\w+|imagin\w+|were|would|could|will|might|chang\w+|set(?:ting)?|switch\w*|replac\w+"
    r"|swap\w*|re-?run\w*|replay\w*|now|next|instead(?! of)|forc\w+|counterfactual\w*|hypothetical\w*|interven\w+"
)
_STATING = r"given|since|knowing|although|keep\w*|kept|leav\w+|hold\w*|held|same|still|stays?|observed|actually|know"
_CUES = re.compile(rf"(?i)\b(?:(?P<supposing>{_SUPPOSING})|{_STATING})\b|\n")
_MODALS = re.compile(
    r"(?i)\b(?:(?P<modal>would|could|will|might|can|does|probability|chances?|likely|possible|whether|odds)"
    r"|given|since|when|if|knowing|because|but)\b|[\n;]"
)
_PAST = re.compile(r"(?i)(?<!have )(?<!'ve )(?<!still )\b(?:(?!been)\w+ed|gave|got|saw|was|came)\b(?:\W+\w+){0,3}\W*$")
_AFRESH = (
    r"(?i)\b(?:(?:fresh|new|independent|another|different)(?:ly)?\s+(?:random\s+)?(?:draws?|drawn|seed|roll|sample{})"
    r"|afresh|anew|re-?(?:drawn?|rolled|sampled))\b"
)
_ANOTHER_CALL = re.compile(r"(?i)\b(?:again|next (?:time|call|run)|(?:fresh|new|another|separate) (?:call|run))\b")
_THE_SAME = re.compile(
    r"(?i)\b(?:same|unchanged|identical|fixed|keep\w*|kept|held|hold\w*|leav\w+|stay\w*|replay\w*)\b"
)


@dataclass(frozen=True)
class Prose:
    text: str
    """One sentence a line, with numbers in digits."""
    ranges: tuple[StatedRange, ...]

    def without(self, ranges: tuple[StatedRange, ...], words: str) -> str:
        text = self.text
        for each in reversed(ranges):
            text = text[: each.start] + words + text[each.end :]
        return text

    def sentence(self, at: int) -> str:
        return self.text[self.text.rfind("\n", 0, at) + 1 :].partition("\n")[0]


def read_prose(written: str, kinds: Mapping[str, str], function: str) -> Prose:
    """`kinds` gives each variable's type, or "" if that is not known."""
    unmarked = re.sub(r"[`$]|\*\*|^[ \t]*#+(?= )", "", written, flags=re.MULTILINE)
    # Lines of a report or a log are sentences, though they have no full stop.
    sentences = split_sentences(re.sub(r"\n(?=[ \t]*(?:[A-Z]|\w+ ?[:(]))", "\n\n", unmarked))
    text, ranges = "", []
    for sentence in map(_in_digits, sentences):
        no_calls = re.sub(rf"\b{re.escape(function)}\([^()]*\)", lambda call: " " * len(call[0]), sentence)
        for each in find_ranges(no_calls, kinds):
            ranges.append(StatedRange(each.names, each.range, len(text) + each.start, len(text) + each.end))
        text += sentence + "\n"
    return Prose(text, tuple(ranges))


def _in_digits(sentence: str) -> str:
    for number in reversed(find_numbers(sentence)):
        before, after = sentence[: number.start], sentence[number.end :]
        spelt = number.written[0].isalpha() and number.literal.isdigit() and not re.match("twi|dou|tri", number.written)
        grouped = "," in number.written and number.literal.isdigit() and before.count("(") == before.count(")")
        pronoun = number.may_be_a_pronoun and not (
            re.search(r"\b(?:was|is|been|were|to|by|between|from|returned|gave|got) $", before)
            and not after.startswith(" of")
        )
        counts = re.match(r" (?:inputs|arguments|parameters|calls|runs|values|outputs)\b", after)
        if grouped or (spelt and not pronoun and not counts):
            sentence = before + number.literal + after
    return re.sub(r"\b(?:minus|negative) (?=\d)", "-", sentence)


def is_supposed(text: str, at: int) -> bool:
    """Whether the last cue before this place, in its sentence, is one of supposing."""
    cues = list(_CUES.finditer(text, 0, at))
    return bool(cues and cues[-1]["supposing"])


def asks_between(text: str, start: int, end: int) -> bool:
    return bool(re.search(rf"(?i)\b(?:{_ASKING}|would|could|will)\b|\?\n", text[start:end]))


def is_in_question(text: str, at: int) -> bool:
    """Whether an output at this place is asked about, and was not seen."""
    cues = list(_MODALS.finditer(text, 0, at))
    if not (cues and cues[-1]["modal"]) or _PAST.search(text[cues[-1].end() : at]):
        return False
    end = text.index("\n", at)
    return asks_between(text, text.rfind("\n", 0, at) + 1, end + 1)


def is_afresh(text: str, hidden: str, draws: bool) -> bool:
    """Whether the hidden inputs, which match `hidden`, are to be taken anew. A function's draws are, in a new call."""
    said = re.search(_AFRESH.format(f"|(?:value of )?{hidden}"), text)
    if said and not re.search(r"(?i)(?:\bno|\bnot|n't|without|never)\W+(?:\w+\W+){0,2}$", text[: said.start()]):
        return not _THE_SAME.search(text, said.end())
    return draws and bool(_ANOTHER_CALL.search(text)) and not _THE_SAME.search(text)
