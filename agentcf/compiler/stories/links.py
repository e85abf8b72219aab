"""Add the arrows that a story states. They are read last, when the things that they join have names."""

import re
from collections.abc import Sequence
from dataclasses import replace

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


def add_links(passages: Sequence[Passage], story: Story) -> Dialogue[None]:
    arrows: list[tuple[Phrase, Phrase, str]] = []
    confounded: list[tuple[tuple[Phrase, ...], str]] = []
    unobserved: list[Phrase] = []
    last: tuple[Phrase, ...] = ()
    for passage in passages:
        said = read_link(passage.text)
        if (found := _IS_HIDDEN.fullmatch(passage.text)) and not said:
            unobserved.append(phrase_of(found[1]))
            continue
        if said and said.is_hidden and any(story.text.lower().count(each.text.lower()) > 1 for each in said.causes[:1]):
            said = replace(said, is_hidden=False)  # It has a name that the text goes on to use.
            unobserved += said.causes
        if (
            said
            and len(said.effects) == 1
            and _BOTH.search(said.effects[0].text)
            and cues.HIDDEN.search(passage.sentence)
        ):
            said = replace(said, is_hidden=True)
        causes, effects = _resolved(said, last) if said else ((), ())
        if said and said.is_hidden and not arrows and len(story.variables) == 2:
            effects = ()  # However they are worded, they can only be the story's two.
        if said and not said.is_hidden and (effects or not last):
            arrows += [(cause, effect, passage.sentence) for cause in causes for effect in effects]
            last = (*causes[-1:], *effects[-1:])
        elif len(effects) > 1:
            last = effects
        is_named = said and {*said.causes} & {*unobserved}
        is_confounded = (
            not is_named and cues.HIDDEN.search(passage.text) and not cues.DENIES_A_LINK.search(passage.text)
        )
        if (said and said.is_hidden and len(effects) != 1) or (is_confounded and not (said and said.is_hidden)):
            confounded.append((effects if said and said.is_hidden else last if len(last) > 1 else (), passage.sentence))

    nodes = [phrase for arrow in arrows for phrase in arrow[:2]] + [each for group, _ in confounded for each in group]
    names = yield from _names(nodes, [arrow[:2] for arrow in arrows], story)
    story.statements += [
        Link(names[cause], names[effect], False, sentence)
        for cause, effect, sentence in arrows
        if names[cause] != names[effect]
    ]
    for group, sentence in confounded:
        shared = list(dict.fromkeys(names[each] for each in group)) or list(next(iter(story.edges()), ()))
        story.statements += [
            Link(one, other, True, sentence) for at, one in enumerate(shared) for other in shared[at + 1 :]
        ]
    story.unobserved |= {
        each.variable.name for phrase in unobserved for each in story.candidates(phrase)[:1] if each.is_sure
    }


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
    options = [(each, node) for node in distinct for each in story.candidates(node)]
    names: dict[Phrase, str] = {}
    for candidate, node in sorted(options, key=lambda option: -option[0].rank):
        name = candidate.variable.name
        is_apart = any(
            names.get(other) == name
            for pair in arrows
            if node in map(first.get, pair)
            for other in map(first.__getitem__, pair)
        )
        is_free = name not in names.values() or (candidate.is_sure and not is_apart)
        if node not in names and is_free and (candidate.is_sure or candidate.evidence >= 0.5):
            names[node] = name
            story.also_said(as_mention(candidate), node)

    graph = nx.DiGraph((first[cause], first[effect]) for cause, effect in arrows)
    graph.add_nodes_from(distinct)
    is_meant_as_whole = len(names) >= len(story.variables) / 2 - 1 and len(distinct) >= len(story.variables)
    for name in [each for each in story.variables if each not in {*names.values(), *story.given}] * is_meant_as_whole:
        free = [node for node in distinct if node not in names]
        if fitting := [node for node in free if _fits(node, name, names, graph, story)] or free:
            spare = Story()
            by_name = {spare.introduce(node).name: node for node in fitting}
            chosen = yield from nearest(story.variables[name].phrases[0], list(spare.variables.values()))
            names[by_name[chosen.name]] = name
            story.also_said(Mention(name), by_name[chosen.name])
            story.warn(f'Check that "{by_name[chosen.name].text}" means `{name}`.')
    for node in distinct:
        names[node] = names.get(node) or story.introduce(node).name
    return {node: names[first[node]] for node in nodes}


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
