"""Damage an input: by bytes, words and lines, or where it is JSON, by values."""

import json
import re

from .watch import CANARY

CODE = (f"__import__('{CANARY}')", f"{CANARY}()", f"eval('{CANARY}()')", f"(lambda: {CANARY})()", f"{{{{{CANARY}()}}}}")
NUMBERS = ("0", "1", "-1", "2", "0.5", "-0.0", "1e-320", "1e99", "1e308", "1e999", "nan", "inf", "99999", "1_0", "1/0")
ODDITIES = (
    *CODE,
    *NUMBERS,
    *"()[]{}<>\"'\\,;:|=~#%*.-\t\n\r\0\x1b\x85\u2028\u202e\ufeff\u0301²٣½\u017fİ😀",
    *("->", "<->", ":=", "**", "/*", "//", "\\u", "\\ud800", "null", "true", "9" * 400, "9" * 5000, "'; select 1; --"),
)
VALUES = (
    *(None, True, 0, -1, 0.5, 2**63, 10**400, 1e308, float("nan"), float("inf"), [], [[]], [None], [{}], {}),
    *("", " ", "\0", "\ud800", "\n", "x" * 300, "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", *CODE),
    *({"$type": kind, "value": each} for kind in ("Path", "set", "Decimal", "escaped", []) for each in ("1", [[]])),
    {"$type": "object", "class": f"{CANARY}:Thing", "value": {}},
    {"$type": "object", "class": "builtins:dict", "value": {}},
)
_WORD = re.compile(rb"[\w.\x80-\xff]+|\s+|.", re.DOTALL)


def mutate(rng, data, donor):
    """A few edits, some of which bring in a part of `donor`."""
    for _ in range(rng.choice((1, 1, 1, 2, 3, 6))):
        data = rng.choice((_edit_words,) * 6 + (_edit_lines,) * 2 + (_edit_bytes,))(rng, data or b" ", donor or b" ")
    return data


def _edit_bytes(rng, data, donor):
    at = rng.randrange(len(data))
    if rng.random() < 0.05:
        return data.decode(errors="replace").encode(rng.choice(("utf-16", "utf-32", "cp1252")), "replace")
    return rng.choice((data[:at], data[at:], data[:at] + rng.randbytes(1) + data[at + 1 :], data[:at] + donor[at:]))


def _edit_words(rng, data, donor):
    words = _WORD.findall(data[:20_000])
    at, chance = rng.randrange(len(words)), rng.random()
    numbers = [place for place, word in enumerate(words) if word[:1].isdigit()]
    if chance < 0.2 and numbers:
        words[rng.choice(numbers)] = rng.choice(NUMBERS).encode()
    elif chance < 0.24:
        words[at:at] = words[at : at + rng.randint(1, 4)] * rng.choice((3, 40, 99, 150, 1200))
    else:
        new = rng.choice(
            (b"", rng.choice(ODDITIES).encode(), rng.choice(words), rng.choice(_WORD.findall(donor[:999])))
        )
        words[at : at + rng.randint(0, 1)] = [new]
    return b"".join(words) + data[20_000:]


def _edit_lines(rng, data, donor):
    lines = data.split(b"\n")
    at = rng.randrange(len(lines))
    lines[at : at + rng.randint(0, 1)] = rng.choice(([], [rng.choice(lines)], [rng.choice(donor.split(b"\n"))]))
    return b"\n".join(lines)


def mutate_json(rng, data, donor):
    """Mostly valid JSON still, with values of the wrong kind or in the wrong place."""
    if rng.random() < 0.25:
        return mutate(rng, data, donor)
    try:
        documents = [json.loads(data)]
    except ValueError:
        documents = [json.loads(line) for line in data.splitlines()]
    for _ in range(rng.choice((1, 1, 2, 4))):
        if places := list(_places(documents)):
            _edit_value(rng, places)
    return "".join(json.dumps(each) + "\n" for each in documents).encode()


def _edit_value(rng, places):
    (holder, key), (other, other_key), chance = rng.choice(places), rng.choice(places), rng.random()
    if chance < 0.15:
        del holder[key]
    elif chance < 0.4 and isinstance(holder[key], str):
        written = holder[key].encode(errors="replace")
        holder[key] = mutate(rng, written, written).decode(errors="surrogateescape")
    elif chance < 0.43:
        for _ in range(rng.choice((1, 45, 250))):
            holder[key] = [holder[key]]
    else:
        holder[key] = json.loads(json.dumps(other[other_key] if chance < 0.6 else rng.choice(VALUES)))


def _places(holder, depth=0):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list) and depth < 12:
            yield from _places(holder[key], depth + 1)
