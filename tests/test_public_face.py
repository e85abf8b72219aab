import pytest
from support.public_face import SNAPSHOT, differences, present, read, written


@pytest.fixture(scope="module")
def changes():
    return differences(read(SNAPSHOT.read_text(encoding="utf-8")), present())


def test_nothing_public_is_gone_or_changed(changes):
    assert not changes[0], "\n".join(["BREAK: programs written for a release would fail. Restore these:", *changes[0]])


def test_everything_public_is_pinned(changes):
    fix = "ADDITION: nothing breaks. If these are to be kept for ever, run `make pins`:"
    assert not changes[1], "\n".join([fix, *changes[1]])


OLD = {"f()": {"a": "#1, required", "b": "default 0"}}


@pytest.mark.parametrize(
    ("parts", "is_break"),
    [
        ({"b": "default 0"}, True),
        ({"a": "#2, required", "b": "default 0"}, True),
        ({"a": "required", "b": "default 0"}, True),
        ({"a": "#1, required", "b": "default 1"}, True),
        (OLD["f()"] | {"c": "required"}, True),
        (OLD["f()"] | {"c": "default None", "c may be 'x'": ""}, False),
        ({"a": "#1, default None", "b": "#2, default 0"}, False),
    ],
)
def test_a_break_is_told_from_an_addition(parts, is_break):
    breaks, additions = differences(OLD, read(written({"f()": parts})))
    assert (bool(breaks), bool(additions)) == (is_break, not is_break)
