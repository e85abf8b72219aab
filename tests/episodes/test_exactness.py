"""A replay equals a real run with the same change, or does not say that it is exact."""

import asyncio
import dataclasses
import json
import random
import threading
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from time import monotonic
from zoneinfo import ZoneInfo

import httpx2
import pydantic
import pytest

import agentcf
from agentcf import Change, ReplayError, UnrecordedCall

OSLO = ZoneInfo("Europe/Oslo")


def called(pipeline, **settings):
    result = pipeline(**settings)
    return asyncio.run(result) if asyncio.iscoroutine(result) else result


def replayed(pipeline, **setting):
    called(pipeline)
    return agentcf.replay(agentcf.last_episode().path, pipeline, Change.setting(*setting.popitem()))


class Account:
    def __init__(self, funds):
        self.funds, self.asked = funds, 0

    @agentcf.tool
    def balance(self):
        self.asked += 1
        return self._total()

    @agentcf.tool
    def spend(self, amount):
        self.funds -= amount

    def _total(self):
        return self.funds


def reader(funds):
    return agentcf.tool(name="balance")(lambda: funds)


ACCOUNTS = {5: Account(5), 500: Account(500)}
login = agentcf.tool(name="login")(lambda password: password == "made-up-500")


@pytest.mark.parametrize(
    "ask",
    [
        lambda funds: ACCOUNTS[funds].balance(),
        lambda funds: Account(funds).balance(),
        lambda funds: reader(funds)(),
        lambda funds: agentcf.tool(name="balance")(partial(int, funds))(),
        lambda funds: login(f"made-up-{funds}"),
    ],
    ids=["object", "new object", "closure", "partial", "secret"],
)
def test_a_call_that_asks_another_party_does_not_get_the_recorded_result(ask):
    with pytest.raises(UnrecordedCall, match="holds only with another value"):
        replayed(agentcf.record(lambda funds=5: ask(funds)), funds=500)


def test_an_object_that_has_changed_since_is_still_the_same_party_and_calls_follow_their_objects():
    one, other = Account(5), Account(500)

    @agentcf.record
    def run(order=1):
        return [each.balance() for each in [one, other][::order]]

    run()
    one.spend(1)
    assert agentcf.replay(agentcf.last_episode(), run, Change.setting("order", -1)).outcome == [500, 5]


def test_what_one_rerun_leaves_in_memory_is_not_seen_by_the_next():
    notes = []
    load = agentcf.tool(name="load")(lambda: list(notes))

    @agentcf.record
    def run(word="a"):
        notes[:] = [*load(), word]
        return notes[-1]

    result = replayed(run, word="b")
    assert (result.outcome, result.answer.exact, notes) == ("b", True, ["a"])


def test_edited_code_that_uses_another_secret_does_not_repeat_the_episode():
    def version(number):
        return agentcf.record(name="enter", version=f"v{number}")(lambda: login(f"made-up-{number}"))

    version(5)()
    assert "made-up" not in agentcf.last_episode().path.read_text()
    with pytest.raises(UnrecordedCall, match="another object or secret"):
        agentcf.replay(agentcf.last_episode(), version(500))


def test_what_a_tool_ignores_stays_out_of_its_identity():
    fetch = agentcf.tool(name="fetch", ignore=["request_id"])(lambda item, request_id: len(item))
    result = replayed(agentcf.record(lambda extra=0: fetch("tea", time.time_ns()) + extra), extra=1)
    assert (result.outcome, result.answer.exact) == (4, True)


class File(pydantic.BaseModel):
    link: pydantic.HttpUrl
    _kind: str = pydantic.PrivateAttr("unknown")
    _lock: object = pydantic.PrivateAttr(default_factory=threading.Lock)


class Lenient(dict):
    def __missing__(self, key):
        return "none"


class Money(float):
    currency = "EUR"


@dataclasses.dataclass
class Parcel:
    weight: int

    def __post_init__(self):
        self.heavy = self.weight > 3


class Summer(tzinfo):
    def utcoffset(self, moment):
        return moment and timedelta(hours=2 if moment.month > 3 else 1)

    def dst(self, moment):
        return None


def with_attributes(value, **attributes):
    for name, each in attributes.items():
        setattr(value, name, each)
    return value


def raising(error):
    raise error


def not_found():
    return httpx2.Response(
        404, json={"gone": True}, request=httpx2.Request("GET", "http://a.invalid")
    ).raise_for_status()


def later(moment):
    return (moment + timedelta(days=9)).astimezone(UTC).hour


def a_file():
    return with_attributes(File(link="https://a.example/b"), _kind="pdf")


FAITHFUL = [
    (lambda: datetime(2027, 3, 26, 9, tzinfo=OSLO), later),
    (lambda: datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=OSLO), later),
    (lambda: defaultdict(list, a=[1]), lambda value: value["b"]),
    (lambda: Lenient(a=1), lambda value: value["b"]),
    (lambda: deque([1, 2], maxlen=2), lambda value: (value.append(3), list(value))),
    (lambda: with_attributes(Money(2.5), currency="NOK"), lambda value: (value * 2, value.currency)),
    (lambda: Parcel(5), lambda value: value.heavy),
    (a_file, lambda value: (value._kind, value.link.host)),
    (not_found, lambda error: (error.response.status_code, error.response.json(), error.request.url.host)),
    (lambda: raising(with_attributes(KeyError("k"), retry=3)), lambda error: error.retry),
    (lambda: raising(FileNotFoundError(2, "gone", "a.txt")), lambda error: (error.errno, error.filename)),
]
LOSSY = [
    (lambda: datetime(2027, 3, 26, 9, tzinfo=Summer()), later),
    (lambda: defaultdict(lambda: 7), lambda value: value["b"]),
    (a_file, lambda value: value._lock.locked()),
    (lambda: [[]] * 2, lambda value: (value[0].append(1), value[1])),
    (lambda: {"password": "made-up-1"}, lambda value: value["password"] == "made-up-1"),
    (lambda: {"password": "made-up-1"}, lambda value: len(value["password"])),
]


def examining(make, use):
    fetch = agentcf.tool(name="fetch")(lambda: make())

    @agentcf.record
    def run(closely=False):
        try:
            value = fetch()
        except Exception as error:
            value = error
        return closely and use(value)

    return run


@pytest.mark.parametrize(("make", "use"), FAITHFUL)
def test_a_value_comes_back_with_all_that_a_change_may_look_at(make, use, in_process):
    run = examining(make, use)
    result = replayed(run, closely=True)
    assert (result.outcome, result.answer.exact) == (run(closely=True), True)


@pytest.mark.parametrize(("make", "use"), LOSSY)
def test_a_value_that_does_not_come_back_whole_gives_no_exact_answer(make, use, in_process):
    try:
        assert not replayed(examining(make, use), closely=True).answer.exact
    except ReplayError as error:
        assert any(words in str(error) for words in ("faithfully", "not stored", "redacted"))


def test_a_stream_is_replayed_with_each_item_as_it_was_when_it_came():
    @agentcf.tool
    def progress():
        state = {"done": 0}
        for state["done"] in range(3):
            yield state

    run = agentcf.record(lambda count=3: [each["done"] for _, each in zip(range(count), progress(), strict=False)])
    assert replayed(run, count=2).outcome == [0, 1]


def generated(seed):
    """A pipeline of reads and writes on stateful objects, in which a setting picks the steps and their targets."""
    luck, stock = random.Random(seed), {}

    @agentcf.tool
    def put(key, amount):
        stock[key] = stock.get(key, 0) + amount

    @agentcf.tool
    def tag(notes):
        notes.append("seen")

    get = agentcf.tool(name="get")(lambda key: stock.get(key, 0))

    def look(make, use):
        run = examining(make, use).__wrapped__
        return lambda accounts, at: run(closely=bool(at))

    kinds = [
        lambda accounts, at: put("ab"[at], 2),
        lambda accounts, at: put("a", 1),
        lambda accounts, at: get("a"),
        lambda accounts, at: accounts[at].balance(),
        lambda accounts, at: accounts[0].spend(1),
        lambda accounts, at: reader(at)(),
        lambda accounts, at: (tag(notes := []), at and notes)[1],
        lambda accounts, at: agentcf.rng().randint(at, 9),
        *(look(*luck.choice(FAITHFUL + LOSSY)) for _ in range(3)),
    ]
    kinds = luck.choice([kinds, kinds[1:3], kinds[3:5]])
    steps = [
        (luck.choice(kinds), luck.choice([0, 0, 1, 2]), luck.choice([1, 2, 9, 9])) for _ in range(luck.randint(1, 4))
    ]

    @agentcf.record
    def run(level=0, seed=seed):
        stock.clear()
        accounts = Account(5), Account(500)
        return [step(accounts, int(0 < turn <= level)) for step, turn, until in steps if level < until]

    return run, luck.randint(1, 2)


def test_in_generated_pipelines_a_replay_equals_the_real_run_or_is_not_called_exact(in_process):
    exact = wrong_if_trusted = 0
    for seed in range(90):
        run, level = generated(seed)
        truth = run(level=level)
        try:
            result = replayed(run, level=level)
        except ReplayError:
            continue
        assert result.runs[0].outcome == truth or not result.answer.exact, seed
        exact += result.answer.exact
        wrong_if_trusted += result.runs[0].outcome != truth
    assert exact > 30 and wrong_if_trusted


@agentcf.tool
async def slow(seconds):
    await asyncio.sleep(seconds)
    return seconds


@agentcf.tool
def blocking(seconds):
    time.sleep(seconds)
    return seconds


async def by_wait_for(deadline=9.0):
    try:
        return await asyncio.wait_for(slow(0.1), deadline)
    except TimeoutError:
        return "late"


def by_future(deadline=9.0):
    try:
        return ThreadPoolExecutor(1).submit(blocking, 0.1).result(deadline)
    except TimeoutError:
        return "late"


def by_clock(deadline=9.0):
    start, result = monotonic(), blocking(0.1)
    return "late" if monotonic() - start > deadline else result


def by_date(deadline=9.0):
    start, result = datetime.now(), blocking(0.1)
    return "late" if (datetime.now() - start).total_seconds() > deadline else result


@pytest.mark.parametrize("pipeline", [by_wait_for, by_future, by_clock, by_date])
def test_a_shorter_deadline_is_missed(pipeline):
    result = replayed(agentcf.record(pipeline), deadline=0.02)
    assert (result.reproduced, result.outcome) == (True, "late")


def test_a_call_that_was_cut_short_says_nothing_of_a_longer_deadline():
    run = agentcf.record(by_wait_for)
    called(run, deadline=0.01)
    with pytest.raises(ReplayError, match="cut short"):
        agentcf.replay(agentcf.last_episode(), run, Change.setting("deadline", 0.3))


def test_the_same_task_wins_a_race_and_waiting_costs_no_time():
    @agentcf.record
    async def fastest(pause=0):
        tasks = [asyncio.create_task(slow(seconds)) for seconds in (50, 0.01, 20)]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        winner = done.pop().result()
        for task in tasks:
            task.cancel()
        if pause:
            await asyncio.sleep(pause)
        return winner

    result = replayed(fastest, pause=86_400)
    assert (result.reproduced, result.outcome) == (True, 0.01)


def conversation(turns, shape):
    words = [random.Random(turn).randbytes(250).hex() for turn in range(2 * turns)]
    model = agentcf.tool(name="model", llm=True)(lambda prompt, turn: words[turn + 1])

    @agentcf.record
    def converse():
        messages = []
        for turn in range(0, 2 * turns, 2):
            messages.append({"role": "user", "content": words[turn]})
            asked.append(json.dumps(prompt := shape(messages)))
            messages.append({"role": "assistant", "content": model(prompt, turn)})

    asked = []
    converse()
    episode = agentcf.load_episode(agentcf.last_episode().path)
    assert [json.dumps(call.input["prompt"]) for call in episode.calls] == asked
    return episode


@pytest.mark.parametrize(
    "shape",
    [
        list,
        lambda messages: [{"role": "system", "content": f"Turn {len(messages)}"}, *messages[-30:]],
        lambda messages: [{"role": "user", "content": "\n".join(each["content"] for each in messages)}],
        lambda messages: " ".join(each["content"] for each in messages),
    ],
    ids=["history", "window", "lines", "one line"],
)
def test_each_message_is_stored_once(shape, tmp_path):
    short, long = conversation(6, shape), conversation(60, shape)
    assert long.path.stat().st_size < min(15 * short.path.stat().st_size, 60 * 2600)
    assert long.save(tmp_path / "copy").path.read_bytes() == long.path.read_bytes()


def test_a_reference_to_nothing_is_reported_as_damage():
    path = conversation(3, list).path
    path.write_text(path.read_text().replace('"span":[0,', '"span":[99,'))
    with pytest.raises(agentcf.DataError, match="refers to what no earlier one holds"):
        agentcf.load_episode(path)
