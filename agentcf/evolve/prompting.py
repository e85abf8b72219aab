"""What the three roles share in speaking to a model: a client, and a case in which users' text stays in its place."""

import json
import os
import re
from pathlib import Path

from agentcf.errors import DataError
from agentcf.events import Trace
from agentcf.evolve.cases import Case
from agentcf.language import parse
from agentcf.llm.client import LLM, recorded_replies
from agentcf.llm.providers import choose_provider

_UNESCAPED_BY_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def client_for(llm: LLM | str | None, trace: str | os.PathLike[str] | None = None) -> LLM:
    if not isinstance(llm, LLM | str | None):
        raise DataError(f"A role takes `provider:model` or a function, not this {type(llm).__name__}.")
    if isinstance(llm, LLM):
        return llm
    log = Trace(Path(trace)) if trace else None
    return LLM(choose_provider(llm), trace=log, replies=recorded_replies(log.path) if log else None)


def function_name(function: object) -> str:
    return f"function:{getattr(function, '__name__', type(function).__name__)}"


def quoted(text: str) -> str:
    """Text as a JSON string, which it cannot close and which holds no line break."""
    return _UNESCAPED_BY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def named(option: str) -> str:
    """An option as a prompt mentions it. A single word needs no quotes, which saves a small model two tokens."""
    return option if option.isalnum() else quoted(option)


def evidence_lines(case: Case) -> str:
    heading = "Hypothetical evidence" if case.hypothetical else "Evidence"
    if isinstance(case.evidence, str):
        return f"{heading}: {quoted(case.evidence)}"
    lines = [
        f"- {quoted(each.channel)}: {quoted(each.text)}"
        + "".join(f", {name} {quoted(value)}" for name, value in each.details.items())
        for each in case.evidence
    ]
    return "\n".join([f"{heading}:", *lines])


def case_lines(case: Case, options: str = "") -> str:
    """The options come first: many cases share them, and a model that caches its prompt then reads them once."""
    options = options or ", ".join(map(named, case.options))
    return f"Options: {options}\n{evidence_lines(case)}\nQuestion: {quoted(case.question)}"


def settable_lines(case: Case) -> list[str]:
    """What a proposal may set, so that its effect is computed. The case's facts stay out: they may hold the answer."""
    if case.model:
        return [f"Causal model: {quoted(case.model)}", f"Settable: {', '.join(settable(case))}"]
    return ["Settable: the run's settings and tools, by the names that the evidence gives"] if case.episode else []


def settable(case: Case) -> list[str]:
    return [each for each in parse(case.model).variables if each != case.outcome] if case.model else []
