"""Each reader: where its inputs come from, and what is done with one that it accepts."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import agentcf
from agentcf.agent.chat.file import read_chat
from agentcf.language.files import to_dot, to_json, to_mermaid
from agentcf.llm.client import recorded_replies
from agentcf.report.answer import describe
from agentcf.report.episodes import describe_episode
from agentcf.store.schema import KINDS
from agentcf.store.store import database_of
from agentcf.tables import read_table

from . import grammars
from .mutation import mutate, mutate_json

TESTS = Path(__file__).parents[1]
RELEASED = TESTS / "released"


@dataclass(frozen=True)
class Target:
    ending: str
    read: Callable[[Path], object]
    sample: Callable[..., bytes]
    """A real or a generated input, given a source of randomness."""
    damage: Callable[..., bytes] = mutate
    damaged: float = 0.7
    """The share of inputs that are mutated."""
    weight: int = 1
    """Its share of the time."""

    def make(self, rng):
        given = self.sample(rng)
        return self.damage(rng, given, self.sample(rng)) if rng.random() < self.damaged else given


@functools.cache
def _cases():
    files = sorted((TESTS / "cases").glob("*.jsonl"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines() if len(line) < 700]
    return [case for case in map(json.loads, lines) if "model" in case and "query" in case]


def _files(*paths):
    return lambda rng: rng.choice(paths).read_bytes()


def _written(grammar, rule):
    return lambda rng: grammars.expand(rng, grammar, rule).encode()


def _model(rng):
    real = rng.choice([rng.choice(_cases())["model"], (RELEASED / "model.causal").read_text(encoding="utf-8")])
    return (real if rng.random() < 0.3 else grammars.model(rng)).encode(errors="replace")


def _valid_model(rng):
    while True:
        try:
            return agentcf.parse(grammars.model(rng))
        except agentcf.AgentCFError:
            continue


def _query(rng):
    real = rng.choice(_cases())["query"]
    return (real if rng.random() < 0.2 else grammars.expand(rng, grammars.NOTATION, "query")).encode()


def _question(rng):
    """A model, and on the last line a query."""
    case = rng.choice(_cases())
    generated = _valid_model(rng), grammars.expand(rng, grammars.NOTATION, "query")
    return "{}\n{}".format(*((case["model"], case["query"]) if rng.random() < 0.2 else generated)).encode()


def _log(rng):
    ask, reply = {"role": "user", "content": "Umbrella?"}, {"role": "assistant", "content": "No."}
    call = {"name": "weather", "arguments": '{"city": "Oslo"}'}
    use = {"type": "tool_use", "id": "1", "name": "weather", "input": {"city": "Oslo"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "sun"}]}
    called = rng.choice(
        [
            [reply | {"tool_calls": [{"id": "1", "function": call}]}, {"role": "tool", "tool_call_id": "1"}],
            [{"type": "function_call", "call_id": "1", **call}, {"type": "function_call_output", "output": "sun"}],
            [reply | {"content": [use]}, ask | {"content": [result]}],
        ]
    )
    messages = [ask, *called, reply]
    exchange = {"request": {"messages": messages[:-1]}, "response": {"choices": [{"message": reply}]}}
    return json.dumps(rng.choice([messages, {"model": "m", "reward": 1, "messages": messages}, exchange])).encode()


def _rows(rng):
    lines = (TESTS / "store" / "released" / "0004.jsonl").read_bytes().splitlines(keepends=True)
    return b"".join(rng.sample(lines, rng.randint(1, 3)))


def _records(rng):
    rows = [{"a": row % 2, "b": rng.choice(["x", 2.5, None, True]), "c": [row]} for row in range(rng.randint(1, 4))]
    return rng.choice([json.dumps(rows), "\n".join(map(json.dumps, rows))]).encode()


def _text(path):
    """As a command line would hand it over."""
    return path.read_bytes().decode(errors="surrogateescape")


def _load_model(path):
    model = agentcf.load(path)
    try:
        again = agentcf.parse(str(model)), agentcf.Model.model_validate_json(to_json(model))
    except agentcf.AgentCFError as error:
        raise AssertionError(f"An accepted model does not read back: {error}") from None
    assert all(str(each) == str(model) for each in again)
    (to_dot(model) + to_mermaid(model)).encode()


def _parse_query(path):
    query = agentcf.parse_query(_text(path))
    query.model_dump_json()


def _answer(path):
    model, _, query = _text(path).rpartition("\n")
    answer = agentcf.query(agentcf.parse(model), query, samples=200, time_limit=0.05, memory_limit=2**24)
    (answer.model_dump_json() + describe(answer, query)).encode()


def _use_episode(episode):
    json.dumps(episode.summary())
    describe_episode(episode).encode()
    return episode.inputs, episode.config, episode.outcome, episode.calls, episode.messages, episode.choices()


def _import_log(path):
    for episode in agentcf.import_episodes(path):
        _use_episode(episode)
        b"".join(event.line() for event in episode.events)


@functools.cache
def _store(folder):
    return agentcf.Store(folder / "store.db")


def _import_rows(path):
    store = _store(path.parent)
    store.import_from(path)
    with database_of(store).writing() as connection:
        for table in reversed(KINDS.values()):
            connection.execute(table.select()).all()
            connection.execute(table.delete())


def _read_table(path):
    table = read_table(path)
    for name in table.columns:
        assert len(table.column(name).tolist()) == table.rows


_EPISODES = RELEASED / "episode.jsonl", *sorted((TESTS.parent / "traces" / "refund_agent").glob("*.jsonl"))
TARGETS = {
    "causal": Target(".causal", _load_model, _model, weight=3),
    "model-json": Target(".json", _load_model, lambda rng: to_json(_valid_model(rng)).encode(), mutate_json, 0.95),
    "bif": Target(".bif", _load_model, lambda rng: grammars.bif(rng).encode()),
    "dot": Target(".dot", _load_model, _written(grammars.GRAPHS, "dot")),
    "dagitty": Target(".dagitty", _load_model, _written(grammars.GRAPHS, "dagitty")),
    "function": Target(".py", _load_model, _written(grammars.PYTHON, "module"), damaged=0.5, weight=3),
    "query": Target(".txt", _parse_query, _query, weight=2),
    "answer": Target(".txt", _answer, _question, damaged=0.25, weight=3),
    "log": Target(".json", _import_log, _log, mutate_json, 0.95),
    "episode": Target(".jsonl", lambda path: _use_episode(agentcf.load_episode(path)), _files(*_EPISODES), mutate_json),
    "trace": Target(".jsonl", recorded_replies, _files(RELEASED / "trace.jsonl"), mutate_json, 0.95),
    "chat": Target(".chat", read_chat, _files(RELEASED / "lawn.chat"), mutate_json, 0.95),
    "store": Target(".jsonl", _import_rows, _rows, mutate_json, 0.95),
    "csv": Target(".csv", _read_table, lambda rng: grammars.table(rng).encode(), weight=2),
    "records": Target(".jsonl", _read_table, _records, mutate_json, 0.9),
    "parquet": Target(".parquet", _read_table, _files(RELEASED.parent / "fuzz" / "table.parquet"), damaged=0.95),
}
