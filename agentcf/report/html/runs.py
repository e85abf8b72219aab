"""The section of runs: what was found, and a list that opens each run's transcript. `runs.js` draws the list."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

from markupsafe import Markup
from sqlalchemy import select

from agentcf.episodes.episode import Episode
from agentcf.episodes.findings import Ablation, Finding, Mark, kept_findings
from agentcf.episodes.messages import as_text
from agentcf.episodes.patterns import Failure, Patterns, Trial, patterns_of, read_files, trial_of
from agentcf.episodes.regression.result import RegressionCheck, Retest, kept_checks
from agentcf.episodes.transcripts import (
    Entry,
    beliefs_in,
    left_out_of,
    model_calls,
    origin_of,
    plain,
    scores_of,
    transcript_of,
)
from agentcf.errors import DataError
from agentcf.report import patterns as words
from agentcf.report.figures import figure
from agentcf.report.html.rendering import clipped, render, visible
from agentcf.store import Store
from agentcf.store.schema import episodes as index
from agentcf.store.store import database_of

MOST_RUNS = 2000
MOST_FINDINGS = 20
LONGEST_TEXT = 200_000
LONGEST_PIECE = 1000
MOST_CHARACTERS = 60_000_000
"""Past this many in all, each further text is cut to `SHORT_TEXT`."""
SHORT_TEXT = 400

SCRIPT = files("agentcf.report.html").joinpath("templates/runs.js").read_text("utf-8")
SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()


def episode_files(folder: Path, store: Store | None, *, store_first: bool) -> set[Path]:
    """A folder's and a store's. With `store_first`, the folder counts only if the store indexes none."""
    paths: set[Path] = set()
    if store:
        with database_of(store).reading() as connection:
            paths |= set(map(Path, connection.scalars(select(index.c.path).where(index.c.path.is_not(None)))))
    return paths if store_first and paths else paths | set(folder.absolute().glob("*.jsonl"))


def runs_section(paths: set[Path], task: str | None, passing: float) -> Markup:
    notes: list[str] = []
    runs = _Runs(task, passing, notes)
    episodes = read_files(paths, notes)
    for episode in islice(episodes, MOST_RUNS):
        try:
            runs.add(episode)
        except DataError as error:
            notes.append(f"Skipped: {episode.path}: {error}")
    for folder in sorted({path.parent for path in paths}):
        for check in kept_checks(folder, notes):
            runs.add_check(check)
    if next(episodes, None):
        notes.append(f"Only the {MOST_RUNS:,} last written of {len(paths):,} runs are here. Name a --folder of fewer.")
    if runs.characters > MOST_CHARACTERS:
        notes.append(
            "The file grew large, so the long texts of older runs are cut. See `agentcf episodes show --full`."
        )
    return runs.section() if runs.rows or notes else Markup()


@dataclass
class _Runs:
    task: str | None
    passing: float
    notes: list[str]
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    findings: list[tuple[Finding, str]] = field(default_factory=list)
    checks: list[RegressionCheck] = field(default_factory=list)
    texts: dict[str, int] = field(default_factory=dict)
    """Each is stored once, however many runs hold it."""
    characters: int = 0

    def add(self, episode: Episode) -> None:
        calls = model_calls(episode)
        trial = trial_of(episode, self.task, self.passing, calls)
        entries = [*_opening(episode), *transcript_of(episode, calls), _ending(episode)]
        findings = kept_findings(episode, self.notes)
        beliefs = beliefs_in(episode)
        counted = [sum(call.tokens.values()) for call in calls if call.tokens]
        self.trials.append(trial)
        self.findings += [(each, episode.pipeline) for each in findings]
        self.rows[episode.id] = {
            "id": episode.id,
            "pipeline": visible(clipped(episode.pipeline, 200)),
            "task": visible(trial.label[:200]),
            "passed": trial.passed,
            "status": episode.status,
            "score": None if episode.score is None else figure(episode.score),
            "started": f"{episode.started:%Y-%m-%d %H:%M:%S}",
            "actions": len(trial.actions),
            "tokens": sum(counted) if counted else None,
            "seconds": episode.summary()["seconds"],
            "findings": [visible(each.headline) for each in findings],
            "edit": None,
            "entries": [self._entry(each, beliefs) for each in entries],
            "panels": [_panel(each, cause, entries) for each in findings for cause in each.causes],
        }

    def add_check(self, check: RegressionCheck) -> None:
        if any(run.episode in self.rows for run in check.runs):
            self.checks.append(check)
        for run in (*check.broken, *check.fixed):
            if row := self.rows.get(run.episode):
                row["edit"] = run.verdict
                row["panels"].append(_edit_panel(check, run))

    def section(self) -> Markup:
        has_ended = any(row["status"] != "incomplete" for row in self.rows.values())
        found = patterns_of(self.trials, self.task) if has_ended else None
        for task in found.tasks if found else ():
            for failure in task.failures:
                self._show_parting(failure)
        rows = sorted(self.rows.values(), key=lambda row: row["started"], reverse=True)
        parts = {"rows": [{**row, "entries": None, "panels": None} for row in rows]}
        details = {"texts": list(self.texts), "runs": {row["id"]: [row["entries"], row["panels"]] for row in rows}}
        return Markup(
            render(
                "runs.html",
                count=len(rows),
                findings=self.findings,
                checks=sorted(self.checks, key=lambda check: check.time, reverse=True),
                listed_ids=self.rows.keys(),
                most=MOST_FINDINGS,
                found=found if found and _is_telling(found) else None,
                words=words,
                notes=self.notes,
                listed=_data(parts["rows"]),
                details=_data(details),
                script=Markup(SCRIPT),
            )
        )

    def _entry(self, entry: Entry, beliefs: dict[str, str]) -> list[Any]:
        text = entry.text
        if entry.role == "call":
            for name, statement in beliefs.items():
                text = text.replace(as_text([name])[1:-1], as_text([statement])[1:-1])
        text = visible(clipped(text, LONGEST_TEXT))
        if text not in self.texts:
            text = text if self.characters <= MOST_CHARACTERS else clipped(text, SHORT_TEXT)
            self.characters += len(text)
        number = self.texts.setdefault(text, len(self.texts))
        return [visible(entry.role[:40]), number, entry.step, visible(entry.name[:100]), entry.depth, entry.seconds]

    def _show_parting(self, failure: Failure) -> None:
        row, parting = self.rows[failure.episode], failure.parting
        own, theirs = (parting.action, parting.instead) if parting else (None, None)
        at = [
            at
            for at, each in enumerate(row["entries"])
            if own and each[0] == "call" and each[2:4] == [own.step, own.name]
        ]
        sides = [("This run", own), ("A passing run", theirs)] if parting else []
        row["panels"].append(
            {
                "title": visible(f"It {words.parting_words(parting)}."),
                "kind": "Where it parts from passing runs. This is an association.",
                "marks": [[each, ""] for each in at[:1]],
                "sides": [[name, "", _lines([f"calls {x}" if x else "makes no such call"])] for name, x in sides],
                "link": failure.passing,
            }
        )


def _is_telling(found: Patterns) -> bool:
    return found.passed.runs > 1 and (not found.by_errors or found.passed.count < found.passed.runs)


def _opening(episode: Episode) -> Iterable[Entry]:
    opening = episode._opening
    settings = {name: each for name, each in opening.config.items() if not (opening.imported and name == "tools")}
    for role, fields in (("input", opening.inputs), ("setting", settings), ("score", scores_of(episode))):
        yield from (Entry(role, as_text(plain(each)), name=name) for name, each in fields.items())
    if origin := origin_of(episode):
        yield Entry("origin", f"{origin.get('format')} trace {origin.get('trace')}")
    yield from (Entry("left out", each) for each in left_out_of(episode))


def _ending(episode: Episode) -> Entry:
    if episode.error or not episode._end:
        return Entry("error", episode.error or "It is still running, or was killed.")
    return Entry("outcome", as_text(plain(episode._end.output)))


def _panel(finding: Finding, cause: Ablation, entries: list[Entry]) -> dict[str, Any]:
    arms = (("With the change", cause.changed), ("Control", cause.control))
    return {
        "title": visible(clipped(cause.change[:1].upper() + cause.change[1:], 600)),
        "kind": "A cause, and the change that mends it, shown by reruns."
        if finding.step is None
        else f"A reason for step {finding.step}, shown by samples.",
        "marks": [
            [at, visible(_as_shown(mark.text, entries[at].text) or "")]
            for mark in cause.marks
            for at in _places(mark, entries)
        ],
        "sides": [[name, finding.tally(arm), _lines(arm.did)] for name, arm in arms],
    }


def _edit_panel(check: RegressionCheck, run: Retest) -> dict[str, Any]:
    arms = (("With the edit", run.changed), ("Control", run.control))
    return {
        "title": f"The edit {'broke' if run.verdict == 'broken' else 'fixed'} this run.",
        "kind": visible(clipped(f"Replayed at {check.time:%Y-%m-%d %H:%M} UTC. {run.reason}", 800)),
        "marks": [],
        "sides": [[name, str(arm), _lines(arm.did)] for name, arm in arms],
    }


def _places(mark: Mark, entries: list[Entry]) -> list[int]:
    def says(entry: Entry) -> bool:
        return _as_shown(mark.text, entry.text) is not None

    def holds(entry: Entry) -> bool:
        match mark.kind:
            case "setting":
                return entry.role in ("input", "setting") and entry.name == mark.source
            case "model":
                return entry.role == "assistant" and mark.source in ("", entry.name)
            case "action":
                return entry.role in ("assistant", "call") and entry.step in (mark.step, (mark.step or 0) + 1)
            case "tool_result":
                return entry.role in ("result", "error") and mark.step in (None, entry.step) and says(entry)
        roles = ("tools",) if mark.kind == "tool_description" else (mark.source,) if mark.source else (entry.role,)
        return entry.role in roles and entry.step is not None and says(entry)

    places = [
        at
        for at, each in enumerate(entries)
        if holds(each) and (mark.before is None or (each.step or 0) <= mark.before)
    ]
    if mark.kind == "belief":  # Where the model was given it, if it was.
        return [at for at in places if entries[at].role not in ("call", "result")] or places
    named = [at for at in places if entries[at].name == mark.source]
    return places[:1] if mark.kind in ("model", "action") else named or places


def _as_shown(piece: str, text: str) -> str | None:
    """A piece as a transcript spells it, which may quote, space or escape JSON otherwise than the request did."""
    if piece in text:
        return piece
    words = re.findall(r"\w+", piece) if len(piece) < LONGEST_PIECE else []
    found = words and re.search(r"(?<!\w)" + r"\W{1,8}".join(words) + r"(?!\w)", text, re.IGNORECASE)
    return found[0] if found else None


def _lines(lines: list[str]) -> list[str]:
    return [visible(clipped(each, 800)) for each in lines]


def _data(value: Any) -> Markup:
    """JSON that cannot end the element that holds it."""
    return Markup(json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))
