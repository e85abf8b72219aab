"""How a question is put to a language model, and how its answer is read. No label gets this far."""

import json
import math
import re
from dataclasses import dataclass

from agentcf.compiler.text import split_sentences
from agentcf.evals.items import Form, Item
from agentcf.language.expression import Value
from agentcf.llm.exchange import Chat, Dialogue, Message
from agentcf.results import Response

ROUNDING = 0.005
"""A model that does its own arithmetic may round to two places."""

_CLAUSE = r"(?i)(?:^|[,;:]\s*)(?:(?:and|but|so|then)\s+)?"
_AMOUNT = re.compile(_CLAUSE + r"(?:(?:by|with|at)\s+)?(?:what|how)\b")
_POLAR = re.compile(_CLAUSE + r"(?:would|will|is|are|was|does|do|did|can|could|must|has|have)\b")
_NUMBER = r"-?(?:\d+(?:,\d{3})*\.?\d*|\.\d+)(?:e-?\d+)?(?:\s*/\s*\d+\.?\d*|\s*%)?"
_NUMBERS = re.compile(rf"[\[($]*({_NUMBER})(?:(?:\s*to\s*|\s+and\s+|,\s*|\s*-\s*)\$?({_NUMBER}))?")

_GBNF_NUMBER = '\nnumber ::= "-"? [0-9]{1,9} ("." [0-9]{1,4})? ("%" | "/" [1-9] [0-9]{0,4})?'
# Without a full stop to end on, a model that has finished would be pushed into a range.
_RANGE = 'root ::= " " (number (" to " number)? | "unknown") [.\\n]?' + _GBNF_NUMBER
_GRAMMARS: dict[Form, str] = {
    "binary": 'root ::= " yes" | " no"',
    "verdict": 'root ::= " yes" | " no" | " unknown"',
    "probability": _RANGE,
    "number": _RANGE,
    "outputs": 'root ::= " [" value (", " value){0,15} "]"\nvalue ::= number | "\\"" [^"\\n]{1,30} "\\""'
    + _GBNF_NUMBER,
}


@dataclass(frozen=True)
class Posed:
    question: str
    deterministic: bool
    stated_form: Form | None

    @property
    def form(self) -> Form:
        """Left free, a small model says "yes" to a request for a number."""
        if self.stated_form:
            return self.stated_form
        sentences = split_sentences(self.question) or [""]
        asked = next((each for each in reversed(sentences) if "?" in each), sentences[-1])
        if _POLAR.search(asked) and not _AMOUNT.search(asked):
            return "verdict"
        if re.search(r"(?i)\b(?:probab|chance|likel|odds|fraction|share|proportion)", asked):
            return "probability"
        return "number" if re.search(r"(?i)\b(?:what|how)\b", asked) or "?" not in asked else "verdict"


def posed(item: Item) -> Posed:
    return Posed(item.question, item.deterministic, item.form)


def forced_answer(messages: tuple[Message, ...], opening: str, form: Form) -> Dialogue[Response]:
    """The few tokens with which a model that takes a grammar goes on from the opening."""
    polar = form in ("verdict", "binary")
    most = 64 if form == "outputs" else 20
    request = Chat(messages=messages, opening=opening, grammar=_GRAMMARS[form], max_tokens=most)
    reply = yield request.model_copy(update={"logprobs": polar})
    mass = dict.fromkeys(("yes", "no", "unknown") if form == "verdict" else ("yes", "no"), 0.0)
    for token, probability in (reply.first_tokens or {}).items():
        if (word := token.strip().casefold()) in mass:
            mass[word] += probability
    if not (decided := mass["yes"] + mass["no"]):
        # A reply with probabilities is one token long, and some models spell these words in several.
        return read_answer((yield request).text if polar else reply.text, form)
    return read_answer(max(mass, key=mass.__getitem__), form, mass["yes"] / decided)


def read_json_answer(text: str, form: Form) -> Response:
    """A reply that is, or ends in, a JSON object with an `answer`."""
    for start in reversed([brace.start() for brace in re.finditer(r"\{", text)][-50:]):
        try:
            said = json.JSONDecoder().raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            continue
        if "answer" in said:
            answer, chance = said["answer"], said.get("probability_of_yes")
            chance = chance if isinstance(chance, int | float) and 0 <= chance <= 1 else None
            return read_answer(answer if isinstance(answer, str) else json.dumps(answer), form, chance)
    return read_answer(text, form)


def read_answer(text: str, form: Form, chance: float | None = None) -> Response:
    """Yes, no, unknown, a number, a range or a list."""
    text = text.strip(" \n*`").removesuffix(".")
    if form == "outputs" and (outputs := _outputs(text)):
        return Response(status="identified", outputs=outputs)
    match re.split(r"\W", text.casefold())[0]:
        case "yes" | "true":
            return Response(status="identified", verdict="yes", value=1, probability=chance)
        case "no" | "false":
            return Response(status="identified", verdict="no", value=0, probability=chance)
        case "unknown" | "undetermined":
            return Response(status="not_identified")
        case "declined":
            return Response(status="abstained", reason="It saw no question about causes or chances.")
    found = _NUMBERS.match(text.casefold().removeprefix("between ").removeprefix("from "))
    ends = [_number(each) for each in found.groups() if each] if found else []
    if not ends or not all(map(math.isfinite, ends)):
        return Response(status="abstained", reason=f"The reply held no answer: {text[:200]!r}", failed=True)
    low, high = min(ends), max(ends)
    if form == "probability" and 1 < high <= 100:
        low, high = sorted(end / 100 if end > 1 else end for end in (low, high))
    if low == high:
        return Response(status="identified", value=low, tolerance=ROUNDING)
    if form == "probability" and (low, high) == (0, 1):
        return Response(status="not_identified")
    return Response(status="bounded", bounds=(low, high), tolerance=ROUNDING, loose=True)


def _number(text: str) -> float:
    top, _, bottom = text.replace(",", "").rstrip("% ").partition("/")
    divisor = 100 if text.endswith("%") else float(bottom or 1)
    return float(top) / divisor if divisor else math.nan


def _outputs(text: str) -> tuple[Value, ...]:
    try:
        values = json.loads(f"[{text.strip('[]{}')}]")
    except (ValueError, RecursionError):
        return ()
    return tuple(dict.fromkeys(values)) if all(isinstance(each, Value) for each in values) else ()
