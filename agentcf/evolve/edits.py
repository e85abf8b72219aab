"""Edits to a case's evidence, and the code that applies them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from agentcf.errors import AgentCFError
from agentcf.evolve.cases import Case, Observation, Record
from agentcf.quoting import listed, quote

Operation = Literal["delete", "add", "replace", "withhold", "shift_time", "swap_cause", "change_action"]
Position = Literal["before", "after"]
SPAN_OPERATIONS = ("delete", "add", "replace")
FIELD_CHANGED: dict[Operation, str] = {"shift_time": "time", "swap_cause": "cause", "change_action": "action"}
MOST_EDITS = 8


class BadProposal(AgentCFError):
    """A proposal cannot be read, or does not fit its case."""


class EditError(BadProposal):
    """An edit cannot be applied to the evidence."""


class Edit(Record):
    op: Operation
    target: str
    """The exact span to delete, replace or add beside; for the other operations, a channel."""
    text: str = ""
    """The new text, time, cause or action."""
    position: Position = "after"
    """Which side of the target `add` writes on."""


class _Splice(NamedTuple):
    passage: int
    start: int
    end: int
    text: str


def apply_edits(case: Case, edits: Sequence[Edit]) -> Case:
    """The case with its evidence edited, marked hypothetical. Every edit refers to the evidence as it was.

    It raises for a span that is missing or occurs twice, for edits that overlap, and for edits that change nothing.
    Whole words count first, so `male` is not ambiguous beside `female`.
    """
    if not (isinstance(edits, Sequence) and all(isinstance(edit, Edit) for edit in edits)):
        raise EditError('Give a list of edits, such as [Edit(op="delete", target="unopened")].')
    if not 1 <= len(edits) <= MOST_EDITS:
        raise EditError(f"Give 1 to {MOST_EDITS} edits, not {len(edits)}.")
    for edit in edits:
        if not edit.target.strip():
            raise EditError(f"`{edit.op}` has no target. Name the words or the channel that it acts on.")
        if bool(edit.text.strip()) == (edit.op in ("delete", "withhold")):
            raise EditError(f"`{edit.op}` of {quote(edit.target)} {'takes no' if edit.text.strip() else 'needs'} text.")
    texts = _spliced(passages(case), [edit for edit in edits if edit.op in SPAN_OPERATIONS])
    structural = [edit for edit in edits if edit.op not in SPAN_OPERATIONS]
    evidence: str | tuple[Observation, ...]
    if not isinstance(case.evidence, str):
        evidence = _restructured(case.evidence, texts, structural)
    elif structural:
        raise EditError(f"`{structural[0].op}` needs structured evidence. On text, use delete, add or replace.")
    else:
        evidence = texts[0]
    edited = case.model_copy(update={"evidence": evidence, "hypothetical": True})
    if edited.text.split() == case.text.split():
        raise EditError("The edits leave the evidence as it was. Change something.")
    return edited


def passages(case: Case) -> list[str]:
    """The texts in which a span may lie."""
    return [case.evidence] if isinstance(case.evidence, str) else [each.text for each in case.evidence]


def occurrences(span: str, texts: Sequence[str]) -> list[tuple[int, int]]:
    """Each text and offset at which a span starts, overlaps included. Part of a word or number counts only as a last
    resort, so `male` is not found in `female` beside a `male`."""
    literal = re.escape(span)
    whole = r"(?<!\w)" * span[0].isalnum() + literal + r"(?!\w)" * span[-1].isalnum()
    for pattern in (whole, literal):
        if found := [
            (at, each.start()) for at, text in enumerate(texts) for each in re.finditer(f"(?={pattern})", text)
        ]:
            return found
    return []


def _spliced(texts: list[str], edits: Sequence[Edit]) -> list[str]:
    splices = sorted(_splice(edit, texts) for edit in edits)
    for first, second in pairwise(splices):
        if first.passage == second.passage and (second.start < first.end or first[:3] == second[:3]):
            raise EditError("Two edits overlap. Join them into one.")
    texts = list(texts)
    for passage, start, end, text in reversed(splices):
        before, after = texts[passage][:start], texts[passage][end:]
        if not text and (not before or before[-1].isspace()):
            before, after = (before, after.lstrip(" ")) if after[:1] == " " else (before.rstrip(" "), after)
        texts[passage] = before + text + after
    return texts


def _splice(edit: Edit, texts: Sequence[str]) -> _Splice:
    found = occurrences(edit.target, texts)
    if not found:
        raise EditError(f"{quote(edit.target)} is not in the evidence. Copy the span exactly.")
    if len(found) > 1:
        raise EditError(
            f"{quote(edit.target)} is in the evidence {len(found)} times. Quote more of the words around it."
        )
    passage, start = found[0]
    end = start + len(edit.target)
    if edit.op != "add":
        return _Splice(passage, start, end, edit.text if edit.op == "replace" else "")
    if edit.position == "before":
        return _Splice(passage, start, start, f"{edit.text.strip()} ")
    text = edit.text.strip()
    return _Splice(passage, end, end, text if text[0] in ",;:." else f" {text}")


def _restructured(
    observations: Sequence[Observation], texts: Sequence[str], edits: Sequence[Edit]
) -> tuple[Observation, ...]:
    changes: dict[str, dict[str, str]] = {
        each.channel: {"text": text} if text != each.text else {}
        for each, text in zip(observations, texts, strict=True)
    }
    withheld = set()
    for edit in edits:
        if edit.target not in changes:
            raise EditError(f"There is no channel {quote(edit.target)}. The channels are {listed(list(changes))}.")
        if edit.op == "withhold":
            withheld.add(edit.target)
        elif changes[edit.target].setdefault(FIELD_CHANGED[edit.op], edit.text) != edit.text:
            raise EditError(f"Two edits set the {FIELD_CHANGED[edit.op]} of {quote(edit.target)}. Keep one.")
    if clash := next((channel for channel in changes if channel in withheld and changes[channel]), None):
        raise EditError(f"{quote(clash)} is both withheld and changed. Keep one of those edits.")
    return tuple(each.model_copy(update=changes[each.channel]) for each in observations if each.channel not in withheld)
