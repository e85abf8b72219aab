"""Two episodes side by side, from where they part."""

import difflib
import json
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from markupsafe import Markup

from agentcf.episodes.alignment import Pair, aligned, key_of
from agentcf.episodes.divergence import diff_episodes
from agentcf.episodes.episode import Episode
from agentcf.episodes.transcripts import Action, actions_of, plain
from agentcf.report.episodes import parting_headline
from agentcf.report.html.rendering import render

MOST_STEPS = 30
_BEFORE, _AFTER = 150, 450
"""The characters that are shown on each side of the first that differs."""

Pieces = list[tuple[str, bool]]
"""Runs of text, each with whether the other side lacks it."""


def episodes_section(pair: tuple[Episode, Episode]) -> Markup:
    diff = diff_episodes(*pair)
    actions = aligned(*map(actions_of, pair))
    differing = (at for at, (a, b) in enumerate(actions) if not (a and b and key_of(a) == key_of(b)))
    shared = next(differing, len(actions))

    def rows(chosen: Sequence[Pair]) -> list[tuple[str, list[Pieces]]]:
        steps = (" / ".join(dict.fromkeys(str(each.step) for each in both if each)) for both in chosen)
        return [(f"step {step}", marked(*map(_call, both))) for step, both in zip(steps, chosen, strict=True)]

    endings = (each.error or (_text(plain(each._end.output)) if each._end else "no ending") for each in pair)
    arguments = list(diff.arguments.items())
    divergence = None if diff.parting else diff.divergence
    return Markup(
        render(
            "episodes.html",
            pair=pair,
            headline=parting_headline(diff),
            divergence=divergence,
            difference=divergence and _compared(divergence.first, divergence.second),
            arguments=[(name, _compared(*values)) for name, values in arguments[:MOST_STEPS]],
            more_arguments=max(0, len(arguments) - MOST_STEPS),
            shared=shared,
            before=rows(actions[max(0, shared - MOST_STEPS) : shared]),
            after=rows(actions[shared : shared + MOST_STEPS]),
            left_out=max(0, len(actions) - shared - MOST_STEPS),
            endings=marked(*endings),
        )
    )


def marked(first: str, second: str) -> list[Pieces]:
    """Both texts from shortly before they differ, with the words marked that are not in the other."""
    same = next((at for at, (a, b) in enumerate(zip_longest(first, second)) if a != b), 0)
    start = max(0, same - _BEFORE) if max(len(first), len(second)) > _AFTER else 0
    end = start + _BEFORE + _AFTER
    one, other = (
        re.findall(r"\w+ ?|\W", "…" * bool(start) + each[start:end] + "…" * (len(each) > end))
        for each in (first, second)
    )
    changes = difflib.SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    return [
        [("".join(one[a:b]), kind != "equal") for kind, a, b, _, _ in changes if a < b],
        [("".join(other[a:b]), kind != "equal") for kind, _, _, a, b in changes if a < b],
    ]


def _compared(first: Any, second: Any) -> list[Pieces]:
    if plain(first) != plain(second):  # Otherwise only their types differ, which must then show.
        first, second = plain(first), plain(second)
    return marked(_text(first), _text(second))


def _call(action: Action | None) -> str:
    if action is None or action.step == action.asked_at:
        return str(action or "")
    return f"{action} failed: {action.error}" if action.error else f"{action} -> {_text(action.result)}"


def _text(stored: Any) -> str:
    return f'"{stored}"' if isinstance(stored, str) else json.dumps(stored, ensure_ascii=False, default=str)
