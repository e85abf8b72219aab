from concurrent.futures import ThreadPoolExecutor

import pytest

from agentcf.errors import DataError
from agentcf.events import Trace, read_events


def test_events_from_many_threads_all_arrive_in_order(tmp_path):
    trace = Trace(tmp_path / "new" / "trace.jsonl")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: trace.record("tool", "add", input=f"line\n{n}\u2028"), range(100)))
    events = list(read_events(trace.path))
    assert [event.seq for event in events] == list(range(100))
    assert {event.input for event in events} == {f"line\n{n}\u2028" for n in range(100)}


@pytest.mark.parametrize("kept", [1, 30, -5])
def test_a_line_cut_short_by_a_crash_costs_only_itself(tmp_path, kept):
    path = tmp_path / "trace.jsonl"
    Trace(path).record("tool", "first")
    path.write_bytes(path.read_bytes() + path.read_bytes()[:kept])
    Trace(path).record("tool", "second")
    assert [event.name for event in read_events(path)] == ["first", "second"]


def test_a_later_version_is_refused(tmp_path):
    path = tmp_path / "trace.jsonl"
    Trace(path).record("tool", "first")
    path.write_text(path.read_text().replace('"version":1', '"version":3'))
    with pytest.raises(DataError, match="line 1: not a version 1"):
        list(read_events(path))


@pytest.mark.parametrize("content", ["wet = rain", '{"id": "q1", "question": "Why?"}', '{"version":1,"statements":[]}'])
def test_another_kind_of_file_is_left_alone(tmp_path, content):
    path = tmp_path / "mine"
    path.write_text(content)
    with pytest.raises(DataError, match="not a trace"):
        Trace(path)
    assert path.read_text() == content
