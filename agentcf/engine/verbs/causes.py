"""`causes` and `cause(...)`: actual causes over all the cases that the evidence leaves open."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.inference import finite
from agentcf.engine.inference.elimination import Plan
from agentcf.engine.inference.factor import Factor
from agentcf.engine.inference.halpern_pearl import Circuit
from agentcf.engine.inference.methods import generator
from agentcf.engine.inference.tabulation import NotFinite, Tables
from agentcf.engine.settings import Settings
from agentcf.engine.twin_network import lay_out
from agentcf.engine.values import decode
from agentcf.language.answer import Cause, CauseRole, Causes, Interval
from agentcf.language.expression import Expr, Value, all_of, literal, names_in
from agentcf.language.structure import Structure
from agentcf.stats import wilson_interval

METHOD = "modified Halpern-Pearl search"
MAX_EXACT_CASES = 256
SAMPLED_CASES = 200


class Context(NamedTuple):
    """One way in which the noise and the inputs could have been, and its causes."""

    weight: float
    causes: list[Cause]


class Search:
    def __init__(
        self, structure: Structure, effect: tuple[Expr, ...], given: tuple[Expr, ...], settings: Settings
    ) -> None:
        self.settings, self.structure = settings, structure
        holds = Expr("compare", (all_of(effect), literal(0)), "!=")
        self.twin = twin = lay_out(structure, (holds,), (*effect, *given))
        nodes = twin.network.nodes
        twin.network.require_mechanisms("finding actual causes")
        try:
            self.tables = tables = Tables(twin.network, distinct=True)
        except NotFinite as why:
            raise Inapplicable(
                f"actual causes need variables with a list of values, and {why}. Model the bands that matter"
            ) from None
        if tables.conditionals:
            raise Inapplicable("actual causes need finite noise, and `gumbel_max` has continuous noise")
        named = set(names_in(holds))
        self.names = {
            tables.axis_of[at]: n.variable for at, n in enumerate(nodes) if n.variable and n.variable not in named
        }
        self.circuit = Circuit(tables, tables.axis_of[twin.targets[0]], self.names)
        self.sources = sorted(self.circuit.feeding - self.circuit.rules.keys())
        given_a_prior = {*tables.priors, *tables.constants, *self.circuit.rules}
        self.inputs = [axis for axis in range(len(tables.sizes)) if axis not in given_a_prior]
        self.factors = tables.factors(set(tables.priors)) + [
            Factor((a,), np.ones(tables.sizes[a])) for a in self.inputs
        ]
        self.exact, self.has_prior = True, True
        self.contexts = self._contexts()

    def _plan(self, observed: dict[int, int], keep: list[int]) -> Plan:
        plan = Plan(self.factors, self.tables.sizes, observed, keep)
        if plan.total_cells * finite.BYTES_PER_CELL > self.settings.memory_limit:
            raise Inapplicable(
                "the model is too wide to find the cases that the evidence allows within the memory limit"
            )
        return plan

    def _cases(self) -> Iterator[tuple[dict[int, int], float]]:
        if self.twin.contradictory:
            raise Impossible
        observed = finite.observed_indices(self.tables, self.twin)
        plan = self._plan(observed, [])
        if not plan.run(observed):
            raise Impossible
        marginals = plan.marginals(observed)
        observed |= {
            axis: int(chances.argmax()) for axis, chances in marginals.items() if np.count_nonzero(chances) == 1
        }
        self.has_prior = all(axis in observed for axis in self.inputs)
        free = [axis for axis in self.sources if axis not in observed]
        if math.prod(self.tables.sizes[axis] for axis in free) <= 2**16:
            weights = self._plan(observed, free).run(observed)
            if np.count_nonzero(weights) <= MAX_EXACT_CASES:
                for row in np.argwhere(weights).tolist() if free else [[]]:
                    yield observed | dict(zip(free, row, strict=True)), float(weights[tuple(row)] / weights.sum())
                return
        self.exact = False
        drawn = self._plan(observed, []).sample(observed, generator(self.settings, "causes"), SAMPLED_CASES)
        rows, counts = np.unique(np.array([drawn[axis] for axis in free]).T, axis=0, return_counts=True)
        for row, count in zip(rows.tolist(), counts.tolist(), strict=True):
            yield observed | dict(zip(free, row, strict=True)), count / SAMPLED_CASES

    def _priors(self) -> dict[int, Any]:
        """Each variable's distribution before the evidence, unless an input with no prior lies behind it."""
        unknown = set(self.inputs)
        for axis, (inputs, _) in self.circuit.rules.items():
            unknown.update([axis] * (not unknown.isdisjoint(inputs)))
        try:
            marginals = self._plan(self.tables.constants, []).marginals(self.tables.constants)
        except Inapplicable:
            return {}
        return {axis: chances for axis, chances in marginals.items() if axis not in unknown}

    def _contexts(self) -> list[Context]:
        def shown(places: dict[int, int]) -> dict[str, Value]:
            texts = self.structure.texts
            return {
                self.names[a]: decode(self.tables.domains[a][at], texts.get(self.names[a])) for a, at in places.items()
            }

        contexts, priors = [], self._priors()
        for context, weight in self._cases():
            actual, causes = self.circuit.actual({axis: context[axis] for axis in self.sources}), []
            for axes in self.circuit.minimal_sets(actual):
                alternative, witness = self.circuit.witness(axes, actual)
                chances = [min(float(priors[axis][actual[axis]]), 1.0) for axis in axes if axis in priors]
                cause = Cause(
                    variables=shown({axis: actual[axis] for axis in axes}),
                    alternative=shown(alternative),
                    witness=shown({axis: actual[axis] for axis in witness}),
                    but_for=len(axes) == 1 and not witness,
                    responsibility=1 / (len(axes) + len(witness)),
                    normality=min(chances, default=None),
                    exact=self.exact,
                )
                causes.append(cause)
            contexts.append(Context(weight, causes))
        return contexts

    @property
    def method(self) -> str:
        return METHOD if self.exact else f"{METHOD} on {SAMPLED_CASES} sampled cases"


def all_causes(structure: Structure, expr: Expr, settings: Settings) -> dict[str, Any]:
    """The fields of the answer to `causes(...)`."""
    search = Search(structure, expr.subjects, expr.given, settings)
    seen: dict[tuple[tuple[str, Value], ...], list[tuple[float, Cause]]] = {}
    for weight, causes in search.contexts:
        for cause in causes:
            seen.setdefault(tuple(cause.variables.items()), []).append((weight, cause))
    found = []
    for each in seen.values():
        always = len(each) == len(search.contexts)
        probability = 1.0 if always else sum(weight for weight, _ in each) if search.has_prior else None
        found.append(max(each, key=lambda pair: pair[0])[1].model_copy(update={"probability": probability}))
    found.sort(
        key=lambda c: (
            round(1.0 if c.normality is None else c.normality, 12),
            -(c.probability or 0),
            -c.responsibility,
            list(c.variables),
        )
    )
    status = "identified" if all(cause.probability is not None for cause in found) else "not_identified"
    return {"status": status, "result": Causes(causes=tuple(found)), "method": search.method, "exact": search.exact}


def role(structure: Structure, expr: Expr, settings: Settings) -> dict[str, Any]:
    """The fields of the answer to `cause(...)`. Its value is the chance that the event was part of an actual cause."""
    event, *effect = expr.subjects
    search = Search(structure, tuple(effect), (event, *expr.given), settings)
    (variable,) = names_in(event)
    rows = []
    for _, causes in search.contexts:
        holding = [cause for cause in causes if variable in cause.variables]
        but_for = any(cause.but_for for cause in holding)
        rows.append(
            [but_for, bool(holding) and not but_for, not holding, max((c.responsibility for c in holding), default=0)]
        )
    table, fields = np.array(rows, dtype=float), {"method": search.method, "exact": search.exact}
    but_for, part, neither, responsibility = np.clip([weight for weight, _ in search.contexts] @ table, 0, 1).tolist()
    verdict = "unknown" if np.ptp(table[:, 2]) else "no" if table[0, 2] else "yes"
    if search.has_prior or not np.ptp(table, axis=0).any():
        fields["result"] = CauseRole(
            but_for=but_for, part_of_cause=part, neither=neither, responsibility=responsibility
        )
    if verdict == "unknown" and not search.has_prior:
        return fields | {"status": "not_identified", "bounds": (0.0, 1.0), "sharp": False, "verdict": verdict}
    value = {"yes": 1.0, "no": 0.0}.get(verdict, 1 - neither)
    if not search.exact:
        low, high = wilson_interval(value * SAMPLED_CASES, SAMPLED_CASES)
        fields["interval"] = Interval(low=low, high=high)
    return fields | {"status": "identified", "value": value, "verdict": verdict}
