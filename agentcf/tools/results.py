"""A tool's result: whole for a program, and short for a model."""

import json
from itertools import islice
from typing import Any

from pydantic_core import from_json, to_json

Json = dict[str, Any]

MOST_CHARACTERS = 8000
_CUTS = ((200, 7500, 12), (50, 4000, 8), (20, 2000, 6), (8, 1000, 5), (3, 400, 4), (1, 200, 3), (1, 20, 0))
"""Ever tighter limits on the items of a list, the characters of a text, and nesting."""
_UNREAD = {"version", "readings", "latex"}
"""An answer's format, and its second forms of the model and the estimand."""
_KEPT_IF_EMPTY = {"outcome", "output", "causes", "impacts", "options", "fixes", "unresolved", "beliefs", "moves"}
"""Where nothing is itself the finding."""
_USERS_OWN = {"inputs", "settings", "input", "output", "outcome", "variables", "alternative", "witness", "noise"}
"""Fields whose keys are the user's, so that none may be dropped."""


def as_json(result: object) -> Json:
    whole: Json = from_json(to_json(result, inf_nan_mode="null"))
    return whole


def as_text(result: Json) -> str:
    """JSON of at most `MOST_CHARACTERS`, without empty fields. It says where it was cut."""
    pruned = {key: result[key] for key in ("status", "value") if key in result} | _pruned(result)
    for limits in _CUTS:
        shown = {key: _cut(each, *limits) for key, each in pruned.items()}
        text = json.dumps(shown, ensure_ascii=False, separators=(",", ":"))
        if len(text) <= MOST_CHARACTERS:
            break
    return text.encode(errors="replace").decode()


def _pruned(part: Any) -> Any:
    if isinstance(part, list):
        return [_pruned(each) for each in part]
    if not isinstance(part, dict):
        return part
    return {
        key: each if key in _USERS_OWN else _pruned(each)
        for key, each in part.items()
        if key in _KEPT_IF_EMPTY or not (key in _UNREAD or each in (None, [], {}))
    }


def _cut(part: Any, items: int, characters: int, depth: int) -> Any:
    if isinstance(part, float):
        return float(f"{part:.12g}")
    if isinstance(part, str) and len(part) > characters:
        return f"{part[:characters]}[cut: {len(part) - characters} more characters]"
    if not isinstance(part, list | dict):
        return part
    if not depth:
        return "[cut]"
    # A record's fields, and the two ends of a range, mean nothing apart.
    most = max(items, 20 if isinstance(part, dict) else 2)
    marks = [f"[cut: {len(part) - most} more]"] * (len(part) > most)
    if isinstance(part, list):
        return [_cut(each, items, characters, depth - 1) for each in part[:most]] + marks
    kept = {key[:characters]: _cut(each, items, characters, depth - 1) for key, each in islice(part.items(), most)}
    return kept | dict.fromkeys(marks)
