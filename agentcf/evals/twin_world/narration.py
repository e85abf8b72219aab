"""A problem put into words under some names, and into the notation as its gold model."""

import random
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from agentcf.evals.items import Item
from agentcf.evals.twin_world.english import All, AnyOf, Clause, Theme, Wording
from agentcf.evals.twin_world.oracle import Mechanism, Question, Rate, Survey, Values, paths
from agentcf.evals.twin_world.templates import Problem, is_table

NAMINGS = ("sensible", "anti-sensible", "nonsense")
_DAYS = {"1": "Monday", "2": "Tuesday", "3": "Wednesday"}


def draw_names(theme: Theme, rng: random.Random) -> dict[str, dict[str, Clause]]:
    """Each role's event under each naming."""
    sensible = {role: Clause.parse(text) for role, text in asdict(theme).items()}
    opposite = sensible.pop("opposite")
    predicate = rng.choice(("occur/occurred/occurred", "happen", "be active", "be present"))
    onsets = rng.sample(("Bl", "Dr", "Fr", "Gl", "J", "Kr", "Pl", "Sn", "Thr", "V", "Z"), len(sensible))
    endings = rng.sample(("orv", "impo", "ulka", "axil", "ebix", "oob", "unto", "esku", "arnip"), len(sensible))
    words = map("".join, zip(onsets, endings, strict=True))
    nonsense = {role: Clause.parse(f"{word}: {predicate}") for role, word in zip(sensible, words, strict=True)}
    return dict(zip(NAMINGS, (sensible, sensible | {"y": opposite}, nonsense), strict=True))


@dataclass(frozen=True)
class Telling:
    id: str
    template: str
    problem: Problem
    wording: Wording
    naming: str
    names: Mapping[str, Mapping[str, Clause]]
    """Under every naming, so that `replace(telling, naming=...)` changes nothing else."""

    def items(self) -> list[Item]:
        """The questions of rungs 1, 2 and 3, then the evidence-flip twin of the last."""
        lower = [self.item("seeing", self.problem.seeing), self.item("doing", self.problem.doing)]
        return lower + self.counterfactuals()

    def counterfactuals(self) -> list[Item]:
        first, second = self.problem.twins
        return [
            self.item("imagining", first, twin=f"{self.id}-flipped"),
            self.item("flipped", second, twin=f"{self.id}-imagining"),
        ]

    def item(self, suffix: str, question: Question, **more: Any) -> Item:
        low, high = self.problem.answer(question)
        yes_or_no = self.problem.yes_or_no and question.rung == 3
        if high - low < 1e-8:
            more |= {"status": "identified", "value": low, "verdict": ("yes" if low else "no") if yes_or_no else None}
        else:
            more |= {"status": "bounded" if high - low < 1 else "not_identified", "bounds": (low, high)}
        if question.rung == 3:
            low, high = self.problem.answer(replace(question, evidence={}, held=None))
            more["interventional"] = low if high - low < 1e-8 else None
        if question.do:
            more["paths"] = self._paths(question)
        return Item(
            id=f"{self.id}-{suffix}",
            problem=self.id,
            question=f"{self.story()} {self._ask(question, yes_or_no)}",
            rung=question.rung,
            form="verdict" if yes_or_no else "probability",
            model=self._model(),
            query=self._query(question),
            labels={"template": self.template, "names": self.naming, "wording": self.wording.name},
            **more,
        )

    def story(self) -> str:
        words, known = self.wording, self.problem.known
        if isinstance(known, Survey):
            link = words.confounded if known.confounded else words.unconfounded
            opening = words.say(link, cause=self._event("x"), effect=self._event("y"))
            return " ".join([opening, *map(self._say_rate, known.rates), words.nothing_else])
        roots = [self._say_rate(Rate(Question(m.variable), m.routes[0].chance)) for m in known if not m.parents]
        effects = [sentence for mechanism in known if mechanism.parents for sentence in self._say_mechanism(mechanism)]
        return " ".join([*roots, *([words.independent] if len(roots) > 1 else []), *effects])

    def _event(self, variable: str, value: bool = True) -> Clause:
        role, day = variable[0], variable[1:]
        clause = self.names[self.naming][role].being(value)
        return replace(clause, rest=f"{clause.rest} on {_DAYS[day]}") if day else clause

    def _events(self, values: Values) -> All:
        return All([self._event(variable, value) for variable, value in values.items()])

    def _say_rate(self, rate: Rate) -> str:
        words, of = self.wording, rate.of
        pattern = words.experiment if of.do else words.rate if of.evidence else words.prior
        event = self._event(of.target)
        return words.say(pattern, rate.chance, event=event, given=self._events(of.evidence), action=self._events(of.do))

    def _say_mechanism(self, mechanism: Mechanism) -> list[str]:
        words, effect, routes = self.wording, self._event(mechanism.variable), mechanism.routes
        if is_table(mechanism):
            rates = [self._say_rate(Rate(Question(mechanism.variable, r.conditions), r.chance)) for r in routes]
            causes = " and ".join(f"whether {self._event(parent):present}" for parent in mechanism.parents)
            return [words.say(words.only_causes, effect=effect, causes=causes), *rates]
        if all(route.chance == 1 for route in routes):
            alternatives = AnyOf([self._events(route.conditions) for route in routes])
            return [words.say(words.rule, effect=effect, no_effect=effect.being(False), causes=alternatives)]
        chances = [words.say(words.route, r.chance, cause=self._events(r.conditions), effect=effect) for r in routes]
        return [*chances, words.say(words.no_other_route, effect=effect)]

    def _ask(self, question: Question, yes_or_no: bool) -> str:
        words = self.wording
        imagining = f"{words.observed} {words.yes_or_no if yes_or_no else words.imagining}"
        return words.say(
            (words.seeing, words.doing, imagining)[question.rung - 1],
            event=self._event(question.target, question.value),
            evidence=self._events(question.evidence),
            action=self._events(question.do),
            held=words.held.format(event=self._event(question.held)) if question.held else "",
        )

    def _name(self, variable: str) -> str:
        return self._event(variable).name

    def _literals(self, values: Values, between: str) -> str:
        return between.join(self._name(v) if value else f"not {self._name(v)}" for v, value in values.items())

    def _model(self) -> str:
        known = self.problem.known
        if not isinstance(known, Survey):
            return "\n".join(map(self._line, known))
        edges = [f"{self._name('x')} {arrow} {self._name('y')}" for arrow in ("->", "<->")[: 1 + known.confounded]]
        return "\n".join([*edges, *(f"{self._query(rate.of)} = {rate.chance}" for rate in known.rates)])

    def _line(self, mechanism: Mechanism) -> str:
        name = self._name(mechanism.variable)
        routes = [(self._literals(route.conditions, " and "), route.chance) for route in mechanism.routes]
        if is_table(mechanism):
            rows = "".join(f"{chance} if {conditions} else " for conditions, chance in routes[:-1])
            return f"{name} ~ bernoulli({rows}{routes[-1][1]})"
        terms = (filter(None, (conditions, f"bernoulli({chance})" * (chance < 1))) for conditions, chance in routes)
        return f"{name} = {' or '.join(map(' and '.join, terms))}"

    def _query(self, question: Question) -> str:
        target = self._literals({question.target: question.value}, "")
        settings = [f"{self._name(variable)}={value:d}" for variable, value in question.do.items()]
        if question.held:
            settings.append(f"{self._name(question.held)}={self._name(question.held)}")
        if question.rung == 2:
            return f"P({target} | do({', '.join(settings)}))"
        world = f"[{', '.join(settings)}]" if settings else ""
        given = f" | {self._literals(question.evidence, ', ')}" if question.evidence else ""
        return f"P({target}{world}{given})"

    def _paths(self, question: Question) -> tuple[tuple[str, ...], ...]:
        known = self.problem.known
        parents = {"y": ["x"]} if isinstance(known, Survey) else {m.variable: m.parents for m in known}
        (cause,) = question.do
        found = paths(parents, cause, question.target)
        return tuple(tuple(map(self._name, path)) for path in found if question.held not in path)
