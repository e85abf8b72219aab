"""The JSON values in a file, read one at a time, so that a large export is never held whole."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from agentcf.errors import DataError

SUFFIXES = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".parquet")
CHUNK = 4_000_000
"""Characters. A longer list of spans or runs is read by its items."""
LONGEST = 500_000_000
_NESTS = ("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "spans")
_PAGES = ("data", "runs", "traces", "observations")
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


class Record(NamedTuple):
    value: Any
    array: int
    """Which of the file's outermost arrays holds it, from 1, or 0 for none."""


def read_records(path: Path) -> Iterator[Record]:
    """From JSON, JSON Lines or Parquet. The items of an outermost array are records too."""
    try:
        with path.open("rb") as raw:
            if raw.peek(4)[:4] == b"PAR1":
                yield from _rows(path)
                return
            file: Any = gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # noqa: SIM115
            yield from _Reader(io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])), path).records()
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Export it as JSON, in UTF-8.") from None
    except (ValueError, RecursionError):
        raise DataError(f"{path} holds a number too long, or values nested too deep, to be a log.") from None


def _rows(path: Path) -> Iterator[Record]:
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            rows = database.execute("SELECT to_json(t) FROM read_parquet(?, hive_partitioning=false) t", [str(path)])
            while batch := rows.fetchmany(200):
                yield from (Record(json.loads(text), 0) for (text,) in batch)
    except duckdb.Error as error:
        raise DataError(f"Cannot read {path} as Parquet: {str(error).splitlines()[0]}") from None


class _TooLong(Exception):
    pass


class _Reader:
    def __init__(self, file: IO[str], path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self._lines, self._column = "", 0, 0, 0
        self._decode = json.JSONDecoder().raw_decode

    def records(self) -> Iterator[Record]:
        arrays = 0
        while opening := self._next():
            if opening == "[":
                arrays += 1
                yield from (Record(each, arrays) for each in self._items())
            else:
                yield from (Record(each, 0) for each in self._pieces())

    def _items(self) -> Iterator[Any]:
        for _ in self._members("]"):
            yield from self._pieces()

    def _pieces(self) -> Iterator[Any]:
        """One value, or for a long export a copy of its envelope around each of its items."""
        try:
            value = self._value(CHUNK if self._next() == "{" else LONGEST)
        except _TooLong:
            pass
        else:
            yield value
            return
        fields: dict[str, Any] = {}
        is_split = False
        for _ in self._members("}"):
            name = self._value(LONGEST) if self._next() == '"' else self._fail("Expecting a name in double quotes")
            self._expect(":")
            if (name in _NESTS or (name in _PAGES and not fields)) and self._next() == "[":
                is_split = True
                yield from ({**fields, name: [each]} for each in self._items())
            else:
                fields[name] = self._value(LONGEST)
        if not is_split:
            yield fields

    def _members(self, closing: str) -> Iterator[None]:
        self._at += 1
        if self._next() != closing:
            yield None
            while self._next() != closing:
                self._expect(",")
                yield None
        self._at += 1

    def _value(self, most: int) -> Any:
        self._next()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # Only a value that the end of the buffer cuts can be mended by reading on.
                is_cut = error.pos > len(self._text) - 12 or error.msg.startswith("Unterminated")
                if is_cut and len(self._text) - self._at > most:
                    if most < LONGEST:
                        raise _TooLong from None
                    self._fail(f"one value is longer than {LONGEST // 1_000_000} MB")
                ahead = error.pos - self._at
                if not (is_cut and self._read()):
                    self._at += ahead
                    self._fail(error.msg)
            else:
                if end < len(self._text) - 2 or not self._read():
                    self._at = end
                    return value

    def _next(self) -> str:
        """The next character that is not space, or nothing at the end."""
        while (space := _SPACE.match(self._text, self._at)) and (at := space.end()) == len(self._text):
            self._at = at
            if not self._read():
                return ""
        self._at = at
        return self._text[at]

    def _expect(self, character: str) -> None:
        if self._next() != character:
            self._fail(f"Expecting {character!r}")
        self._at += 1

    def _read(self) -> bool:
        if more := self._file.read(max(CHUNK, len(self._text) - self._at)):
            self._lines, self._column = self._place()
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _place(self) -> tuple[int, int]:
        end = self._text.rfind("\n", 0, self._at)
        column = self._at - end - 1 + (self._column if end < 0 else 0)
        return self._lines + self._text.count("\n", 0, self._at), column

    def _fail(self, problem: str) -> Any:
        line, column = self._place()
        raise DataError(f"{self._path}, line {line + 1}, column {column + 1}: not JSON ({problem}).")
