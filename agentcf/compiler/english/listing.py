"""Things that a text lists by name: the kinds of a choice, or the members of a group."""

import re

_NAME = r"(?:an? |the )?[\w-]+"
_SEVERAL = r"(?:three|four|five)"
_ANNOUNCED = (
    rf".*\b(?:one of {_SEVERAL} \w+|{_SEVERAL} (?:\w+ )?(?:kind|type|size|level|tier|plan|rate|mode|grade)s)[:,]"
)
_OFFERED = r"(?:\w+ ){1,4}(?:is|are|can be)(?: either| one of)?(?=.* or )"
_KINDS = re.compile(rf"(?i)(?:{_ANNOUNCED}|{_OFFERED}) ((?:{_NAME}, )+{_NAME},? (?:or|and) {_NAME})\W*")
_PROPER_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+\b")
_DAYS = re.compile(r"\w+day")


def kinds_in(sentence: str) -> list[str]:
    """Those of "a ticket is low, normal or urgent", of which exactly one holds."""
    found = _KINDS.fullmatch(sentence)
    return re.split(r",? (?:or|and) |, ", found[1]) if found else []


def proper_names(text: str) -> list[str]:
    return [each for each in dict.fromkeys(_PROPER_NAME.findall(text)) if not _DAYS.fullmatch(each)]
