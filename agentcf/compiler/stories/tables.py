"""Rates whose words leave too much out. English gives the cells of a table in a fixed order, which says the rest."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, permutations, product, takewhile

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.lexicon import stem, verbs, words_of
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.english.rates import SaidRate, read_rate
from agentcf.compiler.stories.choices import is_a_choice
from agentcf.compiler.stories.linking import as_mention, link
from agentcf.compiler.stories.notation import OTHERWISE, Mention, Rate, joined, names_of
from agentcf.compiler.stories.statements import read_statement
from agentcf.compiler.stories.story import Statement, Story

_HEADING = re.compile(r"(?i)\b(?:rates?|chances?|probabilit\w+|risks?|odds)\b")
_BEFORE_A_CELL = re.compile(r"^[\w -]+, [\w -]+: ")
_DOES_SO = cues.cue(r"(?:do|does|did)(?: so)?$")
_CHANCE_OF = re.compile(rf"{_HEADING.pattern} (?:of|that)\b")


@dataclass(frozen=True)
class Table:
    """Two rates of one event, or four. The first of two conditions changes after the second row."""

    rows: tuple[Passage, ...]
    heading: Passage | None
    """As in "Failure rates:", which names the event for every row."""

    @property
    def width(self) -> int:
        return len(self.rows) // 2


def garbled_table(passages: list[Passage], place: int, story: Story, deterministic: bool) -> Table | None:
    """The table that starts at this place, if reading its rows by their words would not fill it."""
    table = _table_at(passages[place:], passages[place - 1] if place else None)
    if not table or (table.width == 1 and not _parents(table, _clues(table, story), story.copy())):
        return None
    trial = story.copy()
    try:
        for passage, following in pairwise([*table.rows, Passage("", "")]):
            read_statement(passage, trial, deterministic, following.text)
    except CannotCompile:
        return table
    return None if _is_whole(table, trial.statements[len(story.statements) :]) else table


def _table_at(passages: list[Passage], before: Passage | None) -> Table | None:
    """The rates at the start of the passages, if they name their event only once."""
    first, *rest = passages
    if not _is_a_row(first) or (before and _is_a_row(before) and _leaves_out_its_event(first, before)):
        return None
    is_a_heading = before and before.text.endswith(":") and before.has(_HEADING) and not before.numbers
    heading = before if is_a_heading and _is_a_label(first) and phrase_of(_title(before)).words else None

    def goes_on(passage: Passage) -> bool:
        return _is_a_row(passage) and (_is_a_label(passage) if heading else _leaves_out_its_event(passage, first))

    rows = (first, *takewhile(goes_on, rest))
    is_conditional = len(rows) == 4 or any(_said(each).conditions for each in rows[1:])
    return Table(rows, heading) if len(rows) in (2, 4) and is_conditional and (heading or _event(first).words) else None


def _is_whole(table: Table, read: list[Statement]) -> bool:
    """Whether its words alone gave one rate for each cell, or showed that it is no table."""
    rates = [each for each in read if isinstance(each, Rate)]
    if not table.heading and not any(each.given for each in rates) and not _said(table.rows[0]).conditions:
        return True
    if len(rates) != len(table.rows) or len({each.event.name for each in rates}) > 1:
        return False
    stated = [each.given for each in rates if each.given != OTHERWISE]
    if any("or" in each for each in stated):
        return True
    parents = {name for each in stated for name in names_of(each)}
    has_every_parent = all(names_of(each) == parents and len({*each}) == len(each) for each in stated)
    are_distinct = len({frozenset(each) for each in stated}) == len(stated)
    is_wide_enough = len(parents) >= table.width and rates[0].event.name not in parents
    return has_every_parent and are_distinct and is_wide_enough and not table.heading


def add_by_place(table: Table, story: Story) -> None:
    """Give each rate the cell that its place stands for, in the layout that agrees most with the rows' words."""
    clues = _clues(table, story)
    parents = _parents(table, clues, story)
    if len(parents) < table.width:
        raise CannotCompile(f'"{table.rows[0].sentence}" does not say what its rates depend on.')
    unnamed = [name for name in parents if all(each.name != name for _, each in clues)] or parents[-1:]
    clues += [(row, Mention(unnamed[-1], sign)) for row, each in enumerate(table.rows) for sign in _bare_signs(each)]
    layouts = [
        list(
            product(*((Mention(name, sign), Mention(name, not sign)) for name, sign in zip(order, signs, strict=True)))
        )
        for order in permutations(parents)
        for signs in product((False, True), repeat=table.width)
    ]
    cells = max(layouts, key=lambda layout: sum(each in layout[row] for row, each in clues))
    event = link(_without_conditions(table, parents, story), story, apart=parents)
    for cell, passage in zip(cells, table.rows, strict=True):
        chance = passage.chance.literal if passage.chance else ""
        story.statements.append(Rate(event, joined([(each,) for each in cell], "and"), chance, passage.sentence))
    story.warn(f"Check the rates of `{event.name}`: their conditions were told from their order.")


def _is_a_row(passage: Passage) -> bool:
    is_a_way = cues.INDEPENDENT.search(passage.sentence) or passage.has(cues.CAUSES)
    return bool(passage.chance) and not (passage.role or is_a_way or is_a_choice(passage))


def _is_a_label(passage: Passage) -> bool:
    """Whether all that stands before its number only names a case, as in "old, oiled: 20%"."""
    return not _event(passage).has_verb or bool(_BEFORE_A_CELL.search(passage.text))


def _said(passage: Passage) -> SaidRate:
    return read_rate(passage, passage.chance) if passage.chance else SaidRate("", ())


def _event(passage: Passage) -> Phrase:
    return phrase_of(_DOES_SO.sub("", _said(passage).event))


def _title(heading: Passage | None) -> str:
    return _HEADING.sub("", heading.text) if heading else ""


def _leaves_out_its_event(passage: Passage, first: Passage) -> bool:
    event = _event(passage)
    opens_with_a_verb = any(stem(each) in verbs() for each in words_of(event.text)[:1]) and " " in event.text
    is_parallel = passage.continues or not _event(first).has_verb or bool(_said(passage).conditions)
    is_named = event.words and passage.has(_CHANCE_OF)
    return is_parallel and not (event.has_verb or opens_with_a_verb or is_named)


def _parts(passage: Passage, table: Table) -> list[Phrase]:
    """The phrases of a row that may name a condition."""
    event, said = _event(passage), _said(passage)
    is_only_a_label = table.heading or passage is not table.rows[0]
    own = [phrase_of(each) for each in said.event.split(",")] if is_only_a_label else [event.only(event.subject)]
    return [each for each in (*own, *(phrase_of(each.text) for each in said.conditions)) if not each.is_empty]


def _clues(table: Table, story: Story) -> list[tuple[int, Mention]]:
    """Each known variable that a row names, after the row's number."""
    return [
        (row, as_mention(each))
        for row, passage in enumerate(table.rows)
        for phrase in _parts(passage, table)
        for each in story.named_in(phrase)
        if each.match.has_key or each.is_sure
    ]


def _bare_signs(passage: Passage) -> list[bool]:
    """Whether each "with it" or "if not" denies the condition that it leaves unnamed."""
    phrases = [phrase_of(each.text) for each in _said(passage).conditions if each.is_stated]
    return [each.negated for each in phrases if each.is_empty]


def _parents(table: Table, clues: list[tuple[int, Mention]], story: Story) -> list[str]:
    """Those that the rows name most, or else a new thing in the first row, or the events that were last given rates."""
    parents = [name for name, _ in Counter(each.name for _, each in clues).most_common(table.width)]
    latest = [each.event.name for each in reversed(story.rates) if each.event.name not in parents]
    if len(parents) < table.width and not (latest and (table.width > 1 or _bare_signs(table.rows[0]))):
        in_second = {each for phrase in _parts(table.rows[1], table) for each in phrase.stems}
        stated = [phrase_of(each.text) for each in _said(table.rows[0]).conditions]
        own = [each.ignoring(in_second) for each in stated if not each.is_empty and not story.named_in(each)]
        parents += [story.introduce(each).name for each in own[-1:]]
    parents = list(dict.fromkeys(parents + latest))[: table.width]
    return sorted(parents, key=list(story.variables).index)


def _without_conditions(table: Table, parents: list[str], story: Story) -> Phrase:
    """The event: "fly" for "old birds fly"."""
    event = phrase_of(_title(table.heading)) if table.heading else _event(table.rows[0])
    named = [each for each in story.candidates(event) if each.variable.name in parents]
    rest = event.less([word for each in named for word in each.match.shared])
    return rest if rest.words else event
