"""One outcome's equation: effects from the changes that were made on purpose, and its level from the runs."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from statistics import fmean, pstdev

from agentcf.agent.router.question import COST, LATENCY
from agentcf.agent.self_model.evidence import MOST_VALUES, UNSET, Config, Evidence, Run
from agentcf.agent.self_model.least_squares import Regression, Weights, regress
from agentcf.language.expression import Value

LEVEL = "level"


def tried_values(evidence: Evidence) -> dict[str, tuple[Value, ...]]:
    """The commonest values of each setting that was changed on purpose. First comes the one that it now has."""
    counts: defaultdict[str, Counter[Value]] = defaultdict(Counter)
    for contrast in (each for some in evidence.contrasts.values() for each in some):
        for name in contrast.changed:
            counts[name].update((contrast.before[name], contrast.after[name]))
    found = {}
    for name, seen in sorted(counts.items()):
        now = evidence.current.get(name, UNSET)
        values = [*[now] * (now in seen), *(value for value, _ in seen.most_common())]
        found[name] = tuple(dict.fromkeys(values))[:MOST_VALUES]
    return found


def move(name: str, before: Value, after: Value) -> dict[Hashable, float]:
    return {} if before == after else {(name, after): 1.0, (name, before): -1.0}


def summed(parts: Iterable[Weights]) -> dict[Hashable, float]:
    total: defaultdict[Hashable, float] = defaultdict(float)
    for part in parts:
        for key, weight in part.items():
            total[key] += weight
    return dict(total)


class Equation:
    """Effects add. Settings that the agent chose for itself never inform one, since it chose them for a reason."""

    def __init__(self, evidence: Evidence, outcome: str, settings: Mapping[str, tuple[Value, ...]]) -> None:
        self.outcome, self.settings = outcome, settings
        self.contrasts, runs = evidence.contrasts[outcome], evidence.runs[outcome]
        self.binary = {run.outcome for run in runs} <= {0, 1} and outcome not in (COST, LATENCY)
        changes = [each.change for each in self.contrasts]
        self.effects = regress(
            [
                summed(move(name, each.before[name], each.after[name]) for name in each.changed)
                for each in self.contrasts
            ],
            changes,
            [each.case for each in self.contrasts],
            1.0 if self.binary else math.sqrt(fmean([each**2 for each in changes] or [0])),
        )
        # Each run is moved to the present settings. One that cannot be is left out, unless none can.
        moves = [self.from_home(run.config) for run in runs]
        known = {key: self.effects.determines(dict(key)) for key in {frozenset(each.items()) for each in moves}}
        usable = [(run, each) for run, each in zip(runs, moves, strict=True) if known[frozenset(each.items())]]
        usable = usable or [(run, {}) for run in runs]
        self.runs = [Run(run.config, run.context, run.outcome - self.effects.estimate(each)) for run, each in usable]
        self.moved = {key: total / len(usable) for key, total in summed(each for _, each in usable).items()}
        """The mean of those moves, whose error the level shares."""
        self.contexts = {name: Counter(run.context[name] for run in self.runs) for name in self.runs[0].context}
        self.levels = self._on(self.contexts)
        self.watched = self._watched()
        self.associations = self._on([*self.contexts, *self.watched])

    def from_home(self, config: Config) -> dict[Hashable, float]:
        homes = {name: values[0] for name, values in self.settings.items()}
        return summed(move(name, home, config.get(name, home)) for name, home in homes.items())

    def effect(self, name: str, value: Value) -> float | None:
        """Of giving a setting this value instead of its present one. None if that was never measured on its own."""
        weights = move(name, self.settings[name][0], value)
        return self.effects.estimate(weights) if self.effects.determines(weights) else None

    def cases(self, name: str) -> int:
        return len({each.case for each in self.contrasts if name in each.changed})

    def tested(self, name: str) -> tuple[float, float] | None:
        """The log odds that a setting has an effect, and its largest."""
        if name not in self.settings:
            return None
        return _evidence(self.effects, name, self.settings[name], self.cases(name))

    def associated(self, name: str) -> tuple[float, float] | None:
        """The same for a context or a setting that was only watched, with the others held equal."""
        seen = self.contexts.get(name) or self.watched.get(name)
        if not seen:
            return None
        fit = self.levels if name in self.contexts else self.associations
        return _evidence(fit, name, tuple(value for value, _ in seen.most_common()), len(self.runs))

    def case(self, context: Mapping[str, Value]) -> dict[Hashable, float]:
        """The weights that give the level at the present settings, averaged over whatever context is not given."""
        weights: dict[Hashable, float] = {LEVEL: 1.0}
        for name, seen in self.contexts.items():
            shares = {value: count / len(self.runs) for value, count in seen.items()}
            weights |= {
                (name, each): share for each, share in ({context[name]: 1} if name in context else shares).items()
            }
        return weights

    def _watched(self) -> dict[str, Counter[Value]]:
        names = dict.fromkeys(name for run in self.runs for name in run.config if name not in self.settings)
        seen = {name: Counter(run.config.get(name, UNSET) for run in self.runs) for name in names}
        return {name: counts for name, counts in seen.items() if 1 < len(counts) <= MOST_VALUES}

    def _on(self, names: Iterable[str]) -> Regression:
        wanted = list(names)
        rows: list[Weights] = [
            {LEVEL: 1.0, **{(name, (run.config | run.context).get(name, UNSET)): 1.0 for name in wanted}}
            for run in self.runs
        ]
        outcomes = [run.outcome for run in self.runs]
        return regress(rows, outcomes, range(len(rows)), 0.5 if self.binary else pstdev(outcomes) / 2)


def _evidence(fit: Regression, name: str, values: tuple[Value, ...], cases: int) -> tuple[float, float] | None:
    moves = [each for value in values[1:] if fit.determines(each := move(name, values[0], value))]
    if not moves:
        return None
    return fit.log_odds(moves, cases), max(map(fit.estimate, moves), key=abs)
