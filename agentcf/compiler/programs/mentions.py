"""Give each value in a question to the variable that it is said of. A value with no clear owner stops the reading."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from agentcf.compiler.draft import CannotCompile
from agentcf.language.answer import Value
from agentcf.language.expression import plain
from agentcf.language.functions.ranges import NUMBER, QUOTED, any_name, read_value
from agentcf.language.functions.translation import RESULT
from agentcf.language.tokens import quote

INPUT, HIDDEN = "the input", "the hidden input"
"""The owners of values that come with no name."""
_VALUE = re.compile(rf"{NUMBER}|{QUOTED}|\b(?:True|False|(?:(?<=\bis )|(?<=was )|(?<=been )|(?<==))(?:true|false))\b")
_ARROW = r"-+>|=>|\u2192"
_OUTPUT = (
    r"return(?:s|ed|ing)?|g[ai]ves?|giving|(?<=have )given|g[eo]t(?:s|ten|ting)?|out(?:puts?|putted|come)?|result\w*"
    r"|produc\w+|yield\w*|print\w*|saw|seen?|observ(?:ed?|ing)|answer\w*|evaluat\w+ to|show(?:s|ed)|obtain\w*"
    r"|receiv\w+|emit\w*|c[ao]mes? (?:back|out|up)(?: with)?|end(?:s|ed) (?:up )?with|sp[ai]ts? out"
)
_INPUT = (
    r"inputs?|in(?=\s*[:=])|arg(?:ument)?s?|pass\w*|fe+d(?:ing)?|call(?:s|ed|ing)?|invok\w+|us(?:ed?|ing)|tr(?:y|ied)"
    r"|sen[dt]|suppl\w+|enter\w*|plug\w*|put|typed|(?:g[ai]ven?|giving|hand\w*) (?:it|the function)"
)
_HIDDEN = r"(?:hidden|latent|unknown|secret|random) (?:input|value|argument|parameter|number|variable|draw)"
_SIGNS = {
    ">=": r">=|\u2265|at least|no (?:less|smaller|lower) than|(?:greater|more) than or equal to",
    "<=": r"<=|\u2264|at most|no (?:more|greater|larger|higher) than|less than or equal to",
    "!=": r"!=|\u2260|other than|anything but",
    ">": r"(?<![-=])>|(?:more|greater|larger|higher|bigger) than|above|over|exceed(?:s|ed)?",
    "<": r"<|(?:less|fewer|smaller|lower) than|below|under",
}
_QUALITIES = {"even": "% 2 = 0", "odd": "% 2 = 1", "positive": "> 0", "negative": "< 0", "nonzero": "!= 0"}
_FACTORS = {"doubl": 2, "twice": 2, "tripl": 3, "halv": 0.5, "half": 0.5}
_MORE, _LESS = "higher|more|larger|bigger|greater", "lower|less|smaller|fewer"
_FORMERLY = r"\b(?:instead of|rather than|in place of|as opposed to|from)\b"
_LABEL = re.compile(
    r"(?i)(?:\b(?:line|question|ticket|issue|bug|version|python|problem|exercise|part) |#)[\d.]*\d"
    r"|\d+ (?:marks|points)[)\]]"
)
_UNREAD = re.compile(
    rf"(?i)\b(?:prime|multiple of|divisible|(?:{_MORE}|{_LESS}) than|equal(?:s|led)? to(?= *[a-z]\b)|crash\w*|threw"
    r"|exception|\w+error)\b|(?<![-=])[<>]|\b\d"
)
MOST_WORDS = 8
"""Between a value and the word that names its owner."""


@dataclass(frozen=True)
class Mention:
    owner: str
    value: Value | None
    at: int
    sign: str = "="
    """A comparison; `+` or `*` for a change by an amount; or a whole condition, if there is no value."""
    role: Literal["actual", "changed"] | None = None
    """Where its own words say, as those of "5 instead of 3" do."""
    in_call: bool = False


@dataclass(frozen=True)
class Vocabulary:
    function: str
    parameters: Sequence[str]
    variables: Sequence[str]
    """The parameters, the names that the function sets, and the constants."""
    outputs: Sequence[str]
    """The names that stand for what it returns."""

    @property
    def name(self) -> str:
        """A pattern for any of them."""
        return any_name([*self.variables, *self.outputs])

    def owner(self, word: str) -> str:
        return word if word in self.variables and word not in self.outputs else RESULT


class Unclear(CannotCompile):
    def __init__(self, at: int, problem: str) -> None:
        super().__init__(problem)
        self.at = at


class Unplaced(Unclear):
    """A plain value, in words that the rules do not know."""


def mentions_in(text: str, words: Vocabulary) -> list[Mention]:
    text = _LABEL.sub(lambda label: " " * len(label[0]), text)
    found = list(_conditions_and_factors(text, words))
    for call in re.finditer(rf"(?<![\w.]){re.escape(words.function)} ?\(([^()]*)\)", text):
        found += _arguments(call, words)
        text = blanked(text, *call.span(), "out")
    rest, since, previous = text, 0, None
    for value in _VALUE.finditer(text):
        previous, end = _attached(text, since, value, previous, words)
        found.append(previous)
        clause = re.split(r"[.;,?\n]", text[since : value.start()])[-1]
        rest, since = blanked(rest, value.start() - len(clause), end), end
    if unread := _UNREAD.search(rest):
        raise Unclear(unread.start(), f"{quote(unread[0])} could not be read")
    return sorted(found, key=lambda each: each.at)


def blanked(text: str, start: int, end: int, word: str = "") -> str:
    """Every other character keeps its place."""
    return text[:start] + word.ljust(end - start) + text[end:]


def _conditions_and_factors(text: str, words: Vocabulary) -> Iterator[Mention]:
    """What is said without a number: "r is even", "had x been doubled"."""
    name, factor = words.name, rf"({'|'.join(_FACTORS)})\w*"
    for said in re.finditer(rf"(?i)({name}|output) (?:is|was) (?:an? |known to be )?({'|'.join(_QUALITIES)})\b", text):
        yield Mention(words.owner(said[1]), None, said.start(), _QUALITIES[said[2].lower()])
    for said in re.finditer(rf"(?i)({name})(?: (?:had|been|were|was|is))* {factor}|\b{factor} ({name})", text):
        by = _FACTORS[(said[2] or said[3]).lower()]
        yield Mention(words.owner(said[1] or said[4]), by, said.start(), "*", "changed")


def _arguments(call: re.Match[str], words: Vocabulary) -> Iterator[Mention]:
    """An argument that is a name, `?` or `...` is one whose value is not given."""
    try:
        node = ast.parse(f"f({call[1].replace('?', '_')})", mode="eval").body
        assert isinstance(node, ast.Call)
        pairs = [*zip(words.parameters[: len(node.args)], node.args, strict=True)]
        for parameter, given in (*pairs, *((each.arg or "", each.value) for each in node.keywords)):
            if parameter not in words.parameters:
                raise ValueError(parameter)
            if not (isinstance(given, ast.Name) or getattr(given, "value", None) is ...):
                yield Mention(parameter, _value(ast.unparse(given)), call.start(), in_call=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        problem = f"{quote(call[0])} is not a call of `{words.function}` with plain values"
        raise Unclear(call.start(), problem) from None


def _value(written: str) -> Value:
    if not _VALUE.fullmatch(written.title()):
        raise ValueError(written)
    return int(written.lower() == "true") if written.isalpha() else read_value(written)


def _attached(
    text: str, since: int, match: re.Match[str], previous: Mention | None, words: Vocabulary
) -> tuple[Mention, int]:
    """A value's mention, and where the words that belong to it end. Those before `since` are another value's."""
    name, value, (at, end) = words.name, _value(match[0]), match.span()
    gap, after = re.split(r"[\n;]", text[since:at])[-1], text[end:]
    if previous and len(gap) == at - since:
        if previous.role == "actual" and re.fullmatch(rf"(?i)\s*(?:up |down )?to\s*(?:{name}\s*=\s*)?", gap):
            return Mention(previous.owner, value, at, role="changed"), end
        if re.fullmatch(rf"(?i)\W*(?:{_FORMERLY}|(?:and |but )?not)(?: (?:the|its|original|actual))*\s*", gap):
            return Mention(previous.owner, value, at, role="actual"), end

    owner, link = _named_before(gap, words)
    if owner != RESULT and (behind := _named_after(after, words, anchored=owner is not None)):
        owner, link, end = behind[0], "", end + behind[1]
    several = re.search(r"\b(?:both|each|all)\b", link) or (owner is None and gap.strip() in ("or", "and", ","))
    if several or owner is None or len(link.split()) > MOST_WORDS:
        raise (Unclear if several else Unplaced)(at, f"it is not clear what {match[0]} is the value of")
    computed = re.search(rf"[-+*/%^]\s*(?:{name}\W*(?:\w+\s+)?)?$", re.sub(rf"{_ARROW}|\s-\s", " ", gap))
    if computed or re.match(r"\s*(?:[+*/%^]|times\b|percent\b|or (?:more|less|so)\b)", after):
        raise Unclear(at, f"the arithmetic around {match[0]} could not be read")
    if not isinstance(value, str) and (direction := _direction(gap, after, at)):
        than = re.match(r" \w+ than", after)
        return Mention(owner, plain(direction * value), at, "+", "changed"), end + (than.end() if than else 0)
    former = re.search(rf"(?i){_FORMERLY}[^,]*$", gap)
    return Mention(owner, value, at, _sign(gap, link, at), "actual" if former else None), end


def _named_before(gap: str, words: Vocabulary) -> tuple[str | None, str]:
    """The owner that the words before a value name, and the words between that name and the value."""
    kinds = rf"(?P<name>{words.name})|\b(?:(?P<hidden>{_HIDDEN})|(?P<input>{_INPUT}))\b"
    anchors = list(re.finditer(rf"(?i){kinds}|\b(?<!turn. )(?<!turned )(?:{_OUTPUT})\b|{_ARROW}", gap))
    # In "r came out as 4" and "x was passed 3", the verb is about the name.
    while len(anchors) > 1 and anchors[-2]["name"] and not anchors[-1]["name"]:
        between = gap[anchors[-2].end() : anchors[-1].start()]
        verb = anchors[-1]["input"] or re.match(r"c[ao]me|observ|seen|got", anchors[-1][0])
        if not (verb and re.fullmatch(r"(?: (?:was|is|were|had|been))* ", between)):
            break
        anchors.pop()
    last = anchors[-1] if anchors else None
    link = gap[last.end() :] if last else gap
    passed = re.search(r"(?i)\b(?:with|on|for|at|given|to)\s*$", link)
    if last and (last["name"] or last["hidden"]):
        aside = re.sub(r",[^,]*,", "", link)
        if not re.search(r"(?i),|\b(?:and|but|then|when|it)\b(?! (?:it )?(?:was|is) $)", aside):
            return words.owner(last["name"]) if last["name"] else HIDDEN, link
        return INPUT if passed else None, ""
    if last and last["input"]:
        return INPUT, link
    if passed and not (last and re.search(r"(?i)\b(?:equal|out|amounted) to\s*$|^\s*(?:at|to)\s*$", link)):
        return INPUT, ""
    return RESULT if last else None, link


def _named_after(after: str, words: Vocabulary, anchored: bool) -> tuple[str, int] | None:
    """As in "5 for x", "7 came out" and "3 gave 7", with the length of the words that only say so."""
    nouns = r"(?:(?:the|its|my|first|value|of|parameter|argument|input) )*"
    said = re.match(rf"(?i) (?:in )?(?:for|as|into|in place of) {nouns}(?:({words.name})|input|argument)", after)
    if said and not re.match(r" ?(?:=|\d|(?:was|is|stays?|equal|set)\b)", after[said.end() :]):
        return words.owner(said[1]) if said[1] else INPUT, said.end()
    if anchored:
        return None
    if re.match(r" (?:came|comes|was|is) (?:out|back|returned|printed|the (?:output|result))", after):
        return RESULT, 0
    return (INPUT, 0) if re.match(rf" (?:(?:would|will|could) (?:have )?)?(?:{_OUTPUT}|{_ARROW})", after) else None


def _direction(gap: str, after: str, at: int) -> int:
    """1 or -1 if the value is an amount to add or to take away, and otherwise 0."""
    if amount := re.match(rf"(?i) (?:units? )?(?:({_MORE})|{_LESS})\b", after):
        return 1 if amount[1] else -1
    if not re.search(r"(?i)\bby\s*$", gap) or re.search(r"(?i)replac|substitut", gap):
        return 0
    if re.search(rf"(?i)\b(?:increas|rais|bump|increment|up\b|{_MORE})", gap):
        return 1
    if re.search(rf"(?i)\b(?:decreas|reduc|drop|cut|decrement|down\b|{_LESS})", gap):
        return -1
    raise Unclear(at, "the change has no direction")


def _sign(gap: str, link: str, at: int) -> str:
    sign = next((sign for sign, said in _SIGNS.items() if re.search(rf"(?i)(?:{said})\s*$", link)), "=")
    before = gap[: len(gap) - len(link)]
    negated = re.search(r"(?i)\b(?:not|never)\b|n't\b", link) or re.search(r"(?i)(?:\bnot|never|n't) \w+$", before)
    vague = re.search(r"(?i)\b(?:about|around|roughly|near\w*|approx\w*|multiple|divis\w*)", link)
    if vague or (negated and sign != "="):
        raise Unclear(at, "the comparison could not be read")
    return "!=" if negated else sign
