"""Random structural models, written twice: as text for the engine, and as Python functions to enumerate."""

import itertools
import math
from dataclasses import dataclass, field


@dataclass
class Toy:
    lines: dict = field(default_factory=dict)
    rules: dict = field(default_factory=dict)
    """name -> function of (values, noise), in causal order."""
    noise: dict = field(default_factory=dict)
    """name -> {value: probability}."""

    @property
    def text(self):
        return "\n".join(f"{name} = {line}" for name, line in self.lines.items())

    def cases(self):
        for row in itertools.product(*(each.items() for each in self.noise.values())):
            yield dict(zip(self.noise, (value for value, _ in row), strict=True)), math.prod(p for _, p in row)

    def run(self, noise, **settings):
        """Each variable's value. A setting is a value, or a function of the values so far."""
        values = {}
        for name, rule in self.rules.items():
            setting = settings.get(name)
            values[name] = rule(values, noise) if setting is None else setting(values) if callable(setting) else setting
        return values

    def mean(self, target, given=lambda noise: True):
        rows = [(target(noise), p) for noise, p in self.cases() if given(noise)]
        return sum(value * p for value, p in rows) / sum(p for _, p in rows) if rows else None


def _draw(toy, rng, numeric):
    key = f"u{len(toy.noise)}"
    if numeric:
        values = rng.sample(range(-1, 4), 3)
        toy.noise[key] = dict(zip(values, (0.2, 0.3, 0.5), strict=True))
        return f"categorical({toy.noise[key]})", lambda v, u: u[key]
    p = rng.randint(1, 19) / 20
    toy.noise[key] = {0: 1 - p, 1: p}
    return f"bernoulli({p})", lambda v, u: u[key]


LOGIC = [
    ("({} and {})", lambda a, b: int(bool(a and b))),
    ("({} or {})", lambda a, b: int(bool(a or b))),
    ("({} != {})", lambda a, b: int(a != b)),
    ("({} and not {})", lambda a, b: int(bool(a and not b))),
    ("(not {} or {})", lambda a, b: int(bool(not a or b))),
]
ARITHMETIC = [
    ("({} + {})", lambda a, b: a + b),
    ("({} - 2 * {})", lambda a, b: a - 2 * b),
    ("max({}, {})", max),
    ("(({} * {}) % 3)", lambda a, b: a * b % 3),
    ("({} // 2 + abs({}))", lambda a, b: a // 2 + abs(b)),
    ("(3 if {} > {} else 0)", lambda a, b: 3 if a > b else 0),
    ("(0 <= {} < {})", lambda a, b: int(0 <= a < b)),
]


def _joined(rng, left, right, numeric):
    form, apply = rng.choice(ARITHMETIC + LOGIC[:1] if numeric else LOGIC)
    return form.format(left[0], right[0]), lambda v, u: apply(left[1](v, u), right[1](v, u))


def random_toy(rng, size, numeric=False, noisy=0.8):
    toy = Toy()
    for index in range(size):
        parents = rng.sample(list(toy.rules), min(index, rng.randint(int(index > 2), 3)))
        parts = [(parent, lambda v, u, parent=parent: v[parent]) for parent in parents]
        if not parts or rng.random() < noisy:
            parts.append(_draw(toy, rng, numeric))
        rng.shuffle(parts)
        while len(parts) > 1:
            parts.append(_joined(rng, parts.pop(), parts.pop(), numeric))
        toy.lines[f"v{index}"], toy.rules[f"v{index}"] = parts[0]
    return toy


def events(values):
    return ", ".join(f"{name}={value}" for name, value in values.items())


def actual_causes(toy, noise, effect):
    """Each minimal cause of a 0/1 model, with its smallest witness's size, straight from the definition."""
    actual = toy.run(noise)
    others = [name for name in toy.rules if name != effect]
    found = {}
    for size in range(1, len(others) + 1):
        for cause in itertools.combinations(others, size):
            if any(set(smaller) <= set(cause) for smaller in found):
                continue
            rest = [name for name in others if name not in cause]
            sizes = [
                count
                for count in range(len(rest) + 1)
                for held in itertools.combinations(rest, count)
                for flipped in itertools.product((0, 1), repeat=size)
                if toy.run(noise, **dict(zip(cause, flipped, strict=True)), **{w: actual[w] for w in held})[effect]
                != actual[effect]
            ]
            if sizes:
                found[cause] = min(sizes)
    return found
