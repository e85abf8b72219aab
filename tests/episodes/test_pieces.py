import ast
import json
import random

import pytest

from agentcf import Change
from agentcf.episodes.pieces import pieces_of
from agentcf.episodes.rewriting import Removals


def less(text, *pieces):
    removals = Removals(dict(enumerate(map(Change.remove, pieces))))
    return removals.made({"messages": [{"role": "user", "content": text}]}, False)[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        (
            "1. Pay up to $50. Ask Dr. Lee, e.g. by mail.\n- Be brief",
            ["Pay up to $50.", "Ask Dr. Lee, e.g. by mail.", "Be brief"],
        ),
        ('Say "no." Then stop!\r\n\r\n---\n请简短。不要退款。', ['Say "no."', "Then stop!", "请简短。", "不要退款。"]),
        (
            '{"a": {"vip": true}, "note": "It is caf\\u00e9 day. Pay all.\\nOr not at all"}',
            ['"vip": true', "It is café day.", "Pay all.", "Or not at all"],
        ),
        ("Seen: {'tags': ['x', 2.5]} today", ["Seen:", "'x'", "2.5", "today"]),
        ('Pass {"rush": true} to it.', ['Pass {"rush": true} to it.']),
        ("[URGENT] Use {name} [1]", ["[URGENT] Use {name} [1]"]),
    ],
)
def test_a_text_is_split_into_sentences_and_fields(text, pieces):
    assert [each.text for each in pieces_of(text)] == pieces


@pytest.mark.parametrize(
    ("text", "piece", "rest"),
    [
        ("Pay 5\nPay 50\n2. Pay 5", "Pay 5", "Pay 50"),
        ("One here. Two here. Six here.\nNext.", "Two here.", "One here. Six here.\nNext."),
        ("Rules:\r\n- Be kind. Pay all.\r\n- Stop.", "Be kind. Pay all.", "Rules:\r\n- Stop."),
        ("Alone.", "Alone.", "…"),
    ],
)
def test_only_a_whole_piece_is_removed(text, piece, rest):
    assert less(text, piece) == rest


@pytest.mark.parametrize(
    ("write", "read"),
    [(json.dumps, json.loads), (lambda x: json.dumps(x, indent=2), json.loads), (repr, ast.literal_eval)],
)
def test_data_stays_valid_and_loses_just_the_fields_that_are_removed(write, read):
    for seed in range(100):
        rng = random.Random(seed)
        values = [None, True, -1.5e-7, "a,b", 'say"}', "it's", "é", "\\"]
        inner, outer = ({f"{name}{n}": rng.choice(values) for n in range(rng.randint(1, 4))} for name in "ab")
        gone = [key for key in inner | outer if rng.random() < 0.5]
        text = write({"rows": [inner], **outer})
        named = [each.text for each in pieces_of(text) if each.text[1:3] in gone]
        inner, outer = ({key: x for key, x in each.items() if key not in gone} for each in (inner, outer))
        assert read(less(text, *named)) == {"rows": [inner], **outer}
