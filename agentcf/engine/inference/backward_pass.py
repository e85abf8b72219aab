"""The noise's posterior and the variables that a change moves, from one backward pass through the elimination."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agentcf.engine.cache import cached
from agentcf.engine.errors import Inapplicable
from agentcf.engine.inference import finite
from agentcf.engine.inference.elimination import KEPT_CELLS, Plan
from agentcf.engine.inference.factor import Factor, Marks
from agentcf.engine.inference.tabulation import Tables
from agentcf.engine.twin_network import DrawKey, TwinQuery
from agentcf.language.arithmetic import Array
from agentcf.language.gc_pause import collector_paused

MAX_VALUES = 32
_UNIT = np.eye(MAX_VALUES)
Pair = tuple[int, int]


class Posterior(NamedTuple):
    values: list[tuple[DrawKey, float]]
    """Each value of each draw, but for the 0 of a draw that is 0 or 1."""
    before: Array
    after: Array
    """Their chances without the evidence and with it."""
    complete: bool
    """Whether those chances say all: no draw is a count or has parameters that vary, and no input is unobserved."""
    differ: list[bool]
    """Whether each pair of nodes can differ."""


class _Reading(NamedTuple):
    plan: Plan
    marks: Marks
    values: list[tuple[DrawKey, float]]
    before: Array
    pairs: list[tuple[Pair, int]]
    """Each pair of axes, with the number of its first mark."""


@collector_paused()
def posterior(twin: TwinQuery, pairs: Sequence[Pair], memory: int) -> Posterior:
    tables = finite.tables_of(twin.network)
    observed = finite.observed_indices(tables, twin)
    keep = [axis for axis in (tables.axis_of[at] for at in twin.targets[:1]) if axis not in observed]
    key = ("posterior", tuple(observed), *keep, *pairs)
    plan, marks, values, before, axes = cached(twin.network.plans, key, lambda: _reading(tables, observed, keep, pairs))
    if tables.large or plan.total_cells * finite.BYTES_PER_CELL > memory:
        raise Inapplicable("too wide")
    means, differ = plan.means(observed, marks), []
    for (one, other), first in axes:
        if one not in observed:
            differ.append(one != other and bool(means[first] > 0))
            continue
        seen, options = tables.domains[one][observed[one]], tables.domains[other]
        chances = [at == observed[other] for at in range(len(options))] if other in observed else means[first:]
        differ.append(any(chance > 0 and value != seen for value, chance in zip(options, chances, strict=False)))
    complete = tables.only_choices and not twin.unobserved
    return Posterior(values, before, means[: len(values)], complete, differ)


def _reading(tables: Tables, observed: dict[int, int], keep: list[int], pairs: Sequence[Pair]) -> _Reading:
    axes = [sorted((tables.axis_of[at] for at in pair), key=lambda axis: axis not in observed) for pair in pairs]
    if any(tables.sizes[axis] > MAX_VALUES for axis in (*tables.priors, *(axis for pair in axes for axis in pair))):
        raise Inapplicable("some variable has too many values to follow each")
    plan, within = finite.plan_for(tables, observed, keep), None
    if not pairs and plan.total_cells > KEPT_CELLS:  # The evidence alone is far narrower than the twin worlds.
        within = tables.behind(observed)
        plan = Plan(tables.factors(set(observed), within), tables.sizes, observed, ())
    marks: dict[int, list[tuple[int, Array]]] = {}
    values, before = list[tuple[DrawKey, float]](), []
    for key, axis in tables.draws.items():
        prior, options = tables.priors[axis], tables.domains[axis]
        for at in range(options == (0, 1), len(options)) if within is None or axis in within else ():
            marks.setdefault(id(prior), []).append((len(values), _UNIT[at, : len(options)]))
            values.append((key, options[at]))
            before.append(prior.table[at])
    count, firsts = len(values), []
    extra: list[Factor] = []
    for one, other in axes:
        firsts.append(((one, other), count))
        if other in observed or one == other:
            continue
        scope = (other,) if one in observed else (one, other)
        if (
            host := next((each for each in plan.factors if other in each.axes and scope[0] in each.axes), None)
        ) is None:
            extra.append(host := Factor(scope, np.ones([tables.sizes[axis] for axis in scope])))
        places: dict[int, Array] = dict(zip(host.axes, np.indices(host.table.shape, sparse=True), strict=True))
        if one in observed:
            functions = [places[other] == at for at in range(tables.sizes[other])]
        else:
            functions = [np.take(tables.domains[one], places[one]) != np.take(tables.domains[other], places[other])]
        marks.setdefault(id(host), []).extend(enumerate(functions, count))
        count += len(functions)
    if extra:
        plan = Plan([*plan.factors, *extra], tables.sizes, observed, keep)
    return _Reading(plan, marks, values, np.array(before), firsts)
