"""Have the compiler say which registered or logged thing a question is about, and check what it says."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from agentcf.agent.router.question import SUCCESS, RouteFailed, WhatIf, Why
from agentcf.agent.router.registry import LAST, Registry
from agentcf.agent.router.subjects import Subject, subjects_of, word_for
from agentcf.compiler.checks import routed_target
from agentcf.compiler.context import Context
from agentcf.compiler.draft import Draft, Rejected
from agentcf.compiler.queries import read_settings
from agentcf.compiler.repair_loop import Unsure, compile_text
from agentcf.compiler.text import literals_in, numerals_in
from agentcf.episodes.changes import Change, brief
from agentcf.language.expression import Expr
from agentcf.language.statements import value_of
from agentcf.llm.exchange import Dialogue

NONE, RUN, FAILED, LLM = "none", "run", "failed", "llm"
MOST_SUBJECTS_TUNED = 4


def formulate(text: str, registry: Registry, tuned: bool) -> Dialogue[WhatIf | Why | str]:
    """A typed question, or the name of the causal model to ask. A question about anything else fails the route."""
    subjects = subjects_of(registry, text)
    if not subjects:
        raise RouteFailed("Nothing is registered or logged.")
    if tuned:  # Each costs it a second to read.
        subjects = sorted(subjects, key=lambda each: -each.likeness(text))[:MOST_SUBJECTS_TUNED]
    details: dict[str, object] = {each.word: each.details() for each in subjects if each.details()}
    context = Context(subjects=[each.listing() for each in subjects], details=details)
    placed = partial(_placed, subjects=subjects, text=text)
    try:
        read = placed((yield from compile_text(text, context, tuned, placed)).draft)
    except Unsure as why:
        raise RouteFailed(f"The question could not be placed. {why}") from None
    if read is None:
        raise RouteFailed("The question is about nothing that is registered or logged.")
    return read


def unused_rates(text: str, used: str) -> list[str]:
    """The rates in a question that a model and its query lack: the question then tells a story of its own."""
    held = {*literals_in(used).values()}
    return [each.written for each in numerals_in(text) if each.is_rate and each.values.isdisjoint(held)]


def _placed(draft: Draft, subjects: Sequence[Subject], text: str) -> WhatIf | Why | str | None:
    if draft.about in (NONE, ""):
        return None
    named = [each for each in subjects if draft.about in (each.word, f"{each.kind} {each.word}")]
    if not named:
        raise Rejected(f"`{draft.about}` is not registered or logged.")
    subject = named[0]
    if subject.kind == "model":
        return subject.name
    asked, metric = routed_target(draft)
    metrics = {word_for(each): each for each in subject.metrics}
    if metric not in metrics:
        raise RouteFailed(f"The {subject.label} does not measure {metric}.")
    supposed = [change for each in draft.questions[0].supposed for change in read_settings(each.text)]
    seen = {change.text: change for each in draft.observed for change in read_settings(each.text)}
    run = None if RUN in subject.settings else seen.pop(RUN, None)
    if asked == "why":
        if supposed or metrics[metric] != SUCCESS:
            raise Rejected("`why(success)` asks why one run failed. It supposes nothing, and takes no other metric.")
        return Why(_episode(subject, str(_written(run)) if run else FAILED), subject.name)
    changed = {each.text for each in supposed}
    return subject.what_if(
        [_change(subject, each, text) for each in supposed],
        episode=run and _episode(subject, str(_written(run))),
        metric=metrics[metric],
        effect=asked == "change",
        instead_of=dict(_setting(subject, each, text) for key, each in seen.items() if key in changed),
        context=dict(_setting(subject, each, text) for key, each in seen.items() if key not in changed),
    )


def _episode(subject: Subject, said: str) -> str:
    found = subject.failures if said == FAILED else [each for each in subject.episodes if each.startswith(said)]
    if not found or len(said) < len(LAST):
        raise RouteFailed(f"The question is about one episode, which is not among those of the {subject.label}.")
    return found[0]


def _change(subject: Subject, change: Expr, text: str) -> Change:
    if change.text not in map(word_for, subject.settings):
        if tool := next((each for each in subject.tools if word_for(each) == change.text), None):
            if change.op == "redraw":
                return Change.refresh(tool)
            return Change.result(tool, _stated(_decoded(_written(change)), text, tool))
        if change.text == LLM:
            return Change.model(str(_stated(_written(change), text, "the language model")))
    return Change.setting(*_setting(subject, change, text))


def _setting(subject: Subject, change: Expr, text: str) -> tuple[str, Any]:
    name = next((each for each in subject.settings if word_for(each) == change.text), None)
    if name is None:
        raise RouteFailed(f"The {subject.label} has no setting `{change.text}`.")
    value = _written(change)
    known = [each for each in subject.settings[name] if each == value]
    if subject.settings[name] and all(isinstance(each, bool) for each in subject.settings[name]) and value in (0, 1):
        return name, bool(value)
    return name, known[0] if known else _stated(value, text, name)


def _written(change: Expr) -> Any:
    if change.op != "set":
        raise Rejected(f"Give `{change.text}` a value.")
    if (spelt := change.args[0].text.lower()) in ("true", "false", "none") and change.args[0].op != "text":
        return {"true": True, "false": False}.get(spelt)
    return value_of(change.args[0])


def _decoded(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith(("[", "{")) else value
    except (ValueError, RecursionError):
        return value


def _stated(value: Any, text: str, name: str) -> Any:
    """Text must come from the question. The compiler has checked the numbers, but for those inside JSON."""
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            _stated(str(each) if type(each) in (int, float) and each not in (0, 1) else each, text, name)
    elif isinstance(value, str) and not re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE):
        raise RouteFailed(f"The question does not give {brief(value)} for `{name}`.")
    return value
