"""How the embedded model places a question: code finds what the words can refer to, and a grammar admits only that."""

import json
import re
from collections.abc import Sequence
from typing import Any

from agentcf.agent.router.question import COST, LATENCY, SUCCESS, Pass, WhatIf, changes_of
from agentcf.agent.router.registry import LAST
from agentcf.agent.router.subjects import Subject
from agentcf.compiler.english.lexicon import stem
from agentcf.compiler.numerals import find_numbers
from agentcf.compiler.sentences import split_sentences
from agentcf.language.expression import plain
from agentcf.llm.exchange import Completion, Dialogue, terminal
from agentcf.prompts import render

NONE = "other"
MOST_CANDIDATES = 4
_ABOUT_RUNS = re.compile(
    r"\b(?:(?:the|our|my) (?:agent|pipeline|runs?|score|calls)|episodes?|experiments?|succe\w+|accuracy|latency)\b"
)
_METRICS = {
    LATENCY: re.compile(r"\b(?:latency|faster|slower|quicker|seconds|how long|speed up)\b"),
    COST: re.compile(r"\b(?:costs?|cheaper|expensive|(?:many|more|fewer) calls)\b"),
}
_ONE_RUN = re.compile(
    r"\b(?:last|latest|previous|most recent|that|this|yesterday's)(?: \w+){0,2}? (?:run|episode|failure|attempt)\b"
)
_A_RULE = re.compile(r"\b(?:if|unless|whenever|causes?|affects?)\b")
_A_LEVEL = re.compile(r"\b(?:what|how (?:often|likely|long|many))\b")
_A_CHANGE = re.compile(r"\b(?:effects?|differ\w*|chang\w+|improv\w+|help\w*|gain\w*|more|less|fewer|better|worse)\b")


def read_with_grammar(text: str, subjects: Sequence[Subject]) -> Dialogue[WhatIf | str | None]:
    """A question that states rules of its own, or shares too few words with every subject, costs no call."""
    if any(_A_RULE.search(each.lower()) and "?" not in each for each in split_sentences(text)[:-1]):
        return None
    text = " ".join(text.split())
    ranked = sorted(subjects, key=lambda each: -_fit(each, text))
    candidates = {f"{each.kind} {_word(each.name)}": each for each in ranked[:MOST_CANDIDATES] if _fit(each, text)}
    if not candidates:
        return None
    known = "; ".join(f"{label} ({', '.join(_names(each, text))})" for label, each in candidates.items())
    reply = yield Completion(
        preamble=render("route_small"),
        text=f"Known: {known}\nQuestion: {text}\nAbout:",
        grammar=_grammar(candidates, text),
    )
    label, _, changes = reply.text.strip().partition(": ")
    subject = candidates.get(label)
    if subject is None or subject.kind == "model":
        return subject.name if subject else None
    return _what_if(subject, changes, text)


def _word(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name)


def _stems(text: str) -> set[str]:
    return {stem(word) for word in re.findall(r"[^\W_]+", text.lower())}


def _says(text: str, name: str) -> bool:
    return bool(_stems(name)) and _stems(name) <= _stems(text)


def _values(subject: Subject, name: str, text: str) -> list[Any]:
    """What the question can be setting this to."""
    known = subject.settings[name]
    quoted = [each for each in known if isinstance(each, str) and _says(text, each)]
    if _stems(name).isdisjoint(_stems(text)):
        return quoted
    if known and all(isinstance(each, bool) for each in known):
        return [True, False]
    if known and all(isinstance(each, str) for each in known):
        return quoted
    return quoted + list(dict.fromkeys(plain(float(each.value)) for each in find_numbers(text)))


def _names(subject: Subject, text: str) -> list[str]:
    if subject.kind == "model":
        return [each for each in subject.variables if not _stems(each).isdisjoint(_stems(text))][:12]
    return [_word(name) for name in subject.settings if _values(subject, name, text)]


def _fit(subject: Subject, text: str) -> int:
    """0 unless the question has two of a model's variables, or a setting and a sign that it is about runs."""
    named, names = _says(text, subject.name), len(_names(subject, text))
    if subject.kind == "model":
        return names + named if names + named >= 2 else 0
    own = [each for each in subject.metrics if each not in (SUCCESS, COST, LATENCY) and _says(text, each)]
    anchored = named or own or _ABOUT_RUNS.search(text.lower()) or _ONE_RUN.search(text.lower())
    whole = named and subject.kind == "experiment"
    return names + 1 + 2 * named if anchored and (names or whole) else 0


def _grammar(candidates: dict[str, Subject], text: str) -> str:
    lines = [terminal(NONE)]
    for label, subject in candidates.items():
        settings = [(name, values) for name in subject.settings if (values := _values(subject, name, text))]
        changes = []
        for name, values in settings:
            value = f"({' | '.join(terminal(json.dumps(each, ensure_ascii=False)) for each in values)})"
            changes.append(
                f"{terminal(f'{_word(name)} = ')} {value}" + f' (" instead of " {value})?' * (len(values) > 1)
            )
        change = f"({' | '.join(changes)})"
        more = f' (" and " {change})?' * min(len(changes) - 1, 2)
        lines.append(f"{terminal(f'{label}: ')} {change}{more}" if changes else terminal(label))
    return f'root ::= " " ({" | ".join(f"({each})" for each in lines)}) "\\n"'


def _what_if(subject: Subject, line: str, text: str) -> WhatIf:
    """The model chose the changes. The wording settles the episode, the metric, and whether a change is asked for."""
    names = {_word(name): name for name in subject.settings}
    value = r'("(?:[^"\\]|\\.)*"|[^\s"]+)'
    after: dict[str, Any] = {}
    before: dict[str, Any] = {}
    for name, new, old in re.findall(rf"([\w.-]+) = {value}(?: instead of {value})?", line):
        after[names[name]] = json.loads(new)
        before |= {names[name]: json.loads(old)} if old and old != new else {}
    lowered = text.lower()
    episode = _episode(subject, lowered)
    explained = [*after.values(), *before.values(), *(each for known in subject.settings.values() for each in known)]
    explained += [float(each.value) for each in find_numbers(f"{subject.name} {subject.episodes.get(episode or '')}")]
    for number in find_numbers(lowered.replace(episode or "\0", "")):
        if float(number.value) not in explained and not number.may_be_a_pronoun:
            raise Pass(f"The question gives a number, {number.written}, that the {subject.label} has no use for.")
    own = [each for each in subject.metrics if each != SUCCESS and _says(text, each)]
    cued = [metric for metric, cue in _METRICS.items() if cue.search(lowered)]
    a_level = bool(_A_LEVEL.search(lowered)) or episode is not None
    return subject.what_if(
        changes_of(after),
        episode=episode,
        metric=next(iter(own + cued), SUCCESS if SUCCESS in subject.metrics else subject.metrics[0]),
        effect=bool(_A_CHANGE.search(lowered)) or not a_level,
        instead_of=before,
    )


def _episode(subject: Subject, text: str) -> str | None:
    if named := [id for id in subject.episodes if id != LAST and id in text]:
        return named[0]
    if not (cue := _ONE_RUN.search(text)) and not re.search(r"\b(?:episode|run) [0-9a-f]{6}", text):
        return None
    wanted = cue and list(subject.failures if "fail" in cue[0] else subject.episodes)
    if not wanted:
        raise Pass(f"The question is about one episode, which is not among those of the {subject.label}.")
    return wanted[0]
