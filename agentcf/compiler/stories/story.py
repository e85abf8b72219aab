"""What has been read so far."""

from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain, count

import networkx as nx

from agentcf.compiler.english.meanings import is_state
from agentcf.compiler.english.phrases import Phrase, phrase_of
from agentcf.compiler.stories.notation import KEYWORDS, Joint, Link, Mention, Rate, Rule, Terms, mentions, names_of
from agentcf.compiler.stories.variables import Candidate, Variable, candidates, named_in

Statement = Rate | Rule | Link
LONGEST_NAME = 4
_RESERVED = KEYWORDS | {"assume", "latent", "real", "in", "true", "false"}


@dataclass
class Story:
    variables: dict[str, Variable] = field(default_factory=dict)
    text: str = ""
    populations: set[str] = field(default_factory=set)
    """The stems of what is counted, as "patients" is in "30% of patients"."""
    statements: list[Statement] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    choices: dict[str, list[str]] = field(default_factory=dict)
    """For a choice among several, the variables of which exactly one holds."""
    topic: Phrase | None = None
    """What the last passage spoke of if it was no rule or rate, which "that happens if ..." is about."""
    keeps_its_words: bool = False
    """Whether each event is always said in the same words, so that no sign can have been misread."""
    unobserved: set[str] = field(default_factory=set)
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.given = frozenset(self.variables)
        """The variables that came with a model, and so cannot be merged away."""

    @property
    def rates(self) -> list[Rate]:
        return [each for each in self.statements if isinstance(each, Rate)]

    @property
    def rules(self) -> list[Rule]:
        return [each for each in self.statements if isinstance(each, Rule)]

    @property
    def links(self) -> list[Link]:
        return [each for each in self.statements if isinstance(each, Link)]

    @property
    def last_effect(self) -> Mention | None:
        last = self.statements[-1] if self.statements else None
        return last.event if isinstance(last, Rate) else last.effect if isinstance(last, Rule) else None

    def defined(self) -> set[str]:
        return {rate.event.name for rate in self.rates} | {rule.effect.name for rule in self.rules}

    def priors(self) -> list[str]:
        return list(dict.fromkeys(rate.event.name for rate in self.rates if not rate.given))

    def amounts(self) -> set[str]:
        return {name for name, variable in self.variables.items() if variable.numeric}

    def chosen(self) -> set[str]:
        """The variables that are each one kind of a choice."""
        return {name for members in self.choices.values() for name in members}

    def in_joints(self) -> set[str]:
        return {name for joint in self.joints for name in names_of(joint.event + joint.given)}

    def speaks_of(self, text: str) -> bool:
        phrase = phrase_of(text)
        return not phrase.is_empty and bool(self.candidates(phrase))

    def edges(self) -> list[tuple[str, str]]:
        """Each cause with its effect. Between things that stated arrows cover, a rate adds no edge."""
        arrows = [(link.cause, link.effect) for link in self.links if not link.hidden]
        stated = arrows + [(cause.name, rule.effect.name) for rule in self.rules for cause in mentions(rule.body)]
        covered = {name for edge in arrows for name in edge}
        implied = [(cause.name, rate.event.name) for rate in self.rates for cause in mentions(rate.given)]
        new = [edge for edge in implied if edge[::-1] not in stated and not {*edge} <= covered]
        return list(dict.fromkeys(stated + new))

    def graph(self) -> nx.DiGraph:
        graph = nx.DiGraph(self.edges())
        graph.add_nodes_from(self.variables)
        return graph

    def candidates(self, phrase: Phrase) -> list[Candidate]:
        return candidates(phrase, self.variables.values(), self.populations)

    def named_in(self, phrase: Phrase) -> list[Candidate]:
        return named_in(phrase, self.variables.values(), self.populations)

    def introduce(self, phrase: Phrase, numeric: bool = False, unit: str = "") -> Mention:
        """A new variable, which is true when the phrase, less its negation, is."""
        words = phrase.ignoring(self.populations).words
        if len(words) > LONGEST_NAME:
            first = [word for word in words if word.is_label or is_state(word.stem)]
            words = tuple(word for word in words if word in [*first, *words][:LONGEST_NAME] or word in first)
        name = "_".join(dict.fromkeys(word.text.lower() for word in words))
        name = "".join(each for each in name if f"_{each}".isidentifier())  # A word may hold a sign such as a half.
        name = name if name.isidentifier() and name not in _RESERVED else f"x_{name}".rstrip("_")
        options = chain([name], (f"{name}_{number}" for number in count(2)))
        name = next(each for each in options if each not in self.variables)
        said = replace(phrase, negated=False)
        self.variables[name] = Variable(name, phrase.stems, numeric, said_as=(said,), unit=unit)
        return Mention(name, phrase.negated)

    def also_said(self, mention: Mention, phrase: Phrase) -> None:
        """Remember another way of saying it."""
        variable = self.variables[mention.name]
        said = ~phrase if mention.negated else phrase
        if phrase.words and not phrase.is_empty and all(each.stems != said.stems for each in variable.phrases):
            self.variables[mention.name] = replace(variable, said_as=(*variable.phrases, said))

    def merge(self, name: str, into: Mention) -> None:
        """Two names turn out to be one thing, or one thing and its opposite."""
        for phrase in self.variables.pop(name).phrases:
            self.also_said(into, phrase)

        def renamed(terms: Terms) -> Terms:
            return tuple(
                Mention(into.name, term.negated != into.negated)
                if isinstance(term, Mention) and term.name == name
                else term
                for term in terms
            )

        def mended(each: Statement) -> Statement:
            if isinstance(each, Link):
                cause, effect = mentions(renamed((Mention(each.cause), Mention(each.effect))))
                return replace(each, cause=cause.name, effect=effect.name)
            if isinstance(each, Rate):
                return replace(each, event=mentions(renamed((each.event,)))[0], given=renamed(each.given))
            return replace(each, effect=mentions(renamed((each.effect,)))[0], body=renamed(each.body))

        self.statements = [each if mended(each) == each else mended(each) for each in self.statements]
        self.joints = [replace(each, event=renamed(each.event), given=renamed(each.given)) for each in self.joints]

    def copy(self) -> "Story":
        """One to try a reading on."""
        twin = copy(self)
        vars(twin).update({name: copy(each) for name, each in vars(self).items()})
        return twin

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
