"""A question's prose, made plain, with the ranges that it states."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.sentences import split_sentences
from agentcf.language.functions.ranges import StatedRange, find_ranges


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
