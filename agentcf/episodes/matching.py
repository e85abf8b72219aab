"""Whether a call is the one that was recorded, where keys cannot say: ids are random, and secrets were removed."""

from collections.abc import Iterator
from typing import Any

from agentcf.episodes.values import TAG
from agentcf.redaction import REDACTED

SERIAL_NUMBERS = {"id", "tool_call_id", "tool_use_id", "call_id"}
_NOT_ASKED = {"prompt_cache_key"}
_LONGEST_SECRET = 200


def differences(recorded: Any, asked: Any, is_request: bool, old: bool = False) -> Iterator[tuple[Any, Any]]:
    """The pairs of parts that differ. `old` is for version 1, which stored less of each call."""
    if type(recorded) is not type(asked) or not isinstance(recorded, dict | list):
        if type(recorded) is not type(asked) or recorded != asked:
            yield recorded, asked
    elif isinstance(recorded, list):
        if len(recorded) != len(asked):
            yield recorded, asked
            return
        for pair in zip(recorded, asked, strict=True):
            yield from differences(*pair, is_request, old)
    else:
        skipped = set(_NOT_ASKED) if is_request else set()
        # A reference has nothing but its id, and the arguments of a tool are the agent's own words.
        if is_request and ("role" in recorded or "type" in recorded) and len(recorded) > 2:
            skipped |= SERIAL_NUMBERS
        if old and (TAG in recorded or "path" in recorded):
            skipped |= {"server", "zone", "fold", "state"} - recorded.keys()
        if recorded.keys() - skipped != asked.keys() - skipped:
            yield recorded, asked
            return
        for name in (each for each in recorded if each not in skipped):
            structural = is_request and not (name == "input" and recorded.get("type") == "tool_use")
            yield from differences(recorded[name], asked[name], structural, old)


def fits(recorded: Any, asked: Any, is_request: bool, old: bool) -> bool:
    return all(alike(*pair) for pair in differences(recorded, asked, is_request, old))


def alike(one: Any, other: Any) -> bool:
    """Whether two texts differ only in that one of them has had more redacted."""
    return type(one) is str and type(other) is str and (_covers(one, other) or _covers(other, one))


def _covers(redacted: str, text: str) -> bool:
    first, *rest = redacted.split(REDACTED)
    if not (rest and text.startswith(first) and text.endswith(rest[-1])):
        return False
    at = len(first)
    for place, part in enumerate(rest, 1):
        found = len(text) - len(part) if place == len(rest) else text.find(part, at + 1)
        if not at < found <= at + _LONGEST_SECRET or "\n" in text[at:found]:
            return False
        at = found + len(part)
    return True
