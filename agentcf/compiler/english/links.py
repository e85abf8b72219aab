"""A passage that says only that one thing has a say in another."""

import re
from dataclasses import dataclass

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.english.tidying import without_opening

_ALL_THAT = re.compile(
    r"(?i)(?:all|the only things?|what) (?:that )?(?:\w+ly )?(?:matters?|counts?|affects?|influences?)(?: \w+ly)?"
    r"(?: for| to)? (?P<effects>.+) (?:is|are) (?P<causes>whether .+)"
    r"|the (?:only )?(?:direct )?(?:causes?|influences?|determinants?|parents?|drivers?) (?:of|on|for) (?P<effect>.+?)"
    r" (?:is|are) (?P<cause>whether .+|(?!.* (?:is|are) whether).+)"
)
_AT_RANDOM = cue(r"chance|luck|random\w*|coin|lottery")
_AFTER_THE_CAUSES = re.compile(r"(?i),? (?:with|and the two|and they|and there|but|not on) .*")
_AFTER_THE_EFFECTS = re.compile(
    r"(?i),? (?:on top of|and nobody|with|besides|in addition|as well(?! as)|and (?:the two|they|there))\b"
)
_FILLER = re.compile(r"(?i)\b(?:nothing|none) (?:but|except|other than)\b|\bor not\b|\bin turn\b")
_JOINT = re.compile(r",? (?:and|or|as well as) |, ")


@dataclass(frozen=True)
class SaidLink:
    causes: tuple[Phrase, ...]
    effects: tuple[Phrase, ...]
    is_hidden: bool
    """Whether the cause is unobserved. With no effects, they are the two things last spoken of."""


def read_link(text: str) -> SaidLink | None:
    text = without_opening(text).strip(" .,;:!")
    if found := _ALL_THAT.fullmatch(text):
        return _link(found["causes"] or found["cause"], found["effects"] or found["effect"])
    if found := cues.DEPENDS.search(text):
        return _link(text[found.end() :], text[: found.start()])
    if found := cues.INFLUENCES.search(text) or cues.CAUSES.search(text) or cues.PREVENTS.search(text):
        return _link(text[: found.start()], text[found.end() :])
    return None


def _link(causes: str, effects: str) -> SaidLink:
    causes = _AFTER_THE_CAUSES.sub("", causes)
    is_hidden = bool(cues.HIDDEN.search(causes))
    if _AT_RANDOM.search(causes) and not re.search(r"\bwhether\b", causes) and not is_hidden:
        causes = ""  # "It depends on a coin" names no cause.
    return SaidLink(_listed(causes), _listed(_AFTER_THE_EFFECTS.split(effects)[0]), is_hidden)


def _listed(text: str) -> tuple[Phrase, ...]:
    return tuple(phrase_of(part) for part in _JOINT.split(_FILLER.sub("", text)) if part.strip(" ,"))
