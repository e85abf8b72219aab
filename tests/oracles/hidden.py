"""Hidden random models with latent confounders. The engine is shown only their graph and some probabilities."""

import itertools
from dataclasses import dataclass

import numpy as np


@dataclass
class Hidden:
    parents: dict
    confounded: list
    tables: dict
    """name -> its value for each setting of its parents (rows) in each case (columns)."""
    weights: np.ndarray

    def run(self, **settings):
        values = {}
        for name, parents in self.parents.items():
            row = sum((values[parent] << at for at, parent in enumerate(parents)), np.zeros(len(self.weights), int))
            natural = self.tables[name][row, np.arange(len(row))]
            values[name] = np.broadcast_to(settings.get(name, natural), row.shape)
        return values

    def chance(self, event, given=True):
        return float(self.weights @ (event & given) / (self.weights * given).sum())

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
            yield f"P({event}{condition}) = {self.chance(cell):.15f}"


def hidden_model(rng, parents, confounded):
    """A variable's own noise makes it 0, or 1, or one of two random functions. So every cell occurs."""
    sizes = [4] * len(parents) + [2] * len(confounded)
    states = np.indices(sizes).reshape(len(sizes), -1)
    weights = np.prod([rng.dirichlet([3] * size)[state] for size, state in zip(sizes, states, strict=True)], axis=0)
    tables = {}
    for at, (name, direct) in enumerate(parents.items()):
        shared = [states[len(parents) + place] for place, pair in enumerate(confounded) if name in pair]
        responses = rng.integers(2, size=(2 ** len(direct), 4, *[2] * len(shared)))
        responses[:, 0], responses[:, 1] = 0, 1
        tables[name] = responses[(slice(None), states[at], *shared)]
    return Hidden(parents, confounded, tables, weights)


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
                facts += [f"P({name}{condition}) = {model.chance(actual[name] == 1, given):.15f}"] * (
                    rng.random() < 0.85
                )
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


def trials(seed, count):
    """Yield a model's text, a query, its true value, and whether the answer must be a point."""
    for number in range(count // 10):
        rng = np.random.default_rng([seed, number])
        graph, text, truth = IDENTIFIABLE[number % len(IDENTIFIABLE)]
        model = hidden_model(rng, *graph)
        yield "\n".join([*model.graph(), *model.joint()]), text, truth(model), True
        model = hidden_model(rng, *random_graph(rng, int(rng.integers(3, 6))))
        lines = "\n".join(model.graph() + random_facts(rng, model))
        for _ in range(9):
            yield lines, *random_query(rng, model), False


def violation(answer, truth, must_be_point):
    if answer.status == "identified":
        return abs(answer.value - truth) > 1e-6
    return must_be_point or answer.bounds is None or not answer.bounds[0] - 1e-6 <= truth <= answer.bounds[1] + 1e-6
