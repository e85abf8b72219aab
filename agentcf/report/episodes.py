"""Episodes, and the difference between two, as plain text."""

import sys
from collections.abc import Iterator
from typing import Any

from agentcf.episodes.alignment import Parting, aligned, key_of
from agentcf.episodes.changes import brief
from agentcf.episodes.divergence import Diff
from agentcf.episodes.episode import Episode
from agentcf.episodes.messages import parsed
from agentcf.episodes.transcripts import Action, Entry, actions_of, left_out_of, origin_of, scores_of, transcript_of
from agentcf.quoting import cut, printable
from agentcf.report.figures import columns, figure
from agentcf.report.patterns import parting_words

LONGEST_PROMPT = 4000
MOST_ROWS = 60
_PROMPTS = ("system", "developer", "user", "tools")


def describe_episode(episode: Episode, width: int = 100) -> str:
    opening, end, origin = episode._opening, episode._end, origin_of(episode)
    facts = [
        ["episode", episode.id],
        ["imported" if opening.imported and not origin else "started", _time(episode.started.isoformat())],
    ]
    facts += [["from", f"{origin.get('format')} trace {origin.get('trace')}"]] * bool(origin)
    facts += [[name, str(each)] for name, each in (("seed", episode.seed), ("code", episode.code)) if each is not None]
    ending = episode.error or (brief(end.output, width) if end else "it is still running, or was killed")
    score = f" (score {figure(episode.score)})" if episode.score is not None else ""
    sections = {
        f"{episode.pipeline} {episode.status}{score}: {ending}": facts,
        "Left out": [[each] for each in left_out_of(episode)],
        "Inputs": [[name, brief(each, width)] for name, each in opening.inputs.items()],
        "Config": [[name, brief(each, width)] for name, each in opening.config.items()],
        "Scores": [[name, brief(each, width)] for name, each in scores_of(episode).items()],
        "Transcript": list(_rows(transcript_of(episode), width)),
    }
    return printable("\n\n".join("\n".join([title, *columns(rows)]) for title, rows in sections.items() if rows))


def _rows(entries: list[Entry], width: int) -> Iterator[list[str]]:
    """A prompt is shown as it was written, so that its words can go into `Change.prompt`."""
    answered = False
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        step, role = "" if entry.step is None else str(entry.step), "  " * entry.depth + entry.role
        if answered:
            answered = False
        elif entry.role in _PROMPTS:
            text = entry.text if width == sys.maxsize else entry.text[:LONGEST_PROMPT]
            lines = [cut(x, width * 2) if entry.role == "tools" else x for x in text.split("\n")]
            lines += [f"[{len(entry.text) - len(text):,} more characters: add --full]"] * (text != entry.text)
            yield from (["", role * (not at), line] for at, line in enumerate(lines))
        elif entry.role == "call":
            text = cut(entry.text, width * 2)
            if following and following.step == entry.step and following.role in ("result", "error"):
                sign, answered = "->" if following.role == "result" else "failed:", True
                text += f" {sign} {brief(parsed(following.text), width)}"
            yield [step, role, text]
        else:
            yield [step, role, brief(parsed(entry.text), width)]


def parting_headline(diff: Diff) -> str:
    if diff.parting:
        return f"The runs part at {_steps(diff.parting)}: B {parting_words(diff.parting, others='A')}."
    if diff.divergence:
        return "The runs take the same actions."
    return "The runs make the same calls and end alike."


def _steps(parting: Parting) -> str:
    sides = (("A", parting.instead), ("B", parting.action))
    return " and ".join(f"step {action.step} of {side}" for side, action in sides if action)


def describe_diff(first: Episode, second: Episode, diff: Diff) -> str:
    lines = [parting_headline(diff)]
    if diff.divergence and not diff.parting:
        lines.append(f"They first differ at {diff.divergence}")
    if diff.arguments:
        rows = [[name, brief(a, 48), brief(b, 48)] for name, (a, b) in diff.arguments.items()]
        lines += ["", "Arguments", *columns(rows)]
    if diff.parting:
        pairs = aligned(actions_of(first), actions_of(second))
        start = max(0, next((at for at, pair in enumerate(pairs) if _sign(*pair) in "-+~"), 0) - MOST_ROWS // 2)
        rows = [[_sign(*pair), *map(_action, pair)] for pair in pairs[start : start + MOST_ROWS]]
        lines += ["", "Actions (- only A, + only B, ~ other arguments, ! another result)"]
        lines += columns([["", "A", "B"], *rows], 64) + [f"  and {len(pairs) - len(rows):,} more"] * (
            len(pairs) > len(rows)
        )
    endings = [
        [
            side,
            each.id[:8],
            f"{len(each._steps)} calls",
            "" if each.score is None else f"score {figure(each.score)}",
            each.error or (brief(each._end.output) if each._end else each.status),
        ]
        for side, each in (("A", first), ("B", second))
    ]
    return printable("\n".join([*lines, "", "Outcomes", *columns(endings)]))


def _sign(one: Action | None, other: Action | None) -> str:
    if not (one and other):
        return "-" if one else "+"
    return (
        "~" if key_of(one) != key_of(other) else " " if (one.result, one.error) == (other.result, other.error) else "!"
    )


def _action(action: Action | None) -> str:
    return cut(f"{action.step} {action}", 60) if action else ""


def describe_summaries(summaries: list[dict[str, Any]]) -> str:
    rows = [
        [x["id"][:8], _time(x["started"]), x["pipeline"], x["status"], str(x["calls"]), _score(x["score"])]
        for x in summaries
    ]
    return printable("\n".join(columns([["id", "started", "pipeline", "status", "calls", "score"], *rows])))


def _score(score: float | None) -> str:
    return "" if score is None else figure(score)


def _time(iso: str) -> str:
    return f"{iso[:19].replace('T', ' ')} UTC"
