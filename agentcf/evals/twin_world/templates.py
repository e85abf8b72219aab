"""The causal structures, and the drawing of numbers and linked questions for one.

Variables are named by role (see `Theme`). A digit after the role is a day.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agentcf.evals.twin_world.oracle import Mechanism, Question, Rate, Route, Survey, bounds, probability

APART = 0.06
"""Answers that must differ do so by at least this, which is more than the discriminator's tolerance."""

CHANCES = [percent / 100 for percent in range(10, 95, 5) if percent != 50]


@dataclass(frozen=True)
class Structure:
    equations: str
    """`y = x !b | w` is "x and not b, or w". A route that ends in `?` works by chance. Undefined names are roots."""
    cause: str
    target: str = "y"
    held: str | None = None
    pinned: bool = False
    """The evidence must settle the counterfactual, which is then asked as yes or no."""


STRUCTURES = {
    "chain": (
        Structure("x = z | v; y = x !b | w", "z"),
        Structure("x = z v; y = x | w", "z"),
        Structure("x = z | v; y = x ? | w ?", "z"),
    ),
    "fork": (
        Structure("x = z | v; y = x w | z !b", "x"),
        Structure("x = z v; y = x | z !b | w", "x"),
        Structure("x = z ? | !z ?; y = x z ? | x !z ? | !x z ? | !x !z ?", "x"),
    ),
    "collider": (
        Structure("y = x !b | w z", "x", target="w"),
        Structure("y = x z | w !b", "x", target="w"),
    ),
    "mediation": (
        Structure("x = z | v; y = x w | z !b", "z"),
        Structure("x = z v; y = x | z !b | w", "z", held="x"),
        Structure("x = z | v; y = x !b | z w", "z", held="x"),
    ),
    "overdetermination": (
        Structure("y = x | w | z !b", "x"),
        Structure("x = z v; y = x | w", "w"),
    ),
    "deterministic": (
        Structure("x = z | v; y = x w | z !b", "x", pinned=True),
        Structure("x = z | v; y = x !b", "z", pinned=True),
        Structure("x = z v; y = x !b | w", "v", pinned=True),
    ),
    "probabilistic": (
        Structure("x = z | v; y = x ? | z ?", "x"),
        Structure("y = x ? | w ? | z ?", "x"),
    ),
    "temporal": (
        Structure("y2 = y1 | x2; y3 = y2 !b3 | x3", "x2", target="y3"),
        Structure("y2 = y1 !b2 | x2; y3 = y2 | x3", "x2", target="y3"),
        Structure("y2 = y1 | x2 !b2", "x2", target="y1"),
    ),
}


@dataclass(frozen=True)
class Problem:
    """What a story tells, and the questions asked of it."""

    known: tuple[Mechanism, ...] | Survey
    seeing: Question
    doing: Question
    twins: tuple[Question, Question]
    """Counterfactuals that differ only in one observed value."""
    yes_or_no: bool = False

    def answer(self, question: Question) -> tuple[float, float]:
        """The lowest and the highest answer that fit the story."""
        if isinstance(self.known, Survey):
            return bounds(self.known, question)
        value = probability(self.known, question)
        if value is None:
            raise ValueError(f"The evidence of {question} is impossible.")
        return value, value


def is_table(mechanism: Mechanism) -> bool:
    """Whether it has a chance for every setting of its parents. A story gives these as rates, not as a mechanism."""
    return bool(mechanism.parents) and len(mechanism.routes) == 2 ** len(mechanism.parents)


def draw_mechanisms(equations: str, rng: random.Random) -> tuple[Mechanism, ...]:
    chances = iter(rng.sample(CHANCES, len(CHANCES)))

    def route(words: list[str]) -> Route:
        conditions = {word.lstrip("!"): not word.startswith("!") for word in words if word != "?"}
        return Route(conditions, next(chances) if "?" in words else 1.0)

    effects = []
    for equation in equations.split("; "):
        variable, routes = equation.split(" = ")
        effect = Mechanism(variable, tuple(route(text.split()) for text in routes.split("|")))
        if is_table(effect):
            # More causes give a higher rate, as the sensible names suggest.
            rates = sorted((r.chance for r in effect.routes), reverse=True)
            effect = Mechanism(variable, tuple(replace(r, chance=c) for r, c in zip(effect.routes, rates, strict=True)))
        effects.append(effect)
    defined = {effect.variable for effect in effects}
    roots = dict.fromkeys(parent for effect in effects for parent in effect.parents if parent not in defined)
    return (*(Mechanism(root, (route(["?"]),)) for root in roots), *effects)


def _open(answer: float | None) -> bool:
    return answer is not None and 0.02 <= answer <= 0.98


def _flips(
    structure: Structure, mechanisms: Sequence[Mechanism], doing: Question
) -> Iterator[tuple[Question, Question]]:
    """Pairs of cases in which the cause went the other way."""
    cause, outcome = structure.cause, mechanisms[-1].variable
    actual = {cause: not doing.do[cause]}
    if is_table(mechanisms[-1]):
        # Rates identify a counterfactual only while its outcome is unobserved.
        yield replace(doing, evidence=actual | {"z": True}), replace(doing, evidence=actual | {"z": False})
        return
    order = [mechanism.variable for mechanism in mechanisms]
    others = [name for name in order if name not in (cause, outcome, structure.target)]
    for extra in (c for size in range(3 if structure.pinned else 2) for c in itertools.combinations(others, size)):
        free = (*extra, outcome)
        for values in itertools.product((True, False), repeat=len(free)):
            seen = actual | dict(zip(free, values, strict=True))
            evidence = {name: seen[name] for name in order if name in seen}
            first = replace(doing, evidence=evidence, held=structure.held)
            yield from ((first, replace(first, evidence=evidence | {name: False})) for name in free if seen[name])


def _draw_twins(
    structure: Structure, mechanisms: Sequence[Mechanism], doing: Question, rng: random.Random
) -> tuple[Question, Question] | None:
    """A pair whose answers differ from each other and from the rung below, and are as hard to guess as can be."""
    interventional = probability(mechanisms, doing)
    if interventional is None or not _open(interventional):
        return None
    stated = {round(p, 10) for m in mechanisms for route in m.routes for p in (route.chance, 1 - route.chance)}
    by_merit: dict[int, list[tuple[Question, Question]]] = {}
    for pair in _flips(structure, mechanisms, doing):
        answers = [answer for question in pair if (answer := probability(mechanisms, question)) is not None]
        if (
            len(answers) < 2
            or min(abs(a - b) for a, b in itertools.combinations([*answers, interventional], 2)) < APART
        ):
            continue
        if set(answers) == {0, 1} if structure.pinned else any(map(_open, answers)):
            merit = sum(_open(answer) + (answer not in stated) for answer in answers)
            by_merit.setdefault(merit, []).append(pair)
    if not by_merit:
        return None
    first, second = rng.sample(rng.choice(by_merit[max(by_merit)]), 2)
    return first, second


def _draw_seeing(mechanisms: Sequence[Mechanism], doing: Question, rng: random.Random) -> Question | None:
    """The question that is mistaken for `doing`, or, where the two agree, one that reasons back from the outcome."""
    (cause,), outcome = doing.do, mechanisms[-1].variable
    interventional = probability(mechanisms, doing) or 0.0
    backwards = [Question(cause, {outcome: value}) for value in rng.sample((True, False), 2)]
    explaining_away = replace(doing, do={}, evidence={**doing.do, outcome: True})
    for question in (replace(doing, do={}, evidence=doing.do), explaining_away, *backwards):
        answer = probability(mechanisms, question)
        if answer is not None and _open(answer) and abs(answer - interventional) >= APART / 2:
            return question
    return None


def draw_problem(structure: Structure, rng: random.Random) -> Problem:
    while True:
        mechanisms = draw_mechanisms(structure.equations, rng)
        value = structure.pinned or rng.random() < 0.8
        doing = Question(structure.target, do={structure.cause: rng.random() < 0.5}, value=value)
        if (seeing := _draw_seeing(mechanisms, doing, rng)) and (
            twins := _draw_twins(structure, mechanisms, doing, rng)
        ):
            return Problem(mechanisms, seeing, doing, twins, structure.pinned)


def draw_survey(design: str, rng: random.Random) -> Problem:
    """A story of rates alone, whose counterfactuals are not determined.

    The design is "randomised", "confounded", "experiment" (confounded, with one arm of a trial) or "no_base_rate"
    (confounded, and not saying how common the cause is).
    """
    setting = rng.random() < 0.5
    doing = Question("y", do={"x": setting})
    first, second = (replace(doing, evidence={"x": not setting, "y": y}) for y in rng.sample((True, False), 2))
    seeing = Question("x", {"y": rng.random() < 0.7})
    while True:
        treated, tried, *rest = rng.sample(CHANCES, 4)
        rates = [Rate(Question("y", {"x": x}), chance) for x, chance in ((True, max(rest)), (False, min(rest)))]
        if design != "no_base_rate":
            rates.insert(0, Rate(Question("x"), treated))
        problem = Problem(Survey(tuple(rates), design != "randomised"), seeing, doing, (first, second))
        if design == "experiment":
            low, high = problem.answer(doing)
            if not low + APART < tried < high - APART:
                continue
            survey = Survey((*rates, Rate(doing, tried)), confounded=True)
            problem = replace(problem, known=survey, doing=Question("y", do={"x": not setting}))
        if design in ("confounded", "no_base_rate"):
            return problem
        ranges = [problem.answer(twin) for twin in problem.twins]
        if ranges[0] != ranges[1] and all(APART < high - low < 1 - APART for low, high in ranges):
            return problem
