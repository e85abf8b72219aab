"""Add the arrows that a story states. They are read last, when the things that they join have names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import networkx as nx

from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.links import SaidLink, read_link
from agentcf.compiler.english.matches import compare
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.stories.judgement import nearest
from agentcf.compiler.stories.linking import as_mention
from agentcf.compiler.stories.notation import Link, Mention, mentions
from agentcf.compiler.stories.story import Story
from agentcf.llm.exchange import Dialogue

_FIRST = cue(r"^the (?:first|former)$")
_SECOND = cue(r"^the (?:second|latter)$")
_BOTH = cue(r"^(?:them )?both(?: of \w+| things| events)?$|^(?:them|the two|each(?: of them)?)(?: \w+)?$")
_IS_HIDDEN = re.compile(r"(?i)(.+?) (?:is|are|remains?|was) (?:unobserved|unmeasured|hidden|latent|not \w+ed)\W*")

Pair = tuple[Phrase, Phrase]


@dataclass
class _Drawing:
    """The arrows between phrases, before those are matched to variables."""

    arrows: list[tuple[Phrase, Phrase, str]] = field(default_factory=list)
    confounded: list[tuple[tuple[Phrase, ...], str]] = field(default_factory=list)
    unobserved: list[Phrase] = field(default_factory=list)
    last: tuple[Phrase, ...] = ()
    """What "the two" would stand for."""

    def read(self, passage: Passage, story: Story) -> None:
        said = read_link(passage.text)
        if not said and (found := _IS_HIDDEN.fullmatch(passage.text)):
            self.unobserved.append(phrase_of(found[1]))
            return
        if said and said.is_hidden and _is_named_again(said, story):
            said = replace(said, is_hidden=False)
            self.unobserved += said.causes
        if said and (said.is_hidden or _is_behind_both(said, passage)):
            self._read_hidden(said, passage, story)
            return
        if said:
            self._read_arrows(said, passage)
        is_named = said and {*said.causes} & {*self.unobserved}
        if passage.has(cues.HIDDEN) and not passage.has(cues.DENIES_A_LINK) and not is_named:
            self.confounded.append((self.last if len(self.last) > 1 else (), passage.sentence))

    def _read_arrows(self, said: SaidLink, passage: Passage) -> None:
        causes, effects = _resolved(said, self.last)
        if effects or not self.last:
            self.arrows += [(cause, effect, passage.sentence) for cause in causes for effect in effects]
            self.last = (*causes[-1:], *effects[-1:])

    def _read_hidden(self, said: SaidLink, passage: Passage, story: Story) -> None:
        _, effects = _resolved(said, self.last)
        if not self.arrows and len(story.variables) == 2:
            effects = ()  # However they are worded, they can only be the story's two.
        if len(effects) > 1:
            self.last = effects
        if len(effects) != 1:
            self.confounded.append((effects, passage.sentence))


def add_links(passages: Sequence[Passage], story: Story) -> Dialogue[None]:
    drawing = _Drawing()
    for passage in passages:
        drawing.read(passage, story)
    pairs = [(cause, effect) for cause, effect, _ in drawing.arrows]
    groups = [*pairs, *(group for group, _ in drawing.confounded)]
    names = yield from _names([each for group in groups for each in group], pairs, story)
    for cause, effect, sentence in drawing.arrows:
        if names[cause] != names[effect]:
            story.statements.append(Link(names[cause], names[effect], False, sentence))
    for group, sentence in drawing.confounded:
        shared = list(dict.fromkeys(names[each] for each in group)) or list(next(iter(story.edges()), ()))
        story.statements += [Link(one, other, True, sentence) for one, other in combinations(shared, 2)]
    for phrase in drawing.unobserved:
        story.unobserved |= {each.variable.name for each in story.candidates(phrase)[:1] if each.is_sure}


def _is_named_again(said: SaidLink, story: Story) -> bool:
    """Whether a hidden cause has a name that the text goes on to use."""
    return any(story.text.lower().count(each.text.lower()) > 1 for each in said.causes[:1])


def _is_behind_both(said: SaidLink, passage: Passage) -> bool:
    """As in "there is a hidden factor, which affects both"."""
    return len(said.effects) == 1 and bool(_BOTH.search(said.effects[0].text) and cues.HIDDEN.search(passage.sentence))


def _resolved(said: SaidLink, last: tuple[Phrase, ...]) -> tuple[tuple[Phrase, ...], tuple[Phrase, ...]]:
    """With "it", "the first" and "both" replaced by what they stand for."""

    def meant(phrase: Phrase) -> tuple[Phrase, ...]:
        if _BOTH.search(phrase.text):
            return last
        if _FIRST.search(phrase.text):
            return last[:1]
        return last[-1:] if _SECOND.search(phrase.text) or not phrase.words else (phrase,)

    causes, effects = (tuple(each for phrase in side for each in meant(phrase)) for side in (said.causes, said.effects))
    return causes, effects


def _names(nodes: list[Phrase], arrows: list[Pair], story: Story) -> Dialogue[dict[Phrase, str]]:
    """A variable for each node. No two nodes share one, unless their words are the same."""
    first: dict[Phrase, Phrase] = {}
    for node in nodes:
        first[node] = next((each for each in first.values() if _are_alike(node, each)), node)
    distinct = list(dict.fromkeys(first.values()))
    graph = nx.DiGraph((first[cause], first[effect]) for cause, effect in arrows)
    graph.add_nodes_from(distinct)
    names = _by_words(distinct, graph, story)
    is_meant_as_whole = len(names) >= len(story.variables) / 2 - 1 and len(distinct) >= len(story.variables)
    if is_meant_as_whole:
        yield from _by_place(distinct, graph, names, story)
    for node in distinct:
        names[node] = names.get(node) or story.introduce(node).name
    return {node: names[first[node]] for node in nodes}


def _by_words(nodes: list[Phrase], graph: nx.DiGraph, story: Story) -> dict[Phrase, str]:
    """The best matches first. The two ends of an arrow are never one variable."""
    options = [(each, node) for node in nodes for each in story.candidates(node)]
    names: dict[Phrase, str] = {}
    for candidate, node in sorted(options, key=lambda option: -option[0].rank):
        name = candidate.variable.name
        is_next_to_it = any(names.get(other) == name for other in nx.all_neighbors(graph, node))
        is_free = name not in names.values() or (candidate.is_sure and not is_next_to_it)
        if node not in names and is_free and (candidate.is_sure or candidate.evidence >= 0.5):
            names[node] = name
            story.also_said(as_mention(candidate), node)
    return names


def _by_place(nodes: list[Phrase], graph: nx.DiGraph, names: dict[Phrase, str], story: Story) -> Dialogue[None]:
    """Give each variable that is left the node whose arrows fit it. Among several, the model chooses."""
    for name in [each for each in story.variables if each not in {*names.values(), *story.given}]:
        free = [node for node in nodes if node not in names]
        if fitting := [node for node in free if _fits(node, name, names, graph, story)] or free:
            spare = Story()
            by_name = {spare.introduce(node).name: node for node in fitting}
            chosen = yield from nearest(story.variables[name].phrases[0], list(spare.variables.values()))
            node = by_name[chosen.name]
            names[node] = name
            story.also_said(Mention(name), node)
            story.warn(f'Check that "{node.text}" means `{name}`.')


def _are_alike(one: Phrase, other: Phrase) -> bool:
    match = compare(one, other)
    return bool(match and not (match.rest or match.missed) and match.is_literal)


def _fits(node: Phrase, name: str, names: dict[Phrase, str], graph: nx.DiGraph, story: Story) -> bool:
    """Whether the arrows lead to the node from what the variable depends on, and on to what depends on it."""
    nodes = {each: other for other, each in names.items()} | {name: node}
    pairs = [(cause.name, rate.event.name) for rate in story.rates for cause in mentions(rate.given)]
    pairs += [(cause.name, rule.effect.name) for rule in story.rules for cause in mentions(rule.body)]
    return all(
        nx.has_path(graph, nodes[cause], nodes[effect])
        for cause, effect in pairs
        if name in (cause, effect) and cause in nodes and effect in nodes
    )
