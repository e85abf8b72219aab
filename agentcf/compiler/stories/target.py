"""Read what a question is about."""

import re
from dataclasses import replace

import networkx as nx

from agentcf.compiler.draft import CannotCompile
from agentcf.compiler.english import cues
from agentcf.compiler.english.cues import cue
from agentcf.compiler.english.logic import Count, Threshold, Wording, read_logic
from agentcf.compiler.english.meanings import differ_in_welcome, is_state
from agentcf.compiler.english.passages import Passage
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.stories.amounts import values_in
from agentcf.compiler.stories.case import Case, goes_against, signed, text_values
from agentcf.compiler.stories.judgement import nearest
from agentcf.compiler.stories.linking import bounded, counted, referred_to
from agentcf.compiler.stories.notation import Mention, Terms, head, joined, names_of
from agentcf.compiler.stories.story import Story
from agentcf.compiler.stories.variables import Candidate
from agentcf.llm.exchange import Dialogue

_FRAME = cue(
    r"(?:what|which) (?:\w+ )?(?:is|are|would be|was) the (?:\w+ )?(?:chances?|probability|odds|likelihood)"
    r"(?: that| of)?"
    r"|how (?:likely|probable) (?:is|was|would) it(?: be)?(?: that)?|is it (?:true|the case|right) that|do you think"
    r"|can you (?:say|tell me) whether|(?:give|tell) me|find|compute|calculate|estimate|share|fraction|proportion"
    r"|percentage|rate|expect\w*|mean that"
)
_WANTS_AN_AMOUNT = re.compile(r"(?i)\b(?:how (?!likely|probable|often)|what (?!.*\b(?:probab|chance|odds|likel)))")
_THAN = re.compile(r"\bthan\b")
_JOINS = re.compile(r"\b(?:and|or|but|nor)\b")
_MORE_OR_LESS = cue(r"more|less|higher|lower")
_ENDS_IN_A_SETTING = re.compile(r"(?i)\b(?:for|under|in an?|after) (?:\w+ ){0,2}\w+\W*$")
_ATTRIBUTES = re.compile(r"(?i)necessary|sufficient|enough|needed|responsible|blame")
_PASSIVE = cue(r"because|due to|(?:caused|affected|influenced) by|depends? on|result of")


def read_target(passage: Passage, plain: str, story: Story, case: Case, pair: bool | None) -> Dialogue[Terms]:
    """An event or an amount, after a premise and `->` if it names two things.

    `plain` is the text less the words that ask. `pair` says whether two things are expected, if that is known.
    """
    plain = _FRAME.sub("", plain)
    wording = read_logic(plain)
    supposed = {name for terms in case.supposed for name in names_of(terms)}
    events, clauses = yield from _events(wording, passage, story, case, supposed)
    lacks_premise = passage.has(cues.SUBJUNCTIVE) and not case.supposed and not case.follows_a_supposition
    if lacks_premise and (changed := _suppose_its_numbers(passage, story, case)):
        events, lacks_premise = [each for each in events if head(each).name not in changed], False
    graph = story.graph()
    if len(events) == 1:
        name, compares = head(events[0]).name, pair is None and _compares(passage)
        if (pair or lacks_premise) and graph.out_degree(name):
            events.append((yield from _outcome(passage, plain, story, case, {name})))
        elif lacks_premise or (compares and not case.supposed and not case.seen):
            events[:0] = yield from _hinted_cause(plain, name, story, case, compares)
    if not events:
        return (yield from _outcome(passage, plain, story, case, supposed))
    if len(events) == 1 or (clauses > 1 and _JOINS.search(plain) and not pair):
        return joined(events, "or" if "or" in wording else "and")
    if pair is False or (case.supposed and pair is None):
        return max(events, key=lambda each: len(nx.ancestors(graph, head(each).name)))
    by_graph = lacks_premise or (" with " in plain and bool(pair))
    return _premise_and_target(events[0], events[-1], passage, graph, by_graph)


def _events(
    wording: Wording, passage: Passage, story: Story, case: Case, supposed: set[str]
) -> Dialogue[tuple[list[Terms], int]]:
    """All that the question names, and in how many of its clauses it names a variable."""
    events: list[Terms] = []
    named: list[list[Candidate]] = []
    for leaf in wording:
        if isinstance(leaf, Threshold) and story.amounts() and not passage.has(_WANTS_AN_AMOUNT):
            events.append(bounded(leaf, story))
        elif isinstance(leaf, Count) and (members := referred_to(leaf, story)):
            events.append(counted(leaf, members))
        elif not isinstance(leaf, str):
            named.append(_named(leaf if isinstance(leaf, Phrase) else leaf.phrase, story, supposed))
    events += [(each[0], "==", each[2]) for each in text_values(passage, story)]
    found = {each.variable.name: each for group in named for each in group if not each.variable.values}
    for name, candidate in found.items():
        is_as_before = passage.has(cues.AS_BEFORE) and not candidate.match.phrase.negated
        fact = case.value_of(name) if is_as_before else None
        events.append(
            (Mention(name) if candidate.variable.numeric else (yield from signed(candidate, fact and ~fact)),)
        )
    return events, sum(map(bool, named))


def _suppose_its_numbers(passage: Passage, story: Story, case: Case) -> set[str]:
    """In "what would 5 miles have cost?", the miles are supposed. Gives the names of such amounts."""
    values = values_in(replace(passage, role="suppose"), story, case.seen_names()) if passage.numbers else []
    case.supposed += values
    return {head(each).name for each in values}


def _compares(passage: Passage) -> bool:
    return passage.has(_THAN) and not passage.numbers and "than not" not in passage.text


def _hinted_cause(plain: str, effect: str, story: Story, case: Case, is_needed: bool) -> Dialogue[list[Terms]]:
    """What the question changes, where it only hints at it, as in "would it have held at the low setting?"."""
    graph, phrase = story.graph(), phrase_of(plain)
    used = [word for each in story.candidates(phrase) if each.variable.name == effect for word in each.match.shared]
    others = [word for word in phrase.words if word not in used]
    rest = phrase.only([word for word in others if not is_state(word.stem)] or others)
    found = [each for each in story.candidates(rest) if each.variable.name in nx.ancestors(graph, effect)]
    if found and not found[0].variable.numeric:
        return [((yield from signed(found[0], case.value_of(found[0].variable.name))),)]
    causes = [*graph.predecessors(effect)]
    acted_on = [name for name in causes if graph.in_degree(name)] or causes
    if len(acted_on) == 1 and (is_needed or case.value_of(effect)):
        fact = case.value_of(acted_on[0])
        return [(Mention(acted_on[0], bool(fact and not fact.negated), plain.strip(" ?")),)]
    if case.value_of(effect):
        raise CannotCompile("The question does not say what would have been different. Use the same words as before.")
    return []


def _named(phrase: Phrase, story: Story, supposed: set[str]) -> list[Candidate]:
    """What is supposed is not also asked about, unless the words leave no doubt."""
    if not phrase.words:
        return []
    found = story.named_in(phrase)
    reached = {each for name in supposed for each in nx.descendants(story.graph(), name)}
    if reached and any(each.variable.numeric and each.variable.name not in reached for each in found[:1]):
        nearer = [each for each in story.candidates(phrase) if each.variable.name in reached]
        if nearer or not found[0].match.is_literal:
            return nearer[:1]
    if any(each.variable.name in supposed and not each.match.is_exact for each in found[:1]):
        others = [each for each in story.candidates(phrase) if each.variable.name not in supposed]
        return others[:1]
    return [each for each in found if not phrase.is_empty or each.match.is_exact]


def _outcome(passage: Passage, plain: str, story: Story, case: Case, changed: set[str]) -> Dialogue[Terms]:
    """A question that names nothing, such as "would it have worked?", is about where the change ends up."""
    ends, phrase = _ends(passage, story, case, changed), phrase_of(plain)
    of_the_change = [each for each in story.named_in(phrase) if each.variable.name in changed]
    phrase = phrase.less([word for each in of_the_change for word in each.match.shared])
    if not ends or (len(ends) > 1 and phrase.is_empty):
        raise CannotCompile(f'"{passage.text}" does not say which outcome it is about. Name it.')
    variable = yield from nearest(phrase, [story.variables[name] for name in ends])
    if variable.numeric:
        return (Mention(variable.name, guessed_from=passage.text if len(ends) > 1 else None),)
    fact, earlier = case.value_of(variable.name), variable.phrases[0]
    if fact and cues.AS_WELL.search(passage.sentence):
        negated = fact.negated != phrase.negated
    elif fact and case.supposed and not phrase.is_empty and differ_in_welcome(phrase.stems, earlier.stems) is None:
        negated = not fact.negated  # With no "still", one asks about what did not happen.
    elif phrase.is_empty:
        negated = phrase.negated != any(rule.effect == Mention(variable.name, True) for rule in story.rules[-1:])
    else:
        negated = yield from goes_against(phrase, earlier)
    return (Mention(variable.name, negated, passage.text),)


def _ends(passage: Passage, story: Story, case: Case, changed: set[str]) -> list[str]:
    """The last variables that the change reaches, or with no change, those that were not seen."""
    graph = story.graph()
    reached = {each for name in changed for each in nx.descendants(graph, name)} or story.variables.keys() - changed
    in_order = [name for name in story.variables if name in reached]
    fitting = [name for name in in_order if (name in story.amounts()) == passage.has(_WANTS_AN_AMOUNT)] or in_order
    if not changed and not passage.has(cues.SUBJUNCTIVE):
        return [name for name in fitting if name not in case.seen_names()]
    return [name for name in fitting if not {*graph.successors(name)} & {*fitting}]


def _premise_and_target(one: Terms, other: Terms, passage: Passage, graph: nx.DiGraph, by_graph: bool) -> Terms:
    """English names the premise first, unless a passive or a preposition brings it in."""
    is_about_an_effect = by_graph or passage.has(_MORE_OR_LESS)
    runs_backwards = is_about_an_effect and nx.has_path(graph, head(other).name, head(one).name)
    ends_in_a_premise = passage.has(_ENDS_IN_A_SETTING) and not passage.has(_ATTRIBUTES)
    if runs_backwards or ends_in_a_premise or passage.has(_PASSIVE):
        one, other = other, one
    return (*one, "->", *other)
