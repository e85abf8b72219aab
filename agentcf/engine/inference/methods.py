"""Picks the method for one term: exact where one applies, and otherwise sampling."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from agentcf.engine.clock import attempt
from agentcf.engine.errors import Impossible, Inapplicable
from agentcf.engine.inference import finite, gaussian, noise, sampling, sums
from agentcf.engine.inference.cell_decomposition import Cells
from agentcf.engine.inference.marginal import Marginal
from agentcf.engine.inference.particles import Particles
from agentcf.engine.inference.tabulation import NotFinite
from agentcf.engine.interval_arithmetic import ANY, UNIT, Span, hull, target_span
from agentcf.engine.settings import Settings
from agentcf.engine.solution import POINT, Solution
from agentcf.engine.twin_network import TwinQuery
from agentcf.errors import AgentCFError, ImpossibleEvidence, QueryError
from agentcf.language.expression import Expr, draws_in
from agentcf.language.printer import unparse
from agentcf.quoting import quote
from agentcf.stats import normal_quantile, wilson_interval

MAX_INPUT_SETTINGS = 64
MANY_WORLDS = 4
"""Past this, a mean is split into its parts first, since the worlds together are seldom worth a try."""
Z95 = normal_quantile(0.95)


class InputsNotPinned(Exception):
    """Real inputs are not pinned, so only a range for the target is known, beside the marginals `found` elsewhere."""

    def __init__(self, span: Span, found: Sequence[Marginal] = ()) -> None:
        self.span, self.found = span, found


def marginals(twin: TwinQuery, term: Expr, settings: Settings) -> list[Marginal]:
    """The target's distribution under each setting of the open nodes that the evidence allows.

    For a mean, a marginal may hold no more than that.
    """
    if twin.contradictory:
        raise Impossible
    if term.op == "E" and twin.network.worlds > MANY_WORLDS and not twin.unobserved:
        with suppress(Inapplicable):
            return [sums.marginal(twin, settings.memory_limit)]
    try:
        found = finite.marginals(twin, settings.memory_limit)
    except Inapplicable as why:
        # Each term has a stream of its own, since the interval of a difference takes their errors as independent.
        methods = _Methods(term, settings, generator(settings, unparse(term)), why)
        found = _each(_input_settings(twin), methods.attempt)
    if any(np.isnan(marginal.values[marginal.weights > 0]).any() for marginal in found):
        raise undefined(twin, settings)
    return found


def _each(twins: Iterable[TwinQuery], method: Callable[[TwinQuery], list[Marginal]]) -> list[Marginal]:
    found, spans = [], []
    for twin in twins:
        try:
            found += method(twin)
        except Impossible:
            continue
        except InputsNotPinned as unsettled:
            found += unsettled.found
            spans.append(unsettled.span)
    if spans:
        raise InputsNotPinned(hull(*spans), found)
    if not found:
        raise Impossible
    return found


def generator(settings: Settings, label: str) -> np.random.Generator:
    return np.random.default_rng([settings.seed, zlib.crc32(label.encode())])


def _input_settings(twin: TwinQuery) -> Iterator[TwinQuery]:
    network = twin.network
    values = {at: network.domain(at) for at in network.open}
    if any(values[at] and seen not in values[at] for at, seen in twin.observed.items() if at in values):
        return
    unseen = {at: options for at, options in values.items() if options and at not in twin.observed}
    if math.prod(map(len, unseen.values())) > MAX_INPUT_SETTINGS:
        raise InputsNotPinned(target_span(twin))
    for setting in itertools.product(*unseen.values()):
        yield twin.seeing(dict(zip(unseen, setting, strict=True)))


@dataclass(frozen=True)
class _Methods:
    """What is left when elimination declines, for a query whose finite inputs are all set."""

    term: Expr
    settings: Settings
    rng: np.random.Generator
    not_exact: Inapplicable

    def attempt(self, twin: TwinQuery) -> list[Marginal]:
        linear = False
        try:
            if isinstance(self.not_exact, NotFinite):
                return gaussian.marginals(twin)
        except gaussian.Unpinned:
            linear = True
        except Inapplicable:
            pass
        if not twin.unobserved:
            return self._pinned(twin)
        cells = None
        with suppress(Inapplicable):
            if not (cells := Cells(twin)).relaxed:
                return self._by_cell(cells)
        if linear:
            raise InputsNotPinned(target_span(twin))
        try:
            return _each(pin_inputs(twin), self._pinned)
        except InputsNotPinned:
            with suppress(Inapplicable):
                if cells and cells.relaxed and _agree(found := self._by_cell(cells), self.term):
                    return found
            from agentcf.engine.inference.algebra import downstream, fixed_values

            if (rest := downstream(twin, attempt(lambda: fixed_values(twin), {}))) is None:
                raise
        return [replace(each, method=f"algebra, then {each.method}") for each in self._whole(rest)]

    def _whole(self, twin: TwinQuery) -> list[Marginal]:
        return marginals(twin, self.term, self.settings)

    def _by_cell(self, cells: Cells) -> list[Marginal]:
        found = _each(cells.twins(), self._whole)
        return list({(each.values.tobytes(), each.weights.tobytes(), each.sd): each for each in found}.values())

    def _pinned(self, twin: TwinQuery) -> list[Marginal]:
        if exact := sampling.by_inversion(twin, self.rng):
            return [exact]
        with suppress(Inapplicable):
            if self.term.op == "E":
                return [sums.marginal(twin, self.settings.memory_limit)]
        found = sampling.marginal(twin, self.settings.samples, self.rng, self.settings.memory_limit)
        if isinstance(self.not_exact, NotFinite):
            return [found]
        return [replace(found, method=f"{found.method}, since {self.not_exact}")]


def _agree(found: list[Marginal], term: Expr) -> bool:
    """Whether it cannot matter that some of the marginals may be of cases that never occur."""
    if term.op not in ("P", "E"):
        return len(found) == 1
    return all(math.isclose(each.mean, found[0].mean, rel_tol=1e-12) for each in found)


def pin_inputs(twin: TwinQuery) -> list[TwinQuery]:
    """The query once for each solution for its real inputs."""
    unseen = twin.unobserved
    if not unseen:
        return [twin]
    from agentcf.engine.inference.algebra import solve

    ways: list[dict[int, Span]] = attempt(lambda: solve(twin), [{}])
    if any(spans.get(index, ANY)[0] != spans.get(index, ANY)[1] for spans in ways for index in unseen):
        raise InputsNotPinned(hull(*(target_span(twin, spans) for spans in ways)))
    return [twin.seeing({index: spans[index][0] for index in unseen}) for spans in ways]


def infer(twin: TwinQuery, term: Expr, settings: Settings) -> Solution:
    try:
        found = [_summary(marginal, term) for marginal in marginals(twin, term, settings)]
    except InputsNotPinned as unsettled:
        reason = "the evidence does not pin the inputs that have no prior"
        known = [_summary(marginal, term) for marginal in unsettled.found]
        span = hull(unsettled.span, *(each.interval or (each.low, each.high) for each in known))
        return Solution(*span, "interval arithmetic", sharp=False, reason=reason)
    if len(found) == 1:
        return found[0]
    sampled = [each for each in found if each.interval]
    errors = [each.rounding for each in found if each.rounding is not None]
    whole = Solution(
        min(each.low for each in found),
        max(each.high for each in found),
        f"{(sampled or found)[0].method} over the inputs",
        sharp=found[0].method != gaussian.METHOD or all(map(twin.network.domain, twin.unobserved)),
        interval=hull(*(each.interval or (each.low, each.high) for each in found)) if sampled else None,
        effective_sample_size=min((each.effective_sample_size or 0.0 for each in sampled), default=None),
        rounding=max(errors) if len(errors) == len(found) else None,
    )
    # Tiny chances can be far apart and yet closer than a point's usual width.
    apart = whole.rounding is not None and whole.high - whole.low > max(2 * whole.rounding, POINT * abs(whole.high))
    return replace(whole, settled=apart and whole.is_point)


def _summary(marginal: Marginal, term: Expr) -> Solution:
    value = marginal.quantile(term.number) if term.op == "quantile" else marginal.mean
    value = min(max(value, 0.0), 1.0) if term.op == "P" else value
    if not marginal.sampled:
        rounding = None
        if term.op != "quantile" and marginal.method == finite.METHOD:
            rounding = 2e-13 * float(marginal.weights @ np.abs(marginal.values))
        elif term.op == "P":
            rounding = 1e-9 * min(value, 1 - value) + 1e-15 * value
        return Solution(value, value, marginal.method, rounding=rounding)
    error, size = marginal.standard_error, marginal.effective_sample_size
    warning = None
    if term.op == "quantile":
        below = replace(marginal, values=(marginal.values <= value).astype(float))
        margin = Z95 * max(below.standard_error, math.sqrt(term.number * (1 - term.number) / len(marginal.values)))
        interval = (marginal.quantile(term.number - margin), marginal.quantile(term.number + margin))
    elif np.isin(marginal.values, UNIT).all():
        trials = value * (1 - value) / error**2 if 1e-12 < value < 1 - 1e-12 else size
        interval = hull(wilson_interval(min(value, 1.0) * trials, trials), (value, value))
    else:
        interval = (value - Z95 * error, value + Z95 * error)
        if np.abs(marginal.weights * (marginal.values - value)).max() > 0.5 * error > 1e-9 * abs(value):
            warning = "A few samples dominate this mean. It may not exist, and its interval may be too narrow."
    return Solution(value, value, marginal.method, interval=interval, effective_sample_size=size, warning=warning)


def undefined(twin: TwinQuery, settings: Settings) -> AgentCFError:
    """The error for a target with no value, placed at the first variable upstream that has none."""
    network = twin.network
    try:
        domains = finite.tables_of(network)
        broken = [any(v != v for v in domains.domains[axis]) for axis in domains.axis_of]
    except Inapplicable:
        particles = Particles(
            twin.seeing(dict.fromkeys(network.open, 0.0) | twin.observed), generator(settings, ""), 20_000
        )
        broken = [bool(np.isnan(particles.value(index)).any()) for index in range(len(network.nodes))]
    index = twin.targets[0]
    while earlier := [at for at in network.nodes[index].inputs if broken[at]]:
        index = earlier[0]
    node = network.nodes[index]
    causes = "a division by zero, the log or root of a negative number, or an overflow"
    if not node.variable:
        return QueryError(
            f"The query is undefined in some cases, through {causes}. Add a condition that rules them out."
        )
    line = network.structure.variables[node.variable].line
    if varying := [draw for draw in draws_in(node.expr) if noise.fixed_parameters(draw) is None]:
        return noise.invalid(varying[0], node.variable, line)
    fix = "Guard it, as in `a / b if b else 0`."
    return network.structure.error(line, f"`{node.variable}` is undefined in some cases, through {causes}. {fix}")


def conflict(given: tuple[Expr, ...], holds: Callable[[tuple[Expr, ...]], bool] | None = None) -> ImpossibleEvidence:
    """The error that names a smallest-by-inclusion set of observations that cannot hold together."""
    needed, rest = ((), given) if holds else (given, ())
    while rest and holds and holds(needed):
        low, high = 0, len(rest) - 1
        while low < high:  # Find the shortest prefix that conflicts. Its last observation is needed.
            middle = (low + high) // 2
            low, high = (middle + 1, high) if holds(needed + rest[: middle + 1]) else (low, middle)
        needed, rest = (rest[low], *needed), rest[:low]
    named = " and ".join(quote(unparse(seen)) for seen in needed[:12]) + (", among others," if len(needed) > 12 else "")
    return ImpossibleEvidence(
        f"The evidence is impossible: the model gives {named} no chance{' together' * (len(needed) > 1)}. "
        "Check the observations, or add the missing cause or noise to the model."
    )
