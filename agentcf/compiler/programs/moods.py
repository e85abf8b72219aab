"""Tell what a question states from what it supposes, and from what it asks."""

import re

from agentcf.compiler.programs.mentions import Mention, Unclear
from agentcf.language.functions.translation import RESULT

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


def divided(mentions: list[Mention], seen: list[Mention], text: str) -> tuple[list[Mention], list[Mention]]:
    """Those that describe the actual call, and those that change it. Of two values, the actual goes with the output."""

    def is_change(each: Mention) -> bool:
        leads_to_output = bool(seen) and each.at < seen[0].at and not asks_between(text, each.at, seen[0].at)
        unreal = re.search(r"\b(?:been|were) $", text[: each.at])
        return each.role != "actual" and _is_supposed(text, each.at) and bool(unreal or not leads_to_output)

    def remoteness(each: Mention) -> tuple[int, ...]:
        output = seen[0].at if seen else each.at
        start, end = sorted((each.at, output))
        apart = is_change(each) or asks_between(text, start, end)
        return each.role != "actual", apart, bool(re.search(r"[,;\n]", text[start:end])), each.at > output, end - start

    actual = [each for each in mentions if each.sign not in ("=", "+", "*")]
    if supposed := next(filter(is_change, actual), None):
        raise Unclear(supposed.at, f"`{supposed.owner}` is not given one new value")
    changed = []
    for owner in dict.fromkeys(each.owner for each in mentions):
        own = [each for each in mentions if each.owner == owner and each not in actual]
        new = [each for each in own if each.role == "changed"]
        rest = sorted((each for each in own if each not in new), key=remoteness)
        others = [each for each in rest if each.value != rest[0].value]
        if rest and (others or new or not all(map(is_change, rest))):
            actual.append(rest[0])
            new += others
        else:
            new += rest
        if len({(each.sign, each.value) for each in new}) > 1:
            raise Unclear(new[-1].at, f"`{owner}` is given more than one new value")
        changed += new[:1]
    return actual, changed


def _is_supposed(text: str, at: int) -> bool:
    """Whether the last cue before this place, in its sentence, is one of supposing."""
    cues = list(_CUES.finditer(text, 0, at))
    return bool(cues and cues[-1]["supposing"])


def asks_between(text: str, start: int, end: int) -> bool:
    return bool(re.search(rf"(?i)\b(?:{_ASKING}|would|could|will)\b|\?\n", text[start:end]))


def is_in_question(text: str, at: int, owner: str) -> bool:
    """Whether the value at this place is what is asked about, as in "Would it have returned 9?" or "Was r 4?"."""
    if owner != RESULT:
        opening = r"(?:^|\n)(?:was|is|could|must|might|can)|(?:probability|chance|likely|possible|whether)(?: is it)?"
        return bool(re.search(rf"(?i)(?:{opening})(?: that)?(?: the)? {re.escape(owner)}\b[^\d,;\n]*$", text[:at]))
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
