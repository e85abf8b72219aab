"""A control arm for edited code, when the old code is gone: the changes that put its requests back as recorded."""

import json
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

from agentcf.episodes.changes import Change
from agentcf.episodes.divergence import first_divergence, without_ids
from agentcf.episodes.episode import Episode
from agentcf.episodes.matching import alike, differences
from agentcf.episodes.protocols import protocol_of
from agentcf.episodes.rewriting import rewritten
from agentcf.episodes.scenario import Run
from agentcf.events import Event, digest

UNDONE = "The edited code, with its requests put back as they were recorded, behaves as the old code did."
MOST_PIECES = 30
"""Of text, in one request. The rest is put back by whole messages and fields, in at most as many changes again."""
MOST_WORDS = 600
SHORTEST_TEXT = 12
"""Characters in a piece that is replaced wherever it appears, so that a later reply is unlikely to hold it too."""


def undo_edit(episode: Episode, check: Callable[[tuple[Change, ...]], Run]) -> tuple[Change, ...] | None:
    """Changes under which the edited code repeats the episode. None if the edit reaches beyond the model's requests.

    `check` runs the code with nothing live, and so stops at the first request that is not the recorded one.
    """
    changes: tuple[Change, ...] = ()
    reached = -1
    while (run := check(changes)).halted:
        served = {each.key for each in run.episode._steps if each.source == "recorded"}
        edited = next((each for each in run.episode._steps if each.source == "refused"), None)
        left = [each for each in episode._steps if each.kind == "llm" and each.key not in served]
        if not (edited and left and edited.kind == "llm" and len(served) > reached):
            return None
        # Concurrent requests start in no fixed order, so the one that was meant is the most alike.
        left = left if episode._closing.concurrent else left[:1]
        unlike = [len(list(differences(each.input, edited.input, is_request=True))) for each in left]
        changes, reached = (*changes, *_undoing(edited, left[unlike.index(min(unlike))])), len(served)
    return None if first_divergence(episode, run.episode) else changes


def is_sent(step: Event) -> bool:
    """Whether a model call went through a wrapped client, and not through a tool of the user's."""
    return isinstance(step.input, dict) and {"method", "server", "path", "body"} <= step.input.keys()


def request_of(step: Event) -> dict[str, Any] | None:
    """What a model call asked. None if it asked for something other than a reply."""
    given: Any = step.input
    if is_sent(step):
        given = given["body"] if protocol_of(given["method"], given["path"]) else None
    return given if isinstance(given, dict) else None


def _undoing(edited: Event, recorded: Event) -> Iterator[Change]:
    request, wanted, everywhere = request_of(edited), request_of(recorded), not is_sent(edited)
    if request is None or wanted is None:
        return
    if is_sent(edited) and edited.name != recorded.name:
        yield Change.model(recorded.name, replacing=edited.name)
        request = request | ({"model": wanted["model"]} if "model" in wanted else {})
    for count in range(2 * MOST_PIECES):
        change = _mend(request, wanted, everywhere, by_pieces=count < MOST_PIECES)
        if change is None or (request := rewritten(request, change, everywhere)) is None:
            return
        yield change


def _mend(request: dict[str, Any], wanted: dict[str, Any], everywhere: bool, by_pieces: bool) -> Change | None:
    """For the first difference. The smaller the change, the better it carries over to requests that are new."""
    for field in request | wanted:
        own, theirs = ({field: each[field]} if field in each else {} for each in (request, wanted))
        if not (parts := [each for each in differences(theirs, own, is_request=True) if not alike(*each)]):
            continue
        is_text = all(isinstance(old, str) and isinstance(new, str) for old, new in parts)
        piece = _piece(parts[0][1], parts[0][0], request, wanted) if is_text and by_pieces else None
        if piece and rewritten(own, Change.prompt(*piece), everywhere):
            return Change.prompt(*piece)
        if isinstance(items := request.get(field), list) and isinstance(wanted.get(field), list) and items:
            return Change("request", field, _stretch(items, wanted[field]))
        return Change("request", None, (own, theirs))
    return None


def _piece(new: str, old: str, request: Any, wanted: Any) -> tuple[str, str] | None:
    """The first words that differ, and what they were, with enough around them to be replaced nowhere else."""
    lines = [each.splitlines(keepends=True) for each in (new, old)]
    _, a, b, c, d = next(
        each for each in SequenceMatcher(None, lines[0], lines[1], False).get_opcodes() if each[0] != "equal"
    )
    before, own, theirs, after = (
        re.findall(r"\w+|\W", "".join(each)) for each in (lines[0][:a], lines[0][a:b], lines[1][c:d], lines[0][b:])
    )
    start = _shared(own, theirs)
    end = _shared(own[start:][::-1], theirs[start:][::-1])
    before, after = before + own[:start], own[len(own) - end :] + after
    own, theirs = (each[start : len(each) - end] for each in (own, theirs))
    # What lies between two edits may be a reply, which is another in each run.
    for a, c, size in SequenceMatcher(None, own[:MOST_WORDS], theirs[:MOST_WORDS], False).get_matching_blocks():
        if len("".join(own[a : a + size])) >= SHORTEST_TEXT:
            own, theirs, after = own[:a], theirs[:c], own[a:] + after
            break
    edit = "".join(own), "".join(theirs)
    texts = json.dumps(request), json.dumps(wanted)
    for reach in (0, *(2**power for power in range(12))):
        left, right = "".join(before[max(len(before) - reach, 0) :]), "".join(after[:reach])
        piece = left + edit[0] + right
        now, then = (each.count(json.dumps(piece)[1:-1]) for each in texts)
        if piece and (len(piece) >= SHORTEST_TEXT or piece == new) and (now == 1 or not then):
            return piece, left + edit[1] + right
    return None


def _shared(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _stretch(items: list[Any], wanted: list[Any]) -> tuple[list[Any], list[Any]]:
    """The first messages or tools that differ, and what they were. Those that were removed go by a neighbour."""
    own, theirs = ([digest(without_ids(each)) for each in side] for side in (items, wanted))
    edits = (each[1:] for each in SequenceMatcher(None, own, theirs, False).get_opcodes() if each[0] != "equal")
    a, b, c, d = next(edits, (0, len(items), 0, len(wanted)))
    if a < b:
        return items[a:b], wanted[c:d]
    return ([items[a - 1]], [items[a - 1], *wanted[c:d]]) if a else (items[:1], [*wanted[c:d], items[0]])
