"""Give each value in a question to the variable that it is said of. A value with no clear owner stops the reading."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from agentcf.compiler.draft import CannotCompile
from agentcf.language.answer import Value
from agentcf.language.expression import plain
from agentcf.language.functions.ranges import NUMBER, QUOTED, any_name, value_of
from agentcf.language.functions.translation import RESULT
from agentcf.language.tokens import quote

INPUT = ""
"""The owner of a value that is passed in under no name."""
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
_LABEL = re.compile(r"(?i)\b(?:line|question|ticket|issue|bug|version|python|problem|exercise|part)\s*$|#$")
_UNREAD = re.compile(
    rf"(?i)\b(?:prime|multiple of|divisible|(?:{_MORE}|{_LESS}) than|equal(?:s|led)? to(?= *[a-z]\b)|crash\w*|threw"
    r"|exception|\w+error)\b|(?<![-=])[<>]|\d"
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


@dataclass(frozen=True)
class Vocabulary:
    function: str
    parameters: Sequence[str]
    variables: Sequence[str]
    """The parameters, the names that the function sets, and the constants."""
    outputs: Sequence[str]
    """The names that stand for what it returns."""


def mentions_in(text: str, words: Vocabulary) -> list[Mention]:
    found: list[Mention] = []
    for call in re.finditer(rf"(?<![\w.]){re.escape(words.function)} ?\(([^()]*)\)", text):
        found += _arguments(call, words)
        text = _blanked(text, *call.span(), "out")
    name = any_name([*words.variables, *words.outputs])
    quality = rf"(?i)({name}|output|result) (?:is|was) (?:an? |known to be )?({'|'.join(_QUALITIES)})\b"
    for said in re.finditer(quality, text):
        found.append(Mention(_owner(said[1], words), None, said.start(), _QUALITIES[said[2].lower()]))
    factor = rf"({'|'.join(_FACTORS)})\w*"
    for said in re.finditer(rf"(?i)({name})(?: (?:had|been|were|was|is))* {factor}|\b{factor} ({name})", text):
        by = _FACTORS[(said[2] or said[3]).lower()]
        found.append(Mention(_owner(said[1] or said[4], words), by, said.start(), "*", "changed"))
    rest, since, previous = text, 0, None
    for value in _VALUE.finditer(text):
        if not (
            _LABEL.search(text[: value.start()]) or re.match(r" ?(?:marks|points|pts)\W*[)\]]", text[value.end() :])
        ):
            previous, end = _attached(text, since, value, previous, words)
            found.append(previous)
        else:
            end = value.end()
        start = max(since, value.start() - len(re.split(r"[.;,?\n]", text[: value.start()])[-1]))
        rest, since = _blanked(rest, start, end), end
    if unread := _UNREAD.search(rest):
        raise unclear(text, unread.start(), f"{quote(unread[0])} could not be read")
    return sorted(found, key=lambda each: each.at)


def unclear(text: str, at: int, problem: str) -> CannotCompile:
    sentence = text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0]
    return CannotCompile(
        f"In {quote(' '.join(sentence.split()), 120)}, {problem}. Name the variables, as in "
        '"With x = 3 it returned 7. What could it have returned had x been 5?", or use a hosted language model.'
    )


def _blanked(text: str, start: int, end: int, word: str = "") -> str:
    return text[:start] + word.ljust(end - start) + text[end:]


def _owner(word: str, words: Vocabulary) -> str:
    return word if word in words.variables and word not in words.outputs else RESULT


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
                yield Mention(parameter, _value(ast.unparse(given)), call.start())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        problem = f"{quote(call[0])} is not a call of `{words.function}` with plain values"
        raise unclear(call.string, call.start(), problem) from None


def _value(written: str) -> Value:
    if not _VALUE.fullmatch(written.title() if written in ("true", "false") else written):
        raise ValueError(written)
    return int(written.lower() == "true") if written.isalpha() else value_of(written)


def _attached(
    text: str, since: int, match: re.Match[str], previous: Mention | None, words: Vocabulary
) -> tuple[Mention, int]:
    """A value's mention, and where the words that belong to it end. Those before `since` are another value's."""
    name, end = any_name([*words.variables, *words.outputs]), match.end()
    gap, after = re.split(r"[\n;]", text[since : match.start()])[-1], text[end:]
    follows = previous if len(gap) == match.start() - since else None
    value, at = _value(match[0]), match.start()
    if follows and follows.role == "actual" and re.fullmatch(rf"(?i)\s*(?:up |down )?to\s*(?:{name}\s*=\s*)?", gap):
        return Mention(follows.owner, value, at, role="changed"), end
    if follows and re.fullmatch(rf"(?i)\W*(?:{_FORMERLY}|(?:and |but )?not)(?: (?:the|its|original|actual))*\s*", gap):
        return Mention(follows.owner, value, at, role="actual"), end

    owner, link = _anchored(gap, name, words)
    nouns = r"(?:(?:the|its|my|first|value|of|parameter|argument|input) )*"
    if behind := re.match(
        rf"(?i) (?:in )?(?:for|as|into|in place of) {nouns}({name}|input|argument)(?! ?=| ?\d)", after
    ):
        if owner != RESULT or behind[1] not in ("input", "argument"):
            owner, end = INPUT if behind[1] in ("input", "argument") else _owner(behind[1], words), end + behind.end()
    elif owner is None and re.match(
        r" (?:came|comes|was|is) (?:out|back|returned|printed|the (?:output|result))", after
    ):
        owner = RESULT
    if owner is None or len(link.split()) > MOST_WORDS:
        raise unclear(text, at, f"it is not clear what {match[0]} is the value of")
    if re.search(rf"[-+*/%^]\s*(?:{name}\W*(?:\w+\s+)?)?$", re.sub(rf"{_ARROW}|\s-\s", " ", gap)) or re.match(
        r"\s*(?:[+*/%^]|times\b|percent\b|or (?:more|less|so)\b)", after
    ):
        raise unclear(text, at, f"the arithmetic around {match[0]} could not be read")
    mention = Mention(owner, value, at, role="actual" if re.search(rf"(?i){_FORMERLY}[^,]*$", gap) else None)
    if not isinstance(value, str):
        if amount := re.match(rf"(?i) (?:units? )?(?:({_MORE})|{_LESS})\b(?: than)?", after):
            return replace(
                mention, value=plain(value if amount[1] else -value), sign="+", role="changed"
            ), end + amount.end()
        if re.search(r"(?i)\bby\s*$", gap) and not re.search(r"(?i)replac|substitut", gap):
            return _by(mention, value, gap, text), end
    return replace(mention, sign=_sign(gap, link, text, at)), end


def _anchored(gap: str, name: str, words: Vocabulary) -> tuple[str | None, str]:
    """The owner that the words before a value name, and the words that follow that name."""
    pattern = rf"(?i)(?P<name>{name})|\b(?P<input>{_INPUT})\b|\b(?<!turn. )(?<!turned )(?:{_OUTPUT})\b|{_ARROW}"
    anchors = list(re.finditer(pattern, gap))
    # In "r came out as 4" and "x was passed 3", the verb is about the name.
    while len(anchors) > 1 and anchors[-2]["name"] and not anchors[-1]["name"]:
        between = gap[anchors[-2].end() : anchors[-1].start()]
        verb = anchors[-1]["input"] or re.match(r"c[ao]me|observ|seen|got", anchors[-1][0])
        if not (verb and re.fullmatch(r"(?: (?:was|is|were|had|been))* ", between)):
            break
        anchors.pop()
    last = anchors[-1] if anchors else None
    link = gap[last.end() :] if last else gap
    if last and last["name"] and not re.search(r"(?i)\b(?:and|but|then|it)\b.*\b(?:with|on)\s*$|,.*\bit\b", link):
        return _owner(last["name"], words), link
    if (last and last["input"]) or (re.search(r"(?i)\b(?:with|on|for|at|given|to)\s*$", link) and not _equated(link)):
        return INPUT, link if last and last["input"] else ""
    return (RESULT if last and not last["name"] else None), link


def _equated(link: str) -> bool:
    return bool(re.search(r"(?i)\b(?:equal|out|amounted|evaluated) to\s*$|^\s*(?:at|to)\s*$", link))


def _by(mention: Mention, amount: float, gap: str, text: str) -> Mention:
    up = re.search(rf"(?i)\b(?:increas|rais|bump|increment|up\b|{_MORE})", gap)
    if not (up or re.search(rf"(?i)\b(?:decreas|reduc|drop|cut|decrement|down\b|{_LESS})", gap)):
        raise unclear(text, mention.at, f"the change by {amount} has no direction")
    return replace(mention, value=amount if up else -amount, sign="+", role="changed")


def _sign(gap: str, link: str, text: str, at: int) -> str:
    sign = next((sign for sign, said in _SIGNS.items() if re.search(rf"(?i)(?:{said})\s*$", link)), "=")
    before = gap[: len(gap) - len(link)]
    negated = re.search(r"(?i)\b(?:not|never)\b|n't\b", link) or re.search(r"(?i)(?:\bnot|never|n't)\s+\w+\s*$", before)
    if (negated and sign != "=") or re.search(
        r"(?i)\b(?:about|around|roughly|near\w*|approx\w*|multiple|divis\w*)", link
    ):
        raise unclear(text, at, "the comparison could not be read")
    return "!=" if negated else sign
