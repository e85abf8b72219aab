"""Two episodes side by side, from where they part."""

import difflib
import json
import os
import re
from collections.abc import Iterable, Sequence
from itertools import combinations, zip_longest
from pathlib import Path
from typing import Any

from markupsafe import Markup
from sqlalchemy import select

from agentcf.episodes.divergence import diff_episodes, first_divergence, same_ending
from agentcf.episodes.episode import Episode, load_episode
from agentcf.errors import DataError
from agentcf.events import Event
from agentcf.report.episodes import describe_call
from agentcf.report.html.rendering import render
from agentcf.store import Store
from agentcf.store.schema import episodes as index
from agentcf.store.store import database_of

CANDIDATES = 40
"""How many of the newest episodes are read to find a pair."""
MOST_STEPS = 30
_WHOLE = 10**6
_BEFORE, _AFTER = 150, 450
"""The characters that are shown on each side of the first that differs."""

Pieces = list[tuple[str, bool]]
"""Runs of text, each with whether the other side lacks it."""


def recent_section(folder: Path, store: Store | None, *, store_first: bool) -> Markup:
    """For the most telling pair among the newest episodes of a folder, and of those that a store indexes.

    With `store_first`, the folder counts only if the store has no two.
    """
    paths: list[Path] = []
    if store:
        with database_of(store).reading() as connection:
            filed = select(index.c.path).where(index.c.path.is_not(None)).order_by(index.c.started.desc())
            paths += map(Path, connection.scalars(filed.limit(CANDIDATES)))
    if not (store_first and len(paths) > 1):
        paths += folder.glob("*.jsonl")
    episodes, faults = _newest(paths)
    pair = _telling_pair(episodes)
    chosen = f"These two were chosen from the newest {len(episodes)}. Name others with --episodes FIRST SECOND."
    return episodes_section(pair, [chosen] * (bool(pair) and len(episodes) > 2) + faults)


def _newest(paths: Iterable[Path]) -> tuple[list[Episode], list[str]]:
    """The episodes, newest first, and why any file was passed over."""
    episodes, faults = {}, []
    files = sorted(filter(os.path.isfile, set(paths)), key=os.path.getmtime, reverse=True)
    for path in files[:CANDIDATES]:
        try:
            episode = load_episode(path)
            episodes[episode.id] = episode
        except DataError as error:
            faults.append(f"Skipped: {error}")
    return sorted(episodes.values(), key=lambda each: each.started.timestamp(), reverse=True), faults


def _telling_pair(episodes: Sequence[Episode]) -> tuple[Episode, Episode] | None:
    """Two runs of one pipeline: best if they end differently on the same inputs, and of equals the newest."""

    def merit(pair: tuple[Episode, Episode]) -> tuple[bool, ...]:
        earlier, later = pair
        related = later._opening.replay_of == earlier.id or earlier._opening.inputs == later._opening.inputs
        return not same_ending(*pair), related, earlier.score != later.score, first_divergence(*pair) is not None

    pairs = ((earlier, later) for later, earlier in combinations(episodes, 2) if earlier.pipeline == later.pipeline)
    return max(pairs, key=merit, default=None)


def episodes_section(pair: tuple[Episode, Episode] | None, notes: Sequence[str] = ()) -> Markup:
    if pair is None:
        return Markup(render("episodes.html", pair=None, notes=notes))
    diff = diff_episodes(*pair)
    parting = diff.divergence
    steps = list(zip_longest(*(each._steps for each in pair)))
    shared = len(steps)
    if parting and parting.step is not None:
        shared = sum(((left or right).step or 0) < parting.step for left, right in steps)

    def rows(chosen: Sequence[Any]) -> list[tuple[int, list[Pieces]]]:
        return [((left or right).step, marked(_call(left), _call(right))) for left, right in chosen]

    endings = (each.error or (_text(_plain(each._end.output)) if each._end else "no ending") for each in pair)
    arguments = list(diff.arguments.items())
    return Markup(
        render(
            "episodes.html",
            pair=pair,
            notes=notes,
            parting=parting,
            difference=parting and _compared(parting.first, parting.second),
            arguments=[(name, _compared(*values)) for name, values in arguments[:MOST_STEPS]],
            more_arguments=max(0, len(arguments) - MOST_STEPS),
            shared=shared,
            before=rows(steps[max(0, shared - MOST_STEPS) : shared]),
            after=rows(steps[shared : shared + MOST_STEPS]),
            left_out=max(0, len(steps) - shared - MOST_STEPS),
            endings=marked(*endings),
            concurrent=any(each._closing.concurrent for each in pair),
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
    if _plain(first) != _plain(second):  # Otherwise only their types differ, which must then show.
        first, second = _plain(first), _plain(second)
    return marked(_text(first), _text(second))


def _call(step: Event | None) -> str:
    if step and step.kind != "llm":
        step = step.model_copy(update={"input": _plain(step.input), "output": _plain(step.output)})
    return describe_call(step, _WHOLE) if step else ""


def _plain(stored: Any) -> Any:
    """A stored value without the wrappers that name its Python types."""
    if isinstance(stored, dict):
        wrapped = "$type" in stored and "value" in stored
        return _plain(stored["value"]) if wrapped else {name: _plain(each) for name, each in stored.items()}
    return [_plain(each) for each in stored] if isinstance(stored, list) else stored


def _text(stored: Any) -> str:
    return f'"{stored}"' if isinstance(stored, str) else json.dumps(stored, ensure_ascii=False, default=str)
