"""Tie up loose ends. In a whole story each thing that is described plays a part, so a stray name is a second name."""

from dataclasses import replace

import networkx as nx

from agentcf.compiler.english.matches import compare
from agentcf.compiler.english.phrases import has_label
from agentcf.compiler.stories.judgement import is_denial, nearest
from agentcf.compiler.stories.notation import Link, Mention, Rate, gives_amount, mentions, names_of
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.variables import Candidate, candidates
from agentcf.llm.exchange import Dialogue


def tie_by_words(story: Story) -> Dialogue[None]:
    """Join each input that nothing describes to the variable that its words come nearest."""
    while found := _best_tie(story):
        name, candidate = found
        match = candidate.match
        negated = match.denied
        if negated is None:
            negated = yield from is_denial(match.phrase, match.earlier)
        _merge(story, name, Mention(candidate.variable.name, negated), warn=match.denied is None)


def tie_by_elimination(story: Story) -> Dialogue[None]:
    """A thing with a stated chance that affects nothing must be one of the inputs that have none."""
    for name in story.priors():
        graph = story.graph()
        in_use = {each for link in story.links for each in (link.cause, link.effect)}
        in_use |= story.in_joints() | story.chosen()
        inputs = [story.variables[each] for each in _inputs(story) if graph.out_degree(each) and each not in in_use]
        inputs = [each for each in inputs if not each.numeric]
        if inputs and not graph.degree(name) and name not in in_use | story.given:
            phrase = story.variables[name].phrases[0]
            other = yield from nearest(phrase, inputs)
            negated = yield from is_denial(other.phrases[0], phrase)
            _merge(story, other.name, Mention(name, negated), warn=True)


def tie_amounts(story: Story) -> None:
    """An amount that is compared with a limit, and never worked out, is the one that is worked out and never used."""
    graph = story.graph()
    compared = {each.name for rule in story.rules if not gives_amount(rule.body) for each in mentions(rule.body)}
    limited = [each for each in _inputs(story) if each in compared & story.amounts() - story.given]
    unused = [each for each in story.defined() & story.amounts() if not graph.out_degree(each)]
    if len(limited) == len(unused) == 1:
        story.merge(limited[0], Mention(unused[0]))


def pair_up_rates(story: Story) -> None:
    """Two lone rates that say the same of two kinds, as of "an oiled chain" and "a dry chain", are one table."""
    lone = [rate for rate in story.rates if not story.graph().degree(rate.event.name)]
    if len(lone) != 2 or any(rate.event.name in story.given for rate in lone) or len(story.variables) > 2:
        return
    one, other = (story.variables[rate.event.name].phrases[0] for rate in lone)
    match = compare(other, one)
    shared = [pair for pair in match.pairs if pair[0].stem == pair[1].stem] if match else []
    kinds = [each.less([pair[side] for pair in shared]) for side, each in ((1, one), (0, other))]
    event = one.only(word for word in one.words if word.is_said or word not in kinds[0].words)
    kinds = [each.only(word for word in each.words if not word.is_said) for each in kinds]
    is_same_said = all(word in dict(shared) for word in other.words if word.is_said)
    if is_same_said and event.words and all(each.words and not has_label(each.words) for each in kinds):
        story.variables.clear()
        kind, effect = story.introduce(kinds[0]), story.introduce(event)
        story.also_said(~kind, kinds[1])
        story.assumptions.append(f'"{kinds[1].text}" means `{~kind}`.')
        story.statements = [
            replace(rate, event=Mention(effect.name, rate.event.negated), given=(given,))
            for rate, given in zip(lone, (kind, ~kind), strict=True)
        ]


def _merge(story: Story, name: str, into: Mention, warn: bool) -> None:
    order = list(story.variables)
    if order.index(name) < order.index(into.name):
        name, into = into.name, Mention(name, into.negated)
    if warn:
        story.warn(f'Check that "{story.variables[name].phrases[0].text}" means `{into}`.')
    story.merge(name, into)


def _inputs(story: Story) -> list[str]:
    defined = story.defined()
    return [name for name in story.variables if name not in defined]


def _best_tie(story: Story) -> tuple[str, Candidate] | None:
    graph = story.graph()
    defined, has_chances = story.defined(), bool(story.priors())
    ties = []
    for name in _inputs(story):
        variable = story.variables[name]
        apart = {name, *nx.descendants(graph, name), *_told_apart(name, story)}
        others = [each for each in story.variables.values() if each.name != name]
        for each in (found for phrase in variable.phrases for found in candidates(phrase, others, story.populations)):
            other, match = each.variable, each.match
            if other.name in apart or other.numeric != variable.numeric or {name, other.name} <= story.given:
                continue
            is_unused = other.name in defined and not graph.out_degree(other.name)
            is_label_only = has_label(match.rest) and has_label(match.missed)
            is_alike = each.is_sure and match.is_literal and not has_label(match.rest + match.missed)
            is_near = (
                match.is_literal and each.evidence >= 1 and has_chances and other.name in defined and match.has_key
            )
            if not is_label_only and (is_alike or is_near or (is_unused and each.evidence >= 0.5)):
                ties.append((each.rank + is_unused, name, each))
    return max(ties, key=lambda each: each[0])[1:] if ties else None


def _told_apart(name: str, story: Story) -> set[str]:
    """The variables that one statement names beside this one."""
    groups = [names_of(joint.event + joint.given) for joint in story.joints]
    for statement in story.statements:
        if not isinstance(statement, Link):
            terms = statement.given if isinstance(statement, Rate) else statement.body
            groups.append(names_of(terms))
    return {other for group in groups if name in group for other in group}
