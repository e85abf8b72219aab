"""A second reading, from the sentences' outlines. It takes stories of yes/no events that keep to the same words.

It knows few constructions, so it gives up on anything that it cannot account for.
"""

import re

import networkx as nx

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english.events import is_framing, is_reporting
from agentcf.compiler.english.frames import is_general, opens_in_the_past, restates
from agentcf.compiler.english.lexicon import stem
from agentcf.compiler.english.meanings import is_same_word
from agentcf.compiler.english.outline import Outline, outlines
from agentcf.compiler.english.passages import tells_of_the_past
from agentcf.compiler.english.phrases import phrase_of
from agentcf.compiler.stories.case import Case
from agentcf.compiler.stories.notation import Terms, names_of
from agentcf.compiler.stories.outlined_case import read_outlined_case
from agentcf.compiler.stories.outlined_statements import OutlineReader
from agentcf.compiler.stories.story import Story

_BETWEEN_CLAUSES = re.compile(r" ?[_,;:.?] ?")
_JOINS_A_CLAUSE = re.compile(r"(?:and|or|but|if|when|unless)\b")


def read_outlined(sentences: list[str], story: Story, case: Case) -> tuple[Terms, Outline]:
    """Fill in the story and the case. Gives the target, and the outline of the sentences about the case."""
    lines = outlines(sentences)
    end = max((at for at, each in enumerate(lines[:-1]) if each.chances or is_general(each)), default=None)
    if end is None:
        raise CannotCompile("The story does not keep to the same words.")
    reader = OutlineReader(story)
    about_case = _read_statements(lines, end, reader)
    for at, line in enumerate(lines):
        if "whether" not in line.frame:
            _check_nothing_is_lost(line, reader, is_about_the_case=line in about_case, is_late=at > end)
    if {name for rule in story.rules for name in names_of(rule.body)} - story.defined() or not story.rates:
        story.warn("Only the events that are named more than once were read. Check that none is missing.")
    is_connected = story.variables and nx.is_connected(story.graph().to_undirected())
    if not is_connected and not any(link.hidden for link in story.links):
        raise CannotCompile("The story is in pieces.")
    whole = sum(about_case[1:], about_case[0])
    case.sentences += [each.sentence for each in about_case]
    return read_outlined_case(whole, reader, case), whole


def _read_statements(lines: list[Outline], end: int, reader: OutlineReader) -> list[Outline]:
    """Read up to the `end` of the rules and rates, and any remarks on them. Gives the lines about the case."""
    about_case: list[Outline] = []
    pending: Outline | None = None
    for at, line in enumerate(lines):
        is_told = at <= end or pending or (not about_case and line is not lines[-1] and reader.is_remark(line))
        line, pending = pending + line if pending else line, None
        if not is_told or (opens_in_the_past(line) and not line.chances and "whether" not in line.frame):
            about_case.append(line)
        elif not reader.read(line):
            pending = line
    reader.finish()
    if pending or not about_case:
        raise CannotCompile("A sentence was left over.")
    return about_case


def _check_nothing_is_lost(line: Outline, reader: OutlineReader, is_about_the_case: bool, is_late: bool) -> None:
    """Outside its events, a sentence may hold no word of an event, and no clause of its own that could be one."""
    known = {each for stems in reader.names for each in stems}
    matters = line.events or is_about_the_case or (is_late and not restates(line))
    for part in _BETWEEN_CLAUSES.split(line.frame):
        words = _telling_words(part)
        if matters and not is_reporting(part) and any(is_same_word(stem(w), each) for w in words for each in known):
            raise CannotCompile("A sentence names an event in other words.")
        may_be_an_event = _JOINS_A_CLAUSE.match(part) if line.events else is_about_the_case
        if may_be_an_event and len(words) > 1 and phrase_of(part).has_verb:
            reader.story.warn(f'"{part}" in "{line.sentence}" was not used.')


def _telling_words(part: str) -> list[str]:
    """Those that are not framing. In a clause such as "the test failed", the subject counts in any case."""
    tokens = part.split()
    words = [word for word in tokens if word.isalpha() and not is_framing(word)]
    is_a_clause = len(tokens) < 5 and part.startswith("the ") and tells_of_the_past(part)
    return words + tokens[1:2] if is_a_clause else words
