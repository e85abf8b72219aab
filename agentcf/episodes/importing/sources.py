"""Import files: sort their records by format and by trace, and make an episode of each."""

import logging
import marshal
import os
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from agentcf.episodes import logs
from agentcf.episodes.episode import Episode
from agentcf.episodes.importing import claude_code, langfuse, langsmith, otlp
from agentcf.episodes.importing.building import episode_of
from agentcf.episodes.importing.records import SUFFIXES, Record, read_records
from agentcf.episodes.importing.storing import Harmless, Stored
from agentcf.episodes.transcripts import left_out_of
from agentcf.errors import DataError
from agentcf.quoting import counted, quote
from agentcf.redaction import Clean, Redactor

T = TypeVar("T")
Source = str | os.PathLike[str] | list[Any] | dict[str, Any]

_FORMATS: dict[str, Any] = {each.NAME: each for each in (langsmith, langfuse, otlp, claude_code)}
_ENVELOPES = ("data", "runs", "traces", "spans", "observations", "scores", "trace", "result")
_KNOWN = f"It reads traces of {', '.join(_FORMATS)}, and message logs."
log = logging.getLogger("agentcf")


def import_episodes(
    source: Source,
    *,
    folder: str | os.PathLike[str] | None = None,
    score: str | None = None,
    redact: Clean | None = None,
) -> list[Episode]:
    """An episode for each trace or conversation in a file, a folder, or memory. Given a `folder`, it saves them.

    `score` names the score or the field that says how a run went. What is left out goes to the `agentcf` logger.

    By default the score is the trace's only one, or that named `reward` or `score`. Several values of one name are
    averaged.
    """
    job = Import(score, redact)
    episodes = job.run([source], folder, lambda episode: episode)
    for note in job.notes():
        log.warning("agentcf import: %s", note)
    return episodes


@dataclass
class Import:
    score: str | None = None
    redact: Clean | None = None
    # The spans of a trace may lie anywhere in the files, so they wait here, compressed.
    _traces: dict[tuple[str, str], list[bytes]] = field(default_factory=dict)
    _places: dict[tuple[str, str], str] = field(default_factory=dict)
    _conversations: list[tuple[str, str, int, bytes]] = field(default_factory=list)
    _traces_of_runs: dict[str, str] = field(default_factory=dict)
    _harmless: Harmless = field(default_factory=Harmless)
    _skipped: list[str] = field(default_factory=list)
    _left_out: Counter[str] = field(default_factory=Counter)

    def run(
        self, sources: Sequence[Source], folder: str | os.PathLike[str] | None, keep: Callable[[Episode], T]
    ) -> list[T]:
        """What `keep` makes of each episode. Nothing is saved unless all of them can be."""
        for source in sources:
            self._read(source)
        self._place_runs()
        if not (self._traces or self._conversations):
            place = "The log" if isinstance(sources[0], list | dict) else sources[0]
            raise DataError(f"{place} holds no conversation or trace. {_KNOWN}")
        if folder is None:
            return list(map(keep, self._episodes()))
        with _staged(Path(os.path.expanduser(folder)).absolute()) as save:
            return [keep(save(each)) for each in self._episodes()]

    def notes(self) -> list[str]:
        """What was left out."""
        return self._skipped + [f"{note} ({counted(n, 'episode')})" for note, n in self._left_out.most_common()]

    def _read(self, source: Source) -> None:
        if isinstance(source, list | dict):
            plain = logs.plain(source, "The log")
            self._sort((Record(each, 1) for each in (plain if isinstance(plain, list) else [plain])), "The log", "log")
        elif not os.path.isdir(path := Path(os.path.expanduser(source))):
            self._sort(read_records(path), str(source), path.stem)
        else:
            for each in sorted(x for x in path.rglob("*") if x.name.lower().endswith(SUFFIXES) and x.is_file()):
                self._sort(read_records(each), str(each), each.stem, may_skip=True)

    def _sort(self, records: Iterable[Record], place: str, name: str, may_skip: bool = False) -> None:
        others: list[Any] = []
        loose: dict[int, list[Any]] = {}
        strays, has_traces = 0, False
        for number, (value, array) in enumerate(records, 1):
            with _understood(f"{place}, record {number}"):
                found = _pieces(value)
            for key, parts in found.items():
                self._hold(key, parts, place)
            if found:
                has_traces = True
            elif logs.is_message(value) or (array in loose and not logs.is_conversation(value)):
                if array not in loose:
                    others.append(loose.setdefault(array, []))
                loose[array].append(value)
            elif not _is_empty_export(value):
                is_log = logs.is_conversation(value)
                strays += not is_log
                others.append((is_log, _packed([value])))
        if strays and (has_traces or may_skip):
            others = [each for each in others if isinstance(each, list) or each[0]]
            self._skipped.append(f"{place}: left out {counted(strays, 'record')} of no trace or conversation.")
        for number, each in enumerate(others, 1):
            self._conversations.append((place, name, number, _packed([each]) if isinstance(each, list) else each[1]))

    def _hold(self, key: tuple[str, str], parts: list[Any], place: str) -> None:
        self._traces.setdefault(key, []).append(_packed(parts))
        self._places.setdefault(key, place)
        if key[0] == langsmith.NAME and key[1]:
            self._traces_of_runs |= {run["id"]: key[1] for run in parts}

    def _place_runs(self) -> None:
        """Deals with the records that name no trace."""
        for kind, name in [key for key in self._traces if not key[1]]:
            parts, place = _unpacked(self._traces.pop((kind, name))), self._places[kind, name]
            if kind != langsmith.NAME:
                self._skipped.append(f"{place}: left out {len(parts):,} scores or log records that name no trace.")
                continue
            for trace, run in langsmith.placed(parts, self._traces_of_runs):
                self._hold((kind, trace), [run], place)

    def _episodes(self) -> Iterator[Episode]:
        made = scored = hollow = 0
        for episode in self._built():
            self._left_out.update(left_out_of(episode))
            made, scored = made + 1, scored + (episode.score is not None)
            hollow += not episode._steps and episode.outcome is None
            yield episode
        if hollow == made and self._places:
            reason = next(iter(self._left_out), "")
            raise DataError(f"No trace in {next(iter(self._places.values()))} holds a model or tool call. {reason}")
        if self.score and not scored:
            raise DataError(f"No run has a score or a field named {quote(self.score)} that holds a number.")

    def _built(self) -> Iterator[Episode]:
        for (kind, name), held in self._traces.items():
            with _understood(f"{self._places[kind, name]}, {kind} trace {quote(name)}"):
                episode = self._episode(kind, name, held, clean := Redactor(self.redact))
                if clean.learnt:  # A secret may be echoed before the place that shows it to be one.
                    episode = self._episode(kind, name, held, clean)
            if episode:
                yield episode
            else:
                self._left_out["Scores or log records of a trace that is not in the files are left out."] += 1
        for place, name, number, packed in self._conversations:
            record, label = logs.plain(_unpacked([packed])[0], place), name if name.isprintable() else "log"
            where = f"{place}, conversation {number}"
            with _understood(where):
                episode = logs.episode_of(record, label, number, where, self.score, Redactor(self.redact))
            yield episode

    def _episode(self, kind: str, name: str, held: list[bytes], clean: Redactor) -> Episode | None:
        trace = _FORMATS[kind].trace(_unpacked(held))
        origin = {"format": kind, "trace": name}
        return (
            episode_of(trace, origin, self.score, Stored(clean, self._harmless)) if trace.spans or trace.name else None
        )


def _pieces(value: Any) -> dict[tuple[str, str], list[Any]]:
    """A record's spans, by format and trace."""
    found: dict[tuple[str, str], list[Any]] = {}
    if isinstance(value, dict):
        if any(isinstance(value.get(each), list) for each in ("messages", "traj", "trajectory", "conversation")):
            return found
        for kind, reader in _FORMATS.items():
            for trace, part in reader.pieces(value):
                found.setdefault((kind, trace), []).append(part)
            if found:
                return found
        value = [value[name] for name in _ENVELOPES if name in value]
    for each in value if isinstance(value, list) else ():
        for key, parts in _pieces(each).items():
            found.setdefault(key, []).extend(parts)
    return found


def _is_empty_export(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() <= {"resourceSpans", "batches"}


@contextmanager
def _understood(place: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(str(error) if str(error).startswith(place) else f"{place}: {error}") from None
    except (TypeError, AttributeError, LookupError, ValueError, OverflowError, RecursionError) as error:
        problem = f"it lacks {quote(str(error.args[0]))}" if type(error) in (KeyError, LookupError) else error
        raise DataError(f"{place} is not in the form that its tool writes ({problem}). Export it again.") from None


def _packed(value: Any) -> bytes:
    """These bytes never leave the process."""
    try:
        return zlib.compress(marshal.dumps(value), 1)
    except ValueError:
        raise DataError("The log holds an object that is not JSON, or is nested too deep.") from None


def _unpacked(held: list[bytes]) -> list[Any]:
    return [part for packed in held for part in marshal.loads(zlib.decompress(packed))]


@contextmanager
def _staged(folder: Path) -> Iterator[Callable[[Episode], Episode]]:
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=folder) as stage:

            def save(episode: Episode) -> Episode:
                name = f"{episode.id}.jsonl"
                if not ((folder / name).exists() or Path(stage, name).exists()):
                    episode.save(Path(stage, name))
                return Episode(episode.events, folder / name)

            yield save
            for name in os.listdir(stage):
                os.replace(Path(stage, name), folder / name)
    except OSError as error:
        raise DataError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
