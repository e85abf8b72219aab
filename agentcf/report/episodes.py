"""Episodes, and the difference between two, as plain text."""

from typing import Any

from agentcf.episodes.changes import brief
from agentcf.episodes.divergence import Diff
from agentcf.episodes.episode import Episode
from agentcf.episodes.protocols import gist
from agentcf.events import Event
from agentcf.report.figures import columns, figure, printable


def describe_episode(episode: Episode, width: int = 100) -> str:
    opening, end = episode._opening, episode._end
    facts = [
        ["episode", episode.id],
        ["imported" if opening.imported else "started", _time(episode.started.isoformat())],
    ]
    facts += [[name, str(each)] for name, each in (("seed", episode.seed), ("code", episode.code)) if each is not None]
    ending = episode.error or (brief(end.output, width) if end else "it is still running, or was killed")
    score = f" (score {figure(episode.score)})" if episode.score is not None else ""
    sections = {
        f"{episode.pipeline} {episode.status}{score}: {ending}": facts,
        "Inputs": [[name, brief(each, width)] for name, each in opening.inputs.items()],
        "Config": [[name, brief(each, width)] for name, each in opening.config.items()],
        "Calls": [[str(step.step), step.kind, describe_call(step, width)] for step in episode._steps],
    }
    return printable("\n\n".join("\n".join([title, *columns(rows)]) for title, rows in sections.items() if rows))


def describe_diff(first: Episode, second: Episode, diff: Diff) -> str:
    lines = [
        f"The runs part at {diff.divergence}" if diff.divergence else "The runs make the same calls and end alike."
    ]
    if diff.arguments:
        lines += [
            "",
            "Arguments",
            *columns([[name, brief(a, 48), brief(b, 48)] for name, (a, b) in diff.arguments.items()]),
        ]
    endings = [
        [
            each.id[:8],
            f"{len(each._steps)} calls",
            "" if each.score is None else f"score {figure(each.score)}",
            each.error or (brief(each._end.output) if each._end else each.status),
        ]
        for each in (first, second)
    ]
    return printable("\n".join([*lines, "", "Outcomes", *columns(endings)]))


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


def describe_call(step: Event, width: int) -> str:
    if step.kind in ("llm", "message"):
        said = gist(step.output)
        if isinstance(said, dict) and said.keys() == {"text", "tools"} and not step.error:
            parts = [brief(said["text"], width)] * bool(said["text"])
            return f"{step.name}: " + " ".join(parts + [f"calls {each['name']}" for each in said["tools"]])
        return f"{step.name}: {step.error or brief(said, width)}"
    given = step.input if isinstance(step.input, dict) else {}
    arguments = ", ".join(f"{name}={brief(each, width // 2)}" for name, each in given.items())
    return f"{step.name}({arguments}) " + (f"raised {step.error}" if step.error else f"-> {brief(step.output, width)}")
