"""Hidden random models, and the exact truth of queries on them. The engine is shown only part of each model."""

import itertools
import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np


@dataclass
class Hidden:
    parents: dict
    confounded: list
    tables: dict
    """name -> its value for each setting of its parents (rows) in each case (columns)."""
    weights: np.ndarray
    """Floats, or whole numbers of any size, which make every chance an exact fraction."""
    write: object = "{:.15f}".format

    def run(self, **settings):
        values = {}
        for name, parents in self.parents.items():
            row = sum((values[parent] << at for at, parent in enumerate(parents)), np.zeros(len(self.weights), int))
            natural = self.tables[name][row, np.arange(len(row))]
            values[name] = np.broadcast_to(settings.get(name, natural), row.shape)
        return values

    def chance(self, event, given=True):
        given = np.broadcast_to(given, self.weights.shape)
        top, bottom = self.weights[event & given].sum(), self.weights[given].sum()
        return Fraction(top, bottom) if self.weights.dtype == object else float(top / bottom)

    def graph(self):
        lines = [f"{name} in {{0, 1}}" for name in self.parents]
        lines += [f"{', '.join(parents)} -> {name}" for name, parents in self.parents.items() if parents]
        return lines + [f"{a} <-> {b}" for a, b in self.confounded]

    def joint(self, **do):
        values, names = self.run(**do), [name for name in self.parents if name not in do]
        condition = f" | do({', '.join(f'{name}={value}' for name, value in do.items())})" if do else ""
        for row in itertools.product((0, 1), repeat=len(names)):
            cell = np.all([values[name] == value for name, value in zip(names, row, strict=True)], axis=0)
            event = ", ".join(f"{name}={value}" for name, value in zip(names, row, strict=True))
            yield f"P({event}{condition}) = {self.write(self.chance(cell))}"


WHOLE = 10**14


def log_rate(rng):
    """A rate from 1e-12 to 1 - 1e-12, in parts of `WHOLE`. Its distance from 0 or 1 is uniform on a log scale."""
    near = round(float(f"{10 ** rng.uniform(-12, -0.3):.2g}") * WHOLE)
    return near if rng.random() < 0.6 else WHOLE - near


def decimal(parts):
    return f"{(Decimal(parts) / WHOLE).normalize():g}"


def long_decimal(chance):
    return f"{Decimal(chance.numerator) / chance.denominator:g}"


def _rare_shares(rng, size):
    shares = [min(rate := log_rate(rng), WHOLE - rate) // 2 for _ in range(size - 1)]
    return rng.permutation(np.array([*shares, WHOLE - sum(shares)], dtype=object))


def hidden_model(rng, parents, confounded, rare=False):
    """A variable's own noise makes it 0, or 1, or one of two random functions. So every cell occurs."""
    sizes = [4] * len(parents) + [2] * len(confounded)
    states = np.indices(sizes).reshape(len(sizes), -1)
    shares = (_rare_shares(rng, size) if rare else rng.dirichlet([3] * size) for size in sizes)
    weights = np.prod([share[state] for share, state in zip(shares, states, strict=True)], axis=0)
    tables = {}
    for at, (name, direct) in enumerate(parents.items()):
        shared = [states[len(parents) + place] for place, pair in enumerate(confounded) if name in pair]
        responses = rng.integers(2, size=(2 ** len(direct), 4, *[2] * len(shared)))
        responses[:, 0], responses[:, 1] = 0, 1
        tables[name] = responses[(slice(None), states[at], *shared)]
    model = Hidden(parents, confounded, tables, weights)
    if rare:  # Its chances are written to 28 digits, or pasted as floats.
        model.write = long_decimal if rng.random() < 0.5 else lambda chance: repr(float(chance))
    return model


def random_graph(rng, size):
    names = list("abcde"[:size])
    parents = {}
    for at, name in enumerate(names):
        parents[name] = [earlier for earlier in names[:at] if rng.random() < 0.6][-2:]
    pairs = list(itertools.combinations(names, 2))
    return parents, [pairs[at] for at in rng.permutation(len(pairs))[: rng.integers(1, 4)]]


def random_query(rng, model):
    """A query's text, and its true value."""
    names, actual = list(model.parents), model.run()
    at = int(rng.integers(len(names) - 1))
    x, y = names[at], names[rng.integers(at + 1, len(names))]
    z = rng.choice([name for name in names if name not in (x, y)])
    a, b, c = rng.integers(2, size=3).tolist()
    world, other = model.run(**{x: a}), model.run(**{x: 1 - a})
    options = [
        (f"P({x}={a} | {y}={b})", lambda: model.chance(actual[x] == a, actual[y] == b)),
        (f"P({y}={b} | do({x}={a}))", lambda: model.chance(world[y] == b)),
        (f"P({y} | do({x}={a}), {z}={c})", lambda: model.chance(world[y] == 1, world[z] == c)),
        (f"P({y} | do({x}={a}, {z}={c}))", lambda: model.chance(model.run(**{x: a, z: c})[y] == 1)),
        (f"E({y}[{x}={a}] - {y}[{x}={1 - a}])", lambda: model.chance(world[y] == 1) - model.chance(other[y] == 1)),
        (f"P({y}[{x}={a}] | {x}={1 - a})", lambda: model.chance(world[y] == 1, actual[x] != a)),
        (f"P({y}[{x}={a}] | {z}={c})", lambda: model.chance(world[y] == 1, actual[z] == c)),
        (
            f"P({y}[{x}={a}] | {x}={1 - a}, {y}={b})",
            lambda: model.chance(world[y] == 1, (actual[x] != a) & (actual[y] == b)),
        ),
        (f"P({y}[{x}={a}], not {y}[{x}={1 - a}])", lambda: model.chance((world[y] == 1) & (other[y] == 0))),
        (f"E({y}[{x}={a}, {z}={z}[{x}={1 - a}]])", lambda: model.chance(model.run(**{x: a, z: other[z]})[y] == 1)),
        (
            f"P({y}[{x}={a}], {z}={c}, {x}={b})",
            lambda: model.chance((world[y] == 1) & (actual[z] == c) & (actual[x] == b)),
        ),
    ]
    text, truth = options[rng.integers(len(options))]
    return text, truth()


def random_facts(rng, model):
    """All of the joint distribution, perhaps with an experiment; or only some of it."""
    facts, kind = list(model.joint()), rng.integers(6)
    if kind == 0:
        treatment = rng.choice(list(model.parents)[:-1])
        facts += [*model.joint(**{treatment: 0}), *model.joint(**{treatment: 1})]
    if kind == 1:
        actual, facts = model.run(), []
        for name, parents in model.parents.items():
            for row in itertools.product((0, 1), repeat=len(parents)):
                given = np.all([actual[p] == v for p, v in zip(parents, row, strict=True)], axis=0)
                condition = " | " * bool(row) + ", ".join(f"{p}={v}" for p, v in zip(parents, row, strict=True))
                rarer = min((0, 1), key=lambda value: model.chance(actual[name] == value, given))
                chance = model.write(model.chance(actual[name] == rarer, given))
                facts += [f"P({name}={rarer}{condition}) = {chance}"] * (rng.random() < 0.85)
    return facts


FRONT_DOOR = {"x": [], "m": ["x"], "y": ["m"]}, [("x", "y")]
NAPKIN = {"w": [], "z": ["w"], "x": ["z"], "y": ["x"]}, [("w", "x"), ("w", "y")]
BACK_DOOR = {"z": [], "x": ["z"], "y": ["z", "x"]}, [("z", "x")]
MEDIATION = {"z": [], "x": ["z"], "m": ["x"], "y": ["x", "m", "z"]}, [("z", "y")]
IDENTIFIABLE = [
    (FRONT_DOOR, "P(y | do(x=1))", lambda m: m.chance(m.run(x=1)["y"] == 1)),
    (FRONT_DOOR, "P(y[x=1] | x=0)", lambda m: m.chance(m.run(x=1)["y"] == 1, m.run()["x"] == 0)),
    (NAPKIN, "P(y | do(x=0))", lambda m: m.chance(m.run(x=0)["y"] == 1)),
    (BACK_DOOR, "P(y[x=0] | x=1)", lambda m: m.chance(m.run(x=0)["y"] == 1, m.run()["x"] == 1)),
    (BACK_DOOR, "P(y[x=0] | x, z)", lambda m: m.chance(m.run(x=0)["y"] == 1, (m.run()["x"] & m.run()["z"]) == 1)),
    (MEDIATION, "E(y[x=1, m=m[x=0]])", lambda m: m.chance(m.run(x=1, m=m.run(x=0)["m"])["y"] == 1)),
]
"""Queries that the literature identifies, although each graph has a hidden cause."""


def rate_tables(rng, size):
    """Arrows and one fact a cell, some left out or only bounded, beside `~` lines and mechanisms."""
    parents, lines, options = random_graph(rng, size)[0], [], []
    for name, direct in parents.items():
        rows = [[row >> at & 1 for at in range(len(direct))] for row in range(2 ** len(direct))]
        rates, kind = [log_rate(rng) for _ in rows], rng.random()
        if direct and kind < 0.25:
            joiner, rule = (" or ", any) if kind < 0.125 else (" and ", all)
            lines.append(f"{name} = ({joiner.join(direct)}) != bernoulli({decimal(rates[0])})")
            options.append(
                [([rule(row) ^ flip for row in rows], rates[0] if flip else WHOLE - rates[0]) for flip in (0, 1)]
            )
            continue
        # One uniform noise decides every row, each from a starting point of its own.
        starts = [int(rng.choice([0, WHOLE - rate, rng.integers(WHOLE)])) for rate in rates]
        cuts = sorted({0, WHOLE, *starts, *((start + rate) % WHOLE for start, rate in zip(starts, rates, strict=True))})
        options.append(
            [
                ([(low - start) % WHOLE < rate for start, rate in zip(starts, rates, strict=True)], high - low)
                for low, high in itertools.pairwise(cuts)
            ]
        )
        givens = [
            [f"{'' if value else 'not '}{parent}" for parent, value in zip(direct, row, strict=True)] for row in rows
        ]
        if kind > 0.85:
            cells = [
                f"{decimal(rate)} if {' and '.join(given)} else "
                for rate, given in zip(rates[1:], givens[1:], strict=True)
            ]
            lines.append(f"{name} ~ bernoulli({''.join(cells)}{decimal(rates[0])})")
            continue
        lines.append(f"{', '.join(direct)} -> {name}" if direct else f"{name} in {{0, 1}}")
        for rate, given in zip(rates, givens, strict=True):
            event, rate = (name, rate) if rng.random() < 0.7 else (f"not {name}", WHOLE - rate)
            relation = rng.choice(["=", "<=", ">=", ""], p=[0.75, 0.05, 0.05, 0.15])
            lines += [f"P({event}{' | ' * bool(given)}{', '.join(given)}) {relation} {decimal(rate)}"] * bool(relation)
    states = np.indices(list(map(len, options))).reshape(len(options), -1)
    tables = {
        name: np.array([response for response, _ in each], dtype=int).T[:, state]
        for name, each, state in zip(parents, options, states, strict=True)
    }
    shares = [
        np.array([share for _, share in each], dtype=object)[state] for each, state in zip(options, states, strict=True)
    ]
    return Hidden(parents, [], tables, np.prod(shares, axis=0)), lines


def mixed_trials(rng):
    """Two rare causes, whole numbers past 2**53 and a continuous reading. Each truth is a sum over the four cases."""
    p, q, first = log_rate(rng), log_rate(rng), int(rng.integers(10**8, 10**12))
    jump, modulus, sd = 10 ** int(rng.integers(1, 10)), int(rng.choice([3, 7, 100])), float(rng.choice([0.2, 0.5]))
    multiplies = bool(rng.integers(2))
    lines = [
        f"a = bernoulli({decimal(p)})",
        f"b = a or bernoulli({decimal(q)})",
        f"user = {first} + 2 * a + b",
        f"bucket = user * 2654435761 % {modulus}",
        f"level = 10 + {jump} * a + 5 * b",
        f"t = level * lognormal(0, {sd})" if multiplies else f"t = level + normal(0, {sd})",
    ]
    cases = [
        (a, int(a or u), u, Fraction((p if a else WHOLE - p) * (q if u else WHOLE - q), WHOLE**2))
        for a, u in itertools.product((0, 1), repeat=2)
    ]

    def bucket(a, b):
        return (first + 2 * a + b) * 2654435761 % modulus

    def level(a, b):
        return 10 + jump * a + 5 * b

    def mean(value, weight=lambda a, b: 1):
        return sum(value(a, b, u) * weight(a, b) * w for a, b, u, w in cases) / sum(
            weight(a, b) * w for a, b, _, w in cases
        )

    def density(a, b):
        z = (math.log(seen / level(a, b)) if multiplies else seen - level(a, b)) / sd
        return Fraction(math.exp(-z * z / 2))

    def without_a(a, b, u):
        return Fraction(seen) * level(0, u) / level(a, b) if multiplies else Fraction(seen) - level(a, b) + level(0, u)

    shown_a, shown_b = cases[rng.integers(4)][:2]
    seen, rest = level(shown_a, shown_b) + 0.25, bucket(shown_a, shown_b)
    questions = [
        (f"P(a | t={seen})", mean(lambda a, b, u: a, density)),
        (f"P(not b | t={seen})", mean(lambda a, b, u: 1 - b, density)),
        (f"E(t[a=0] | t={seen})", mean(without_a, density)),
        ("E(t)", mean(lambda a, b, u: level(a, b)) * Fraction(math.exp(sd**2 / 2) if multiplies else 1)),
        ("E(bucket)", mean(lambda a, b, u: bucket(a, b))),
        (f"P(a | bucket={rest})", mean(lambda a, b, u: a, lambda a, b: bucket(a, b) == rest)),
        ("P(bucket[a=0] < bucket | b)", mean(lambda a, b, u: bucket(0, u) < bucket(a, b), lambda a, b: b)),
        ("E(user ** 3 % 11)", mean(lambda a, b, u: (first + 2 * a + b) ** 3 % 11)),
    ]
    for at in rng.permutation(len(questions))[:5]:
        yield Trial("mixed", "\n".join(lines), *questions[at])


class Trial(NamedTuple):
    family: str
    model: str
    question: str
    truth: object
    must_be_point: bool = False


def _hidden_trials(rng, number, rare):
    family, (graph, text, truth) = (
        "rare, confounded" if rare else "confounded",
        IDENTIFIABLE[number % len(IDENTIFIABLE)],
    )
    model = hidden_model(rng, *graph, rare)
    yield Trial(family, "\n".join([*model.graph(), *model.joint()]), text, truth(model), True)
    model = hidden_model(rng, *random_graph(rng, int(rng.integers(3, 5 if rare else 6))), rare)
    lines = "\n".join(model.graph() + random_facts(rng, model))
    for _ in range(4):
        yield Trial(family, lines, *random_query(rng, model))


def _table_trials(rng):
    model, lines = rate_tables(rng, int(rng.integers(3, 5)))
    for _ in range(5):
        yield Trial("rare, tables", "\n".join(lines), *random_query(rng, model))


FAMILIES = [
    lambda rng, number: _hidden_trials(rng, number, rare=False),
    lambda rng, number: _hidden_trials(rng, number, rare=True),
    lambda rng, number: _table_trials(rng),
    lambda rng, number: mixed_trials(rng),
]


def trials(seed, count, families=FAMILIES):
    """Five queries from each family in turn."""
    for number in range(count // 5):
        turn, family = divmod(number, len(families))
        yield from families[family](np.random.default_rng([seed, number]), turn)


def violation(answer, trial):
    """An answer must be right to six digits, however small it is. A sampled one may miss by five standard errors.

    A difference of chances has only the digits that a float's cancellation leaves it.
    """
    if answer.status == "abstained":
        return trial.must_be_point
    low, high = answer.bounds or (answer.value, answer.value)
    if answer.interval:
        low, high = low - 2.5 * (low - answer.interval.low), high + 2.5 * (answer.interval.high - high)
    allowed = 1e-6 * abs(float(trial.truth)) + (1e-13 if "] - " in trial.question else 1e-300)
    return not low - allowed <= trial.truth <= high + allowed or (trial.must_be_point and answer.value is None)
