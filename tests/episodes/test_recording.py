import asyncio
import dataclasses
import enum
import json
import subprocess
import sys
import threading
import urllib.error
from collections import Counter, namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentcf
from agentcf.episodes.errors import ReplayError
from agentcf.episodes.values import decode, encode
from agentcf.events import Event

Pair = namedtuple("Pair", "left right")
Colour = enum.Enum("Colour", "red green")


@dataclasses.dataclass(frozen=True)
class Order:
    items: tuple
    colour: Colour


class Reply(pydantic.BaseModel):
    order: Order
    note: str = pydantic.Field("", alias="Note")


def through_a_file(value):
    line = Event(run="r", seq=0, kind="tool", name="t", output=encode(value)).line()
    return decode(Event.model_validate_json(line).output)


atoms = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.binary() | st.dates()
atoms |= st.text(st.characters(exclude_categories=())) | st.just("$type")


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.recursive(
        atoms, lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(atoms, x) | st.sets(atoms), max_leaves=8
    )
)
def test_plain_values_come_back_equal(value):
    assert through_a_file(value) == value


@pytest.mark.parametrize(
    "value",
    [
        Pair(1, (2,)),
        Reply(order=Order((1,), Colour.red), Note="é"),
        [Decimal("1.10"), timedelta(1, 2), date(2020, 1, 2), datetime(2020, 1, 2, tzinfo=UTC), Path("a/b")],
        Counter("aab"),
        pd.DataFrame({"n": [1, 2], "when": pd.to_datetime(["2020-01-01", None])}),
        [np.float64(0.5), np.int32(3), np.array([[1.0, float("nan")]])],
    ],
)
def test_records_come_back_as_their_own_types(value):
    assert repr(through_a_file(value)) == repr(value)


@pytest.mark.parametrize("name", ["subprocess:Popen", "os:system", "antigravity:x"])
def test_a_file_cannot_name_code_to_run(name):
    with pytest.raises(ReplayError):
        decode({"$type": "object", "class": name, "value": {"args": "true"}})
    assert "antigravity" not in sys.modules


def test_an_episode_holds_the_whole_run(tmp_path):
    @agentcf.tool
    def double(number):
        return 2 * number

    @agentcf.record(folder=tmp_path, version="v7", score=lambda run: run.outcome == 3 * run.inputs["number"])
    def triple(number, seed=5, extra=True):
        agentcf.now()
        return double(number) + number * extra

    assert triple(4) == 12
    (path,) = tmp_path.iterdir()
    episode = agentcf.load_episode(path)
    assert episode == agentcf.last_episode()
    assert (episode.inputs, episode.config) == ({"number": 4}, {"seed": 5, "extra": True})
    assert (episode.seed, episode.code, episode.outcome, episode.score, episode.status) == (5, "v7", 12, 1, "finished")
    assert [(call.name, call.input) for call in episode.calls] == [("now", {}), ("double", {"number": 4})]
    assert {json.loads(line)["version"] for line in path.read_text().splitlines()} == {2}


def test_secrets_never_reach_the_file(monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", "from-the-environment")

    @agentcf.tool
    def fetch(url, headers):
        raise ValueError(f"{url} refused ann@example.com, sk-{'x' * 30}")

    @agentcf.record(redact=lambda text: text.replace("ann@example.com", "[email]"))
    def run(api_key):
        try:
            fetch(f"/?a=from-the-environment&b={api_key}", {"Authorization": "hunter2"})
        except ValueError as error:
            return str(error)

    assert "ann@example.com" in run("given-as-an-argument")
    text = agentcf.last_episode().path.read_text()
    assert not [x for x in ("from-the-env", "given-as", "hunter2", "ann@", "sk-xxx") if x in text]
    assert agentcf.replay(agentcf.last_episode(), run).reproduced


def test_a_killed_process_leaves_its_calls_readable(tmp_path):
    code = """
import agentcf, os, sys
step = agentcf.tool(name="step")(lambda n: n if n < 2 else os.kill(os.getpid(), 9))
agentcf.record(folder=sys.argv[1])(lambda: [step(n) for n in range(5)])()
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == -9
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes() + b'{"version":1,"ru')
    episode = agentcf.load_episode(path)
    assert (episode.status, [call.output for call in episode.calls]) == ("incomplete", [0, 1])


class Awkward:
    def __repr__(self):
        raise RuntimeError("private text")


@pytest.mark.parametrize("fault", ["folder", "redact", "score", "on_episode", "value", "cycle"])
def test_a_fault_in_recording_never_reaches_the_host(fault, tmp_path, caplog):
    (tmp_path / "file").touch()
    cycle = []
    cycle += [cycle, cycle]
    value = {"value": Awkward(), "cycle": cycle}.get(fault, "text")
    options = {"folder": {"folder": tmp_path / "file"}, "value": {}, "cycle": {}}.get(fault, {fault: lambda _: 1 / 0})
    echo = agentcf.tool(name="echo")(lambda given: given)
    assert agentcf.record(**options)(lambda: echo(value))() is value
    assert ("agentcf could not" in caplog.text) == (fault != "cycle")
    assert "private text" not in caplog.text


@pytest.mark.parametrize(
    "error",
    [
        KeyError("k"),
        FileNotFoundError(2, "gone", "a.txt"),
        json.JSONDecodeError("bad", "{", 1),
        urllib.error.URLError("down"),
    ],
)
def test_a_tools_error_is_raised_unchanged_and_again_in_a_replay(error):
    @agentcf.tool
    def fail():
        raise error

    @agentcf.record
    def run():
        try:
            fail()
        except type(error) as caught:
            seen.append(caught)
            return str(caught), getattr(caught, "errno", None)

    seen = []
    run()
    assert seen == [error]
    assert agentcf.replay(agentcf.last_episode(), run).outcome == (str(error), getattr(error, "errno", None))


def test_generators_stay_lazy_and_replay():
    made = []

    @agentcf.tool
    def pages():
        for page in range(9):
            made.append(page)
            yield page

    @agentcf.record
    def run(count=2):
        for page, _ in zip(pages(), range(count), strict=False):
            yield page * 10

    stream = run()
    assert (next(stream), made) == (0, [0])
    assert list(stream) == [10]
    episode = agentcf.last_episode()
    assert agentcf.replay(episode, run).outcome == [0, 10]
    with pytest.raises(ReplayError, match="reads more of `pages`"):
        agentcf.replay(episode, run, agentcf.Change.setting("count", 5))
    assert made == [0, 1, 2]


def test_async_generators_replay():
    @agentcf.tool
    async def words():
        for word in source:
            yield word

    @agentcf.record
    async def run():
        async for word in words():
            yield word.upper()

    async def read():
        return [word async for word in run()]

    source = ["a", "b"]
    assert asyncio.run(read()) == ["A", "B"]
    source.clear()
    assert agentcf.replay(agentcf.last_episode(), run).outcome == ["A", "B"]


def test_methods_and_objects_that_are_not_data():
    class Agent:
        @agentcf.tool
        def look(self, key):
            return len(key)

        @agentcf.record
        def run(self, lock, *keys, **options):
            return [self.look(key) for key in keys], options

    Agent().run(threading.Lock(), "ab", "c", loud=True)
    episode = agentcf.last_episode()
    with pytest.raises(ReplayError, match=r"given=\{'lock'"):
        agentcf.replay(episode, Agent().run)
    assert agentcf.replay(episode, Agent().run, given={"lock": None}).outcome == ([2, 1], {"loud": True})


def test_choices_are_drawn_with_their_recorded_propensities():
    @agentcf.record
    def route(seed):
        return agentcf.choose({"small": 0.8, "large": 0.2}, name="route", context={"hard": False}) == "large"

    rows = []
    for seed in range(300):
        route(seed)
        rows += agentcf.last_episode().choices("route")
    assert {(row["action"], row["propensity"], row["reward"]) for row in rows} == {("small", 0.8, 0), ("large", 0.2, 1)}
    assert sum(row["reward"] for row in rows) == pytest.approx(60, abs=21)
    assert agentcf.evaluate_policy(rows, {"large": 1.0}).self_normalised.value == pytest.approx(1)
    assert agentcf.replay(agentcf.last_episode(), route, agentcf.Change.result("route", "large")).outcome is True


def test_episodes_are_indexed_in_a_store(tmp_path):
    store = agentcf.Store(tmp_path / "store.db")
    agentcf.record(name="constant", store=store)(lambda: 1)()
    assert [(each.id, each.pipeline) for each in store.episodes()] == [(agentcf.last_episode().id, "constant")]


def test_a_damaged_choice_is_named_when_its_rows_are_read():
    agentcf.record(lambda: agentcf.choose({"brief": 1.0}))()
    path = agentcf.last_episode().path
    start, choice, end = map(json.loads, path.read_text().splitlines())
    path.write_text("".join(f"{json.dumps(each)}\n" for each in (start, choice | {"output": "brief"}, end)))
    with pytest.raises(agentcf.DataError, match="choice at step 0 is damaged"):
        agentcf.load_episode(path).choices()
