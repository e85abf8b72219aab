"""What a postmortem may blame: the pieces that the models were shown, the beliefs, and the settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agentcf.episodes.causes import Kind
from agentcf.episodes.changes import Change, brief
from agentcf.episodes.diagnosis.search import Prior
from agentcf.episodes.episode import Episode
from agentcf.episodes.findings import calls_changed
from agentcf.episodes.messages import as_text, parsed, words_of
from agentcf.episodes.pieces import Piece, Place, pieces_in, pieces_of
from agentcf.episodes.transcripts import ModelCall, beliefs_in, plain

REQUEST = "the user's request"
_RECALLS = {"lessons": "lesson", "memory": "memory", "memories": "memory"}
"""By the first part of a tool's name, what its results are."""
_LONGEST_REQUEST = 5
"""In sentences. A longer input is material, such as a document or a list of rules."""
_TELLING = 12
"""Shorter texts are equal by chance."""


@dataclass(frozen=True)
class Suspect:
    kind: Kind
    text: str
    source: str
    change: Change
    """What clears it from a run."""
    cuts: tuple[Change, ...] = ()
    """What takes it out of one request, if it is text."""
    belief: str | None = None
    prior: Prior = field(default_factory=Prior)


def pieces_as_suspects(episode: Episode, calls: Sequence[ModelCall]) -> list[Suspect]:
    """Each piece once, in the order of its first showing. What a model wrote is an effect, and no cause."""
    origins = _Origins(episode, calls)
    suspects: dict[tuple[str, str | None], Suspect] = {}
    steps: dict[tuple[str, str | None], set[int]] = {}
    written: set[tuple[str, str | None]] = set()
    previous = None
    for at, call in enumerate(calls):
        for piece, place in _shown(call):
            if (key := (piece.text, place.tool)) not in suspects and key not in written:
                if suspect := origins.suspect(piece, place, call):
                    is_next = piece.continues and bool(suspects) and previous == next(reversed(suspects))
                    steps[key] = set()
                    prior = replace(suspect.prior, steps=steps[key], continues=len(suspects) - 1 if is_next else None)
                    suspects[key] = replace(suspect, prior=prior)
                else:
                    written.add(key)
            steps.get(previous := key, set()).add(at)
    return list(suspects.values())


def with_beliefs(episode: Episode, pieces: Sequence[Suspect]) -> list[Suspect]:
    """Each belief takes the place of the pieces that show it. Those keep their numbers, and are left with no steps."""
    pieces, beliefs = list(pieces), []
    for id, statement in beliefs_in(episode).items():
        parts = {statement, *(each.text for each in pieces_of(statement))}
        own = [
            at
            for at, each in enumerate(pieces)
            if each.kind != "tool_description" and any(x == each.text or _holds(each.text, x) for x in parts)
        ]
        prior = Prior({step for at in own for step in pieces[at].prior.steps}, guilt=4)
        cuts = tuple(pieces[at].change for at in own)
        beliefs.append(Suspect("belief", statement, "belief", withholding(id), cuts, id, prior))
        for at in own:
            pieces[at] = replace(pieces[at], prior=Prior())
    return pieces + beliefs


def withholding(belief: str) -> Change:
    return Change.result("belief", "withheld", where={"id": belief})


def suspect_of(episode: Episode, change: Change) -> Suspect:
    """What a change blames, if it mends the run."""
    target, beliefs = str(change.target), beliefs_in(episode)
    if change.target == "belief" and (id := str((change.where or {}).get("id"))) in beliefs:
        return Suspect("belief", beliefs[id], "belief", change, belief=id)
    match change.kind:
        case "setting":
            stored = episode._opening.inputs | episode._opening.config
            return Suspect(
                "setting", f"{target} = {brief(stored[target])}" if target in stored else target, target, change
            )
        case "model":
            return Suspect("setting", f"model {change.target or ''}".strip(), "model", change)
        case "prompt" if change.where:
            return Suspect("tool_description", change.where["tool"], change.where["tool"], change)
        case "prompt":
            added = change.value.replace(target, "", 1).strip() if target in change.value else ""
            return Suspect("prompt", added or target, "", change)
        case "result" | "refresh":
            results = (each.error or as_text(plain(each.output)) for each in calls_changed(episode, change))
            return Suspect("tool_result", next(results, target), target, change)
    return Suspect("action", change._place, "", change)


def _shown(call: ModelCall) -> list[tuple[Piece, Place]]:
    if call.protocol:
        return pieces_in(call.settings)
    is_function = call.model is None and isinstance(call.event.input, dict)
    return pieces_in(plain(call.event.input), everywhere=True) if is_function else []


class _Origins:
    """Tells where a piece came from, by what the run had been given when it was first shown."""

    def __init__(self, episode: Episode, calls: Sequence[ModelCall]) -> None:
        self._asked = [
            (call.step, each["id"], each["function"]["name"])
            for call in calls
            for each in (call.reply or {}).get("tool_calls", ())
            if each["id"]
        ]
        self._said = [(call.step, words_of(call.reply)) for call in calls if call.reply]
        self._arguments = [
            (call.step, set(_strings(parsed(each["function"]["arguments"]), numbers=True)))
            for call in calls
            for each in (call.reply or {}).get("tool_calls", ())
        ]
        self._results = [
            (each.step or 0, each.name, {x.text for text in _strings(plain(each.output)) for x in pieces_of(text)})
            for each in episode._steps
            if each.kind == "tool" and not each.name.startswith("beliefs.")
        ]
        self._request = _request_in(episode, calls)

    def suspect(self, piece: Piece, place: Place, call: ModelCall) -> Suspect | None:
        text, change = piece.text, Change.remove(piece.text, tool=place.tool)

        def blamed(kind: Kind, source: str, **prior: Any) -> Suspect:
            return Suspect(kind, place.tool or text, source, change, (change,), prior=Prior(**prior))

        if place.tool:
            return blamed("tool_description", place.tool, guilt=0.5, need=0.3)
        said = [words for step, words in self._said if step < call.step]
        if place.role != "tool" and any(text == x.strip() or _holds(x, text) or _holds(text, x.strip()) for x in said):
            return None
        earlier = [(name, parts) for step, name, parts in reversed(self._results) if step < call.step]
        is_telling = len(text) >= _TELLING
        # Some servers number each reply's tool calls from 0, so an id is that of the latest.
        tool = {id: name for step, id, name in self._asked if step < call.step}.get(place.call_id) or next(
            (name for name, parts in earlier if (text in parts and is_telling) or any(_holds(text, x) for x in parts)),
            None,
        )
        if tool and (recalled := _RECALLS.get(tool.partition(".")[0])):
            return blamed("belief", recalled, guilt=3)
        if place.role == "tool" or tool or (piece.is_field and earlier and place.role != "system"):
            value = text.rpartition(":")[2].strip(" \"'") if piece.is_field else text
            is_used = any(value in given for step, given in self._arguments if step >= call.step)
            odds = {"guilt": 0.3, "need": 4.0} if is_used else {"guilt": 0.3 if piece.is_field else 1.0, "need": 0.3}
            return blamed("tool_result", tool or (earlier[0][0] if earlier else ""), is_late=is_used, **odds)
        if place.role in ("user", "") and text in self._request:
            # With all of it gone there is no task, so a request of one sentence is no suspect.
            return blamed("prompt", REQUEST, is_late=True, is_task=True) if len(self._request) > 1 else None
        return blamed("prompt", "the system prompt" if place.role == "system" else "the prompt")


def _request_in(episode: Episode, calls: Sequence[ModelCall]) -> set[str]:
    """The pieces that are the user's own words: those that quote an input, or else a short first message."""
    inputs = (pieces_of("\n".join(_strings(plain(each)))) for each in episode._opening.inputs.values())
    given = {piece.text for pieces in inputs if len(pieces) <= _LONGEST_REQUEST for piece in pieces}
    shown = {piece.text for call in calls for piece, place in _shown(call) if place.role in ("user", "")}
    if quoting := {text for text in shown if any(text == each or _holds(text, each) for each in given)}:
        return quoting
    opening = next((call.prompt for call in calls if call.prompt), [])
    asked = pieces_of(next((words_of(each) for each in reversed(opening) if each["role"] == "user"), ""))
    has_instructions = any(each["role"] in ("system", "developer") for each in opening)
    return {each.text for each in asked if has_instructions and len(asked) <= 3}


def _holds(text: str, part: str) -> bool:
    return len(part) >= _TELLING and part in text


def _strings(value: Any, numbers: bool = False) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each, numbers)
    elif isinstance(value, str) or (numbers and type(value) in (int, float)):
        yield str(value)
