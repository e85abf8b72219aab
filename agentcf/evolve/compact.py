"""A proposal in a few words, for a small model: its prompt, its text, and the grammar that admits only real spans.

    replace "cash" with "card"; delete "in person"
    Edited: yes
    Real: no

Optional lines follow: `Because: "..."`, `Too weak: EDITS` and `Set: "name" = "value"`. `none` abstains.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence

from agentcf.evolve.cases import Case, option_named, unlabelled
from agentcf.evolve.demonstrations import PROPOSALS
from agentcf.evolve.edits import FIELD_CHANGED, BadProposal, Edit, Operation, Position, passages
from agentcf.evolve.prompting import case_lines, named, quoted, settable
from agentcf.evolve.proposal import Abstention, CausalTest, Proposal, Setting, check_proposal
from agentcf.evolve.solver import Decision
from agentcf.llm.exchange import Message, terminal
from agentcf.prompts import render
from agentcf.quoting import quote

ABSTAIN = "none"
MOST_SPAN_WORDS = 5
LONGEST_NEW_TEXT = 40
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_FORMS: dict[tuple[Operation, Position], str] = {
    ("replace", "after"): "replace {target} with {text}",
    ("delete", "after"): "delete {target}",
    ("add", "after"): "add {text} after {target}",
    ("add", "before"): "add {text} before {target}",
    ("withhold", "after"): "withhold {target}",
    **{(op, "after"): f"change {field} of {{target}} to {{text}}" for op, field in FIELD_CHANGED.items()},
}
_EDITS = {
    kind: re.compile(form.format(target=f"(?P<target>{_STRING})", text=f"(?P<text>{_STRING})") + r"(?:; *|\Z)")
    for kind, form in _FORMS.items()
}
_SETTING = re.compile(rf"({_STRING}) = ({_STRING})")
_LINE = re.compile(r"(Edited|Real|Because|Too weak|Set): *(.+)")


def messages(case: Case, draft: Decision, examples: bool = True) -> tuple[Message, ...]:
    """A tuned model needs no worked examples."""
    turns = [Message(role="system", content=render("proposer_compact"))]
    for example, drafted, reply in PROPOSALS if examples else ():
        turns += [_request(example, drafted), Message(role="assistant", content=reply)]
    return (*turns, _request(unlabelled(case), draft.answer))


def _request(case: Case, drafted: str) -> Message:
    return Message(role="user", content=f"{case_lines(case)}\nDraft: {named(drafted)}")


def write(proposal: Proposal | Abstention) -> str:
    if isinstance(proposal, Abstention):
        return ABSTAIN
    lines = [
        write_edits(proposal.edits),
        f"Edited: {named(proposal.expected_answer)}",
        f"Real: {named(proposal.proposed_answer)}",
    ]
    if "explanation" not in proposal.filled:
        lines.append(f"Because: {quoted(proposal.explanation)}")
    if proposal.contrast:
        lines.append(f"Too weak: {write_edits(proposal.contrast)}")
    return "\n".join(lines + [f"Set: {quoted(each.name)} = {quoted(each.value)}" for each in proposal.settings])


def write_edits(edits: Sequence[Edit]) -> str:
    forms = (_FORMS[edit.op, edit.position if edit.op == "add" else "after"] for edit in edits)
    return "; ".join(
        form.format(target=quoted(edit.target), text=quoted(edit.text)) for form, edit in zip(forms, edits, strict=True)
    )


def parse(text: str, case: Case, draft: Decision) -> Proposal | Abstention:
    """Read a reply. Raises `BadProposal` unless it abstains, or is well formed and executable."""
    first, *rest = (line.strip() for line in text.strip().split("\n"))
    if first.casefold() == ABSTAIN:
        return Abstention(reason="The Proposer found no edit worth making.")
    edits = read_edits(first)
    fields: dict[str, str] = {}
    settings = []
    for line in filter(None, rest):
        found = _LINE.fullmatch(line)
        if found and found[1] == "Set" and (setting := _SETTING.fullmatch(found[2])):
            settings.append(Setting(name=_unquoted(setting[1]), value=_unquoted(setting[2])))
        elif found and found[1] not in (*fields, "Set"):
            fields[found[1]] = found[2]
        else:
            raise BadProposal(f"The line {quote(line)} has no place in a proposal.")
    expected, proposed = (_answer(fields, name, case) for name in ("Edited", "Real"))
    proposal = build(case, draft, edits, expected, proposed, _unquoted(fields.get("Because", "")))
    contrast = read_edits(fields["Too weak"]) if "Too weak" in fields else ()
    test = "intervene" if any(each.value for each in settings) else proposal.test
    proposal = proposal.model_copy(update={"contrast": contrast, "settings": tuple(settings), "test": test})
    check_proposal(case, proposal)
    return proposal


def read_edits(line: str) -> tuple[Edit, ...]:
    edits: list[Edit] = []
    at = 0
    while at < len(line) or not edits:
        for (op, position), pattern in _EDITS.items():
            if found := pattern.match(line, at):
                parts = {name: _unquoted(part) for name, part in found.groupdict().items()}
                edits.append(Edit(op=op, position=position, **parts))
                at = found.end()
                break
        else:
            raise BadProposal(f'{quote(line[at:])} is not an edit. Write one such as: replace "old" with "new"')
    return tuple(edits)


def build(
    case: Case,
    draft: Decision,
    edits: Sequence[Edit],
    expected_answer: str,
    proposed_answer: str,
    explanation: str = "",
) -> Proposal:
    """A whole proposal from its core. What code writes only restates that core, and is listed in `filled`."""
    targets = " and ".join(quoted(edit.target) for edit in edits)
    crossed = expected_answer != proposed_answer
    rivals = [option for option in case.options if option != proposed_answer]
    nearest = max(rivals, key=lambda option: draft.probabilities.get(option, 0))
    effect = f"becomes {expected_answer}, so it rests" if crossed else f"stays {expected_answer}, so it does not rest"
    return Proposal(
        audit=f"The evidence under test is {targets}. The draft is {draft.answer}.",
        test=_test_of(edits),
        edits=tuple(edits),
        expected_answer=expected_answer,
        explanation=explanation or f"With the rest held fixed, the answer {effect} on {targets}.",
        boundary="crossed" if crossed else "not_crossed",
        competitor=expected_answer if crossed else nearest,
        proposed_answer=proposed_answer,
        applies_when=f"The answer may turn on evidence like {targets}.",
        filled=("audit", "test", "boundary", "competitor", "applies_when", *(() if explanation else ("explanation",))),
    )


def _test_of(edits: Sequence[Edit]) -> CausalTest:
    operations = {edit.op for edit in edits}
    return "intervene" if "change_action" in operations else "explain" if "swap_cause" in operations else "observe"


def _answer(fields: dict[str, str], name: str, case: Case) -> str:
    if (option := option_named(_unquoted(fields.get(name, "")), case.options)) is None:
        raise BadProposal(f"The proposal needs a line `{name}:` with one of the options.")
    return option


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        raise BadProposal(f"{quote(text)} is not a well-formed string.") from None


def grammar(case: Case, *, answers: bool = True, real: str | None = None) -> str:
    """GBNF for one edit that code can apply, or `none`. `real` fixes the last answer; `answers=False` omits both."""
    slots = {"target": '" span "', "text": '" text "'}
    edits = []
    if spans := _unambiguous_spans(passages(case)):
        edits += [form.format(**slots) for (op, _), form in _FORMS.items() if op in ("replace", "delete", "add")]
    rules = {"span": " | ".join(spans) or '""', "text": rf'"\"" [^"\\\x00-\x1f]{{1,{LONGEST_NEW_TEXT}}} "\""'}
    if not isinstance(case.evidence, str):
        rules["channel"] = " | ".join(terminal(quoted(each.channel)) for each in case.evidence)
        slots["target"] = '" channel "'
        edits += [form.format(**slots) for (op, _), form in _FORMS.items() if op in ("withhold", *FIELD_CHANGED)]
    rules["edit"] = " | ".join(f'"{each}"' for each in edits) or '""'
    rules["option"] = " | ".join(terminal(named(option)) for option in case.options)
    ending = rf' "\nEdited: " option "\nReal: " {terminal(named(real)) if real else "option"}' if answers else r' "\n"'
    if answers and isinstance(case.evidence, str) and (names := settable(case)):
        ending += rf' "\nSet: " ({" | ".join(terminal(quoted(name)) for name in names)}) " = " text'
    rules["root"] = f'edit{ending} | "{ABSTAIN}"'
    return "".join(f"{name} ::= {rule}\n" for name, rule in rules.items())


def _unambiguous_spans(texts: Sequence[str]) -> list[str]:
    """For each word, GBNF for the quoted runs of words that start there and occur once."""
    runs = []
    for text in texts:
        words = list(re.finditer(r"\w+", text))
        runs += [
            [text[first.start() : last.end()] for last in words[at : at + MOST_SPAN_WORDS]]
            for at, first in enumerate(words)
        ]
    counts = Counter(span for spans in runs for span in spans)
    rules = []
    for spans in runs:
        # Each longer run extends the last, so the sampler follows one path a word, not one a span.
        rule, longer = "", ""
        for span in reversed([quoted(span)[:-1] for span in spans if counts[span] == 1]):
            rule = rf'("\"" | {terminal(longer.removeprefix(span))} {rule})' if longer else r'"\""'
            longer = span
        if longer:
            rules.append(f"{terminal(longer)} {rule}")
    return rules
