"""A model's request under the changes."""

from collections.abc import Mapping
from typing import Any

from agentcf.episodes.changes import Change
from agentcf.episodes.matching import alike, fits
from agentcf.episodes.pieces import edited, pieces_of, without
from agentcf.redaction import REDACTED


def rewritten(request: dict[str, Any], change: Change, everywhere: bool) -> dict[str, Any] | None:
    """Under a change of model or prompt, or None if the change does not apply to it."""
    if change.kind == "model":
        applies = "model" in request and change.target in (None, request["model"])
        return {**request, "model": change.value} if applies else None
    if change.kind == "request":
        return _swapped(request, change.target, *change.value)
    found = False

    def replace(text: str, _: object) -> str:
        nonlocal found
        found = found or str(change.target) in text
        return text.replace(str(change.target), change.value)

    replaced = edited(request, replace, everywhere)
    return replaced if found else None


class Removals:
    """Many of `Change.remove`, by their positions, made in one pass over a request."""

    def __init__(self, changes: Mapping[int, Change]) -> None:
        self._positions: dict[tuple[str, str | None], list[int]] = {}
        for position, change in changes.items():
            text, tool = str(change.target), (change.where or {}).get("tool")
            for each in {text, *(piece.text for piece in pieces_of(text))}:
                self._positions.setdefault((each, tool), []).append(position)
        self._redacted = [each for each in self._positions if REDACTED in each[0]]

    def made(self, request: dict[str, Any], everywhere: bool) -> tuple[dict[str, Any], set[int]]:
        """The request, and the changes that applied to it."""
        used: set[int] = set()

        def goes(text: str, tool: str | None) -> bool:
            keys = [(text, tool), *(each for each in self._redacted if each[1] == tool and alike(each[0], text))]
            used.update(positions := [at for key in keys for at in self._positions.get(key, ())])
            return bool(positions)

        rest = without(request, goes, everywhere) if self._positions else request
        return rest if used else request, used


def _swapped(request: dict[str, Any], field: str | None, old: Any, new: Any) -> dict[str, Any] | None:
    """With `new` in place of `old`: some of the request's fields, or a stretch of the list in one `field`."""
    if field is None:
        held = {name: request[name] for name in old | new if name in request}
        rest = {name: each for name, each in request.items() if name not in old}
        return rest | new if fits(old, held, True, False) else None
    items = request.get(field)
    for at in range(len(items)) if isinstance(items, list) else ():
        if fits(old, request[field][at : at + len(old)], True, False):
            return request | {field: [*request[field][:at], *new, *request[field][at + len(old) :]]}
    return None
